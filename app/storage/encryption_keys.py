"""Which encryption key the data needs, and the steps of changing it."""

from collections.abc import Iterator

from sqlalchemy import Connection, Table, and_, delete, insert, select, tuple_, update

from app.storage.cipher import Cipher, Key
from app.storage.database import Database
from app.storage.schema import metadata
from app.storage.tables import encryption_keys

BATCH_ROWS = 20  # few enough that a request never waits long for the write lock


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


def reseal(database: Database, cipher: Cipher) -> Iterator[int]:
    """Moves every row to the current key, and yields the size of each batch."""
    for table in metadata.sorted_tables:
        if "sealed" in table.c:
            yield from _reseal_table(database, cipher, table)


def _reseal_table(database: Database, cipher: Cipher, table: Table) -> Iterator[int]:
    stale = table.c.key_id != cipher.current.id
    first = select(table).where(stale).order_by(*table.primary_key).limit(BATCH_ROWS)
    query = first
    while True:
        with database.read() as connection:
            rows = connection.execute(query).mappings().all()
        if not rows:
            return
        resealed = [cipher.seal(table, row, cipher.open(table, row)) for row in rows]
        with database.write(flush=False) as connection:
            for row in resealed:
                same_row = and_(*(column == row[column.name] for column in table.primary_key))
                change = update(table).values(key_id=row["key_id"], sealed=row["sealed"])
                connection.execute(change.where(same_row, stale))
        yield len(rows)
        last = tuple(rows[-1][column] for column in table.primary_key)
        query = first.where(tuple_(*table.primary_key) > last)


def end_rotation(connection: Connection) -> None:
    connection.execute(delete(encryption_keys).where(~encryption_keys.c.current))
    connection.execute(update(encryption_keys).values(wrapped=None))
