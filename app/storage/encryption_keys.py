"""The steps of changing the encryption key."""

import time
from dataclasses import dataclass, field

from sqlalchemy import Connection, RowMapping, Table, delete, insert, update
from sqlalchemy.exc import IntegrityError

from app.storage.cipher import Cipher, Key, TamperedError
from app.storage.damage import EXPENDABLE, DamagedRow, sealed_tables
from app.storage.database import Database
from app.storage.paging import batches
from app.storage.tables import encryption_keys

BATCH_ROWS = 20  # few enough that a request never waits long for the write lock
PAUSE_SECONDS = 0.005  # SQLite's lock has no queue: those who wait for it must find it free


@dataclass
class Resealed:
    rows: int = 0
    damaged: list[DamagedRow] = field(default_factory=list)


def make_current(connection: Connection, key: Key) -> None:
    connection.execute(update(encryption_keys).values(current=False))
    connection.execute(insert(encryption_keys).values(id=key.id, current=True))


def reseal(database: Database, cipher: Cipher, tally: Resealed) -> None:
    """Moves every row to the current key."""
    with database.read(patient=True) as reader:
        for table in sealed_tables():
            stale = table.c.key_id != cipher.current.id
            for rows in batches(reader, table, BATCH_ROWS, stale):
                with database.write(flush=False) as connection:
                    for row in rows:
                        _reseal_row(connection, cipher, table, row, tally)
                time.sleep(PAUSE_SECONDS)


def _reseal_row(
    connection: Connection, cipher: Cipher, table: Table, row: RowMapping, tally: Resealed
) -> None:
    try:
        sealed = cipher.current.seal(table, row, cipher.open(table, row))["sealed"]
        tally.rows += 1
    except TamperedError:
        tally.damaged.append(DamagedRow.of(table, row))
        if table in EXPENDABLE:
            tally.damaged[-1].delete(connection)
        sealed = row["sealed"]  # as unreadable as before, but it no longer holds the old key back
    # A row that has been written again since it was read has the current key already.
    same = (column == row[column.name] for column in (*table.primary_key, table.c.key_id))
    connection.execute(update(table).where(*same).values(key_id=cipher.current.id, sealed=sealed))


def end_rotation(database: Database) -> bool:
    """False if a row still needs the old key."""
    try:
        with database.alone() as connection:
            connection.execute(delete(encryption_keys).where(~encryption_keys.c.current))
    except IntegrityError:
        return False
    return True
