"""Rows that cannot be read: naming them, and which of them the data can do without."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Table, delete

from app.storage import tables
from app.storage.cipher import Keyring, TamperedError
from app.storage.paging import batches
from app.storage.schema import metadata

BATCH_ROWS = 50
# A voiceprint's part is derived again, and a lost fingerprint forgets only one recording.
EXPENDABLE = (tables.voiceprint_parts, tables.fingerprints, tables.processes)


@dataclass(frozen=True)
class DamagedRow:
    table: Table
    key: Mapping[str, Any]

    @classmethod
    def of(cls, table: Table, row: Mapping[Any, Any]) -> DamagedRow:
        return cls(table, {column.name: row[column.name] for column in table.primary_key})

    def __str__(self) -> str:
        key = ", ".join(f"{name} {value!r}" for name, value in self.key.items())
        return f"{self.table.name}: {key}"

    def delete(self, connection: Connection) -> None:
        connection.execute(delete(self.table).filter_by(**self.key))


def sealed_tables() -> list[Table]:
    return [table for table in metadata.sorted_tables if "sealed" in table.c]


def undecryptable(connection: Connection, keyring: Keyring) -> Iterator[DamagedRow]:
    for table in sealed_tables():
        for rows in batches(connection, table, BATCH_ROWS):
            for row in rows:
                try:
                    keyring.open(table, row)
                except TamperedError:
                    yield DamagedRow.of(table, row)
