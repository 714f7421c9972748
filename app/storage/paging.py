"""Paging by key, which costs the same on the last page as on the first."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, RowMapping, Select, Table, select, tuple_

from core.errors import SaysoError


def encode_cursor(key: str) -> str:
    return urlsafe_b64encode(key.encode()).decode().rstrip("=")


def decode_cursor(cursor: str) -> str:
    try:
        key = urlsafe_b64decode(cursor + "==").decode()
        if "\0" in key or encode_cursor(key) != cursor:
            raise ValueError(cursor)
    except ValueError:
        raise SaysoError(
            "bad_cursor", "Pass `next_cursor` of the page before, unchanged."
        ) from None
    return key


def batches(
    connection: Connection, table: Table, size: int, *conditions: ColumnElement[bool]
) -> Iterator[Sequence[RowMapping]]:
    """Walks a table by its primary key, with one query for each batch."""
    first = query = select(table).where(*conditions).order_by(*table.primary_key).limit(size)
    while rows := connection.execute(query).mappings().all():
        yield rows
        last = tuple(rows[-1][column] for column in table.primary_key)
        query = first.where(tuple_(*table.primary_key) > last)


def fetch_page(
    connection: Connection,
    query: Select[*tuple[Any, ...]],
    key: Column[str],
    *,
    limit: int,
    cursor: str | None,
    descending: bool = True,
) -> tuple[Sequence[RowMapping], str | None]:
    """The rows after `cursor` in the order of the unique `key`, and the next page's cursor."""
    if cursor:
        last = decode_cursor(cursor)
        query = query.where(key < last if descending else key > last)
    ordered = query.order_by(key.desc() if descending else key).limit(limit + 1)
    rows = connection.execute(ordered).mappings().all()
    return rows[:limit], encode_cursor(rows[limit - 1][key]) if len(rows) > limit else None
