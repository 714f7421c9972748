"""Requests that carried an Idempotency-Key, and their replies."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, RowMapping, delete, select, update

from app.storage.database import upsert
from app.storage.schema import now
from app.storage.tables import idempotent_requests as requests


def find(connection: Connection, request_id: str) -> RowMapping | None:
    query = select(requests).where(requests.c.id == request_id, requests.c.expires_at > now())
    return connection.execute(query).mappings().first()


def add(connection: Connection, row: Mapping[str, Any]) -> RowMapping:
    """The row in force: this one, unless an earlier one has its id and has not expired."""
    statement = upsert(connection, requests).values(**row)
    connection.execute(
        statement.on_conflict_do_update(
            index_elements=["id"], set_=dict(row), where=requests.c.expires_at <= now()
        )
    )
    return connection.execute(select(requests).where(requests.c.id == row["id"])).mappings().one()


def answer(connection: Connection, key: Mapping[str, str], reply: str, until: datetime) -> None:
    connection.execute(update(requests).filter_by(**key).values(reply=reply, expires_at=until))


def remove_unanswered(connection: Connection, key: Mapping[str, str]) -> None:
    connection.execute(delete(requests).filter_by(**key, reply=None))


def forget_expired(connection: Connection) -> None:
    connection.execute(delete(requests).where(requests.c.expires_at < now()))
