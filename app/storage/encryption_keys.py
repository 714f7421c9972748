"""Which encryption key the data needs, and the steps of changing it."""

import time

from sqlalchemy import Connection, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from app.storage.cipher import Cipher, Key
from app.storage.database import Database
from app.storage.paging import batches
from app.storage.schema import metadata
from app.storage.tables import encryption_keys

BATCH_ROWS = 20  # few enough that a request never waits long for the write lock
PAUSE_SECONDS = 0.005  # SQLite's lock has no queue: those who wait for it must find it free


def key_ids(connection: Connection) -> list[str]:
    """The current key's id, then the old one's if a rotation is unfinished."""
    newest_first = select(encryption_keys.c.id).order_by(encryption_keys.c.current.desc())
    return list(connection.scalars(newest_first))


def register(connection: Connection, key: Key) -> None:
    connection.execute(insert(encryption_keys).values(id=key.id, current=True))


def begin_rotation(connection: Connection, old: Key, new: Key, *, hand_over: bool) -> None:
    """With `hand_over`, a running process that has only the old key can learn the new one."""
    connection.execute(update(encryption_keys).values(current=False, wrapped=new.wrap(old)))
    wrapped = old.wrap(new) if hand_over else None
    connection.execute(insert(encryption_keys).values(id=new.id, current=True, wrapped=wrapped))


def reseal(database: Database, cipher: Cipher) -> int:
    """Moves every row to the current key, and gives their number."""
    count = 0
    with database.read() as reader:
        for table in (table for table in metadata.sorted_tables if "sealed" in table.c):
            stale = table.c.key_id != cipher.current.id
            for rows in batches(reader, table, BATCH_ROWS, stale):
                resealed = [cipher.seal(table, row, cipher.open(table, row)) for row in rows]
                with database.write(flush=False) as connection:
                    for row in resealed:
                        same = (column == row[column.name] for column in table.primary_key)
                        change = update(table).values(key_id=row["key_id"], sealed=row["sealed"])
                        connection.execute(change.where(*same, stale))
                count += len(rows)
                time.sleep(PAUSE_SECONDS)
    return count


def end_rotation(database: Database) -> bool:
    """False if a row still needs the old key."""
    try:
        with database.write() as connection:
            connection.execute(delete(encryption_keys).where(~encryption_keys.c.current))
            connection.execute(update(encryption_keys).values(wrapped=None))
    except IntegrityError:
        return False
    return True
