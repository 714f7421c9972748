"""Each consent that a speaker gave. Only their erasure deletes one."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, RowMapping, insert, select

from app.storage.schema import new_id
from app.storage.tables import consents


def add(
    connection: Connection, speaker_id: str, *, phrase_id: str | None, text: str, given_at: datetime
) -> None:
    row = {"speaker_id": speaker_id, "phrase_id": phrase_id, "text": text, "given_at": given_at}
    connection.execute(insert(consents), {"id": new_id(given_at), **row})


def of_speakers(connection: Connection, speaker_ids: Sequence[str]) -> Sequence[RowMapping]:
    """Oldest first."""
    query = select(consents).where(consents.c.speaker_id.in_(speaker_ids))
    return connection.execute(query.order_by(consents.c.id)).mappings().all()
