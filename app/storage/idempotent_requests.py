"""Requests that carried an Idempotency-Key, and their replies."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, RowMapping, bindparam, delete, select, text

from app.storage.schema import Timestamp, now
from app.storage.tables import idempotent_requests as requests

# As text, which both databases read alike: SQLAlchemy compiles an upsert anew at each call.
_ADD = text(
    "INSERT INTO idempotent_requests (id, speaker_id, digest, reply, expires_at) "
    "VALUES (:id, :speaker_id, :digest, :reply, :expires_at) "
    "ON CONFLICT (id) DO UPDATE SET speaker_id = excluded.speaker_id, digest = excluded.digest, "
    "reply = excluded.reply, expires_at = excluded.expires_at "
    "WHERE idempotent_requests.expires_at <= :now"
).bindparams(bindparam("expires_at", type_=Timestamp), bindparam("now", type_=Timestamp))


def find(connection: Connection, request_id: str) -> RowMapping | None:
    query = select(requests).where(requests.c.id == request_id, requests.c.expires_at > now())
    return connection.execute(query).mappings().first()


def add(connection: Connection, row: Mapping[str, Any]) -> bool:
    """False if an earlier row has its id and has not expired."""
    return connection.execute(_ADD, {**row, "now": now()}).rowcount > 0


def forget_expired(connection: Connection) -> None:
    connection.execute(delete(requests).where(requests.c.expires_at < now()))
