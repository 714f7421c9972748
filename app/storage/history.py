"""Attempts and audit events: tables that only grow, until their retention ends."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, RowMapping, Table, delete, insert, select, update

from app.storage.paging import fetch_page
from app.storage.schema import first_id_at
from app.storage.tables import attempts, audit_events

_PERSONAL_COLUMNS = ("speaker_id", "phrase_id", "reference")
_ADD_ATTEMPT = insert(attempts)


def add_attempt(connection: Connection, row: Mapping[str, Any]) -> None:
    connection.execute(_ADD_ATTEMPT, row)


def set_label(connection: Connection, attempt_id: str, label: str | None) -> RowMapping | None:
    change = update(attempts).where(attempts.c.id == attempt_id).values(label=label)
    return connection.execute(change.returning(attempts)).mappings().first()


def page(
    connection: Connection,
    table: Table,
    *,
    limit: int,
    cursor: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    **values: str | None,
) -> tuple[Sequence[RowMapping], str | None]:
    """The newest rows from `since` up to, not including, `until` that have these column values."""
    query = select(table).filter_by(**values)
    if since:
        query = query.where(table.c.id >= first_id_at(since))
    if until:
        query = query.where(table.c.id < first_id_at(until))
    return fetch_page(connection, query, table.c.id, limit=limit, cursor=cursor)


def unlink(connection: Connection, speaker_id: str) -> None:
    """Blanks all that names the speaker. Scores stay."""
    for table in (attempts, audit_events):
        blanks = {name: None for name in _PERSONAL_COLUMNS if name in table.c}
        connection.execute(update(table).filter_by(speaker_id=speaker_id).values(blanks))


def of_speaker(connection: Connection, table: Table, speaker_id: str) -> Sequence[RowMapping]:
    query = select(table).where(table.c.speaker_id == speaker_id).order_by(table.c.id)
    return connection.execute(query).mappings().all()


def forget_before(connection: Connection, table: Table, moment: datetime, limit: int) -> int:
    """Deletes at most `limit` older rows, and gives their number."""
    oldest = select(table.c.id).where(table.c.id < first_id_at(moment)).limit(limit)
    return connection.execute(delete(table).where(table.c.id.in_(oldest))).rowcount
