"""Uploaded corpora, encrypted, in chunks small enough that no login waits for one."""

import io
from datetime import datetime

from sqlalchemy import Connection, delete, insert, or_, select

from app.storage.cipher import Cipher
from app.storage.database import Database
from app.storage.evaluation_tables import corpus_chunks as chunks
from app.storage.evaluation_tables import evaluations
from app.storage.evaluations import IS_OPEN
from app.storage.paging import batches
from app.storage.schema import first_id_at

CHUNK_BYTES = 2**20
CHUNKS_FETCHED = 4


def save(database: Database, cipher: Cipher, evaluation_id: str, data: bytes) -> None:
    for position, start in enumerate(range(0, len(data), CHUNK_BYTES)):
        key = {"evaluation_id": evaluation_id, "position": position}
        row = cipher.seal(chunks, key, data[start : start + CHUNK_BYTES])
        with database.write(flush=False) as connection:  # the evaluation's own row flushes them
            connection.execute(insert(chunks), row)


def load(connection: Connection, cipher: Cipher, evaluation_id: str) -> bytes:
    data = io.BytesIO()  # filled piece by piece, so that the corpus is in memory once
    own = chunks.c.evaluation_id == evaluation_id
    for rows in batches(connection, chunks, CHUNKS_FETCHED, own):
        data.writelines(cipher.open(chunks, row) for row in rows)
    return data.getvalue()


def discard(database: Database, evaluation_id: str) -> None:
    with database.read() as connection:
        query = select(chunks.c.position).filter_by(evaluation_id=evaluation_id)
        positions = connection.scalars(query).all()
    for position in positions:
        with database.write(flush=False) as connection:
            chunk = delete(chunks).filter_by(evaluation_id=evaluation_id, position=position)
            connection.execute(chunk)
    if positions:
        database.scrub()


def left_behind(connection: Connection, received_before: datetime) -> list[str]:
    """Those that a crash kept: their evaluation has ended, or was never recorded."""
    owner = chunks.c.evaluation_id
    unrecorded = evaluations.c.id.is_(None) & (owner < first_id_at(received_before))
    query = select(owner).distinct().outerjoin(evaluations, evaluations.c.id == owner)
    return list(connection.scalars(query.where(or_(unrecorded, ~IS_OPEN))))
