"""Copies rows from one database to another, for a backup and for its restore."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, RowMapping, Table, insert, select

from app.storage.damage import DamagedRow
from app.storage.paging import batches
from app.storage.schema import metadata
from core.errors import SaysoError

BATCH_ROWS, SEALED_BATCH_ROWS = 2000, 50


def backed_up() -> list[Table]:
    """Each after those that it refers to."""
    return [table for table in metadata.sorted_tables if table.info.get("backup", True)]


def copy_all(source: Connection, target: Connection) -> None:
    for table in backed_up():
        for rows in all_rows(source, table):
            target.execute(insert(table), [*map(dict, rows)])


def all_rows(connection: Connection, table: Table) -> Iterator[Sequence[RowMapping]]:
    try:
        yield from batches(
            connection, table, SEALED_BATCH_ROWS if "sealed" in table.c else BATCH_ROWS
        )
    except TypeError, ValueError:  # SQLite will store any bytes as a date, or as JSON
        for key in connection.execute(select(*table.primary_key)).mappings():
            try:
                connection.execute(select(table).filter_by(**key)).all()
            except TypeError, ValueError:
                detail = (
                    f"Mend or delete this row, which is unreadable: {DamagedRow.of(table, key)}"
                )
                raise SaysoError("damaged_row", detail) from None
        raise
