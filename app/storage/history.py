"""Attempts, refusals and audit events: tables that only grow, until their retention ends."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    RowMapping,
    Table,
    delete,
    func,
    insert,
    select,
    update,
)

from app.storage.paging import fetch_page
from app.storage.schema import first_id_at
from app.storage.tables import api_keys, attempts, audit_events

_PERSONAL_COLUMNS = ("speaker_id", "phrase_id", "reference", "detail")
_ADD_ATTEMPT = insert(attempts)


def add_attempt(connection: Connection, row: Mapping[str, Any]) -> None:
    connection.execute(_ADD_ATTEMPT, row)


def find_attempt(connection: Connection, attempt_id: str) -> RowMapping | None:
    """With `key_name`."""
    query = select(attempts, api_keys.c.name.label("key_name")).where(attempts.c.id == attempt_id)
    with_key = query.outerjoin(api_keys, api_keys.c.id == attempts.c.api_key_id)
    return connection.execute(with_key).mappings().first()


def set_label(connection: Connection, attempt_id: str, label: str | None) -> RowMapping | None:
    change = update(attempts).where(attempts.c.id == attempt_id).values(label=label)
    return connection.execute(change.returning(attempts)).mappings().first()


def matching(
    table: Table, *, since: datetime | None = None, until: datetime | None = None, **values: object
) -> list[ColumnElement[bool]]:
    """For the rows from `since` up to, not including, `until` that have these column values."""
    conditions = [table.c[name] == value for name, value in values.items()]
    if since:
        conditions.append(table.c.id >= first_id_at(since))
    if until:
        conditions.append(table.c.id < first_id_at(until))
    return conditions


def page(
    connection: Connection, table: Table, *, limit: int, cursor: str | None = None, **filters: Any
) -> tuple[Sequence[RowMapping], str | None]:
    """The newest of the rows that `matching` chooses."""
    query = select(table).where(*matching(table, **filters))
    return fetch_page(connection, query, table.c.id, limit=limit, cursor=cursor)


def count_outcomes(connection: Connection, **filters: Any) -> Sequence[RowMapping]:
    outcome, count = attempts.c["decision", "reason"], func.count().label("attempts")
    query = select(*outcome, count).where(*matching(attempts, **filters)).group_by(*outcome)
    return connection.execute(query.order_by(count.desc(), *outcome)).mappings().all()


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
