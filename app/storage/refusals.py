"""Requests to verify that got an error. Only the newest are kept, so a flood fills no disk."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from app.storage.tables import refusals

MAX_OF_A_SPEAKER = 50
MAX_OF_UNKNOWN_SPEAKERS = 1000


def add(connection: Connection, row: Mapping[str, Any]) -> None:
    connection.execute(insert(refusals), row)
    alike = refusals.c.speaker_id == row["speaker_id"]
    kept = MAX_OF_A_SPEAKER if row["speaker_id"] else MAX_OF_UNKNOWN_SPEAKERS
    newest_surplus = (
        select(refusals.c.id).where(alike).order_by(refusals.c.id.desc()).offset(kept).limit(1)
    )
    surplus = refusals.c.id <= newest_surplus.correlate(None).scalar_subquery()
    connection.execute(delete(refusals).where(alike, surplus))
