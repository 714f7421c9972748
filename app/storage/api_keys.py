"""API keys and sign-in links, of which only digests are stored."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, RowMapping, bindparam, delete, func, insert, or_, select, update

from app.storage.paging import fetch_page
from app.storage.schema import Timestamp, now
from app.storage.tables import api_keys, sign_in_links

_VALID = select(*api_keys.c["id", "scopes", "max_false_accept_rate"]).where(
    api_keys.c.digest == bindparam("digest"),
    api_keys.c.revoked_at.is_(None),
    or_(api_keys.c.expires_at.is_(None), api_keys.c.expires_at > bindparam("now")),
)


def find_valid(connection: Connection, digest: str) -> RowMapping | None:
    return connection.execute(_VALID, {"digest": digest, "now": now()}).mappings().first()


def any_exist(connection: Connection) -> bool:
    return connection.scalar(select(api_keys.c.id).limit(1)) is not None


def add(connection: Connection, row: Mapping[str, Any]) -> None:
    connection.execute(insert(api_keys), row)


def page(
    connection: Connection, limit: int, cursor: str | None
) -> tuple[Sequence[RowMapping], str | None]:
    return fetch_page(connection, select(api_keys), api_keys.c.id, limit=limit, cursor=cursor)


def revoke(connection: Connection, key_id: str) -> bool:
    """False if there is no such key."""
    first_time = func.coalesce(api_keys.c.revoked_at, bindparam("now", now(), Timestamp))
    change = update(api_keys).where(api_keys.c.id == key_id).values(revoked_at=first_time)
    return connection.execute(change).rowcount > 0


def add_sign_in_link(connection: Connection, digest: str, expires_at: datetime) -> None:
    connection.execute(insert(sign_in_links).values(digest=digest, expires_at=expires_at))


def spend_sign_in_link(connection: Connection, digest: str) -> bool:
    valid = (sign_in_links.c.digest == digest) & (sign_in_links.c.expires_at > now())
    return connection.execute(delete(sign_in_links).where(valid)).rowcount > 0


def forget_expired(connection: Connection) -> None:
    """Other keys stay, since attempts and audit events name them."""
    connection.execute(delete(sign_in_links).where(sign_in_links.c.expires_at < now()))
    expired = api_keys.c.expires_at < now()
    connection.execute(delete(api_keys).where(expired, api_keys.c.from_sign_in))
