"""Connections to a SQLite file, and the lock that keeps its writes and checkpoints apart."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event
from tenacity import RetryError, Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from app.storage.outages import WAIT_SECONDS, Outage, OutageError

POLL_SECONDS = 0.001


def open_engine(url: URL, **pool: Any) -> Engine:
    file = Path(str(url.database))
    options = {"isolation_level": None, "timeout": WAIT_SECONDS}
    engine = create_engine(url, connect_args=options, **pool)

    @event.listens_for(engine, "do_connect")
    def create_privately(*_: object) -> None:
        if not file.exists():  # opening and closing it would drop this process's SQLite locks
            file.touch(mode=0o600)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # Two processes that turn a new file to WAL at once may find it busy without waiting.
        Retrying(
            retry=retry_if_exception_type(sqlite3.OperationalError),
            wait=wait_fixed(0.02),
            stop=stop_after_delay(WAIT_SECONDS),
            reraise=True,
        )(connection.execute, "PRAGMA journal_mode = WAL")
        connection.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;"
            "PRAGMA wal_autocheckpoint = 10000"
        )

    return engine


@contextmanager
def sole_writer(file: Path, seconds: float = WAIT_SECONDS) -> Iterator[None]:
    """Held for every write and every checkpoint, by all processes.

    SQLite's own locks let a checkpoint run beside a write. Before 3.51.3, and so in Debian 13 and
    Ubuntu 24.04, that can lose commits (sqlite.org/wal.html#walresetbug). The lock is on the
    folder, since closing the file itself would drop SQLite's locks on it.
    """
    folder = os.open(file.parent, os.O_RDONLY)
    try:
        try:
            Retrying(
                retry=retry_if_exception_type(BlockingIOError),
                wait=wait_fixed(POLL_SECONDS),
                stop=stop_after_delay(seconds),
            )(fcntl.flock, folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except RetryError:
            raise OutageError(Outage.BUSY) from TimeoutError(f"{file} stayed locked")
        yield
    finally:
        os.close(folder)


def begin(connection: Connection, *, flush: bool) -> None:
    if connection.info.get("flushes") != flush:
        connection.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
        connection.info["flushes"] = flush
    connection.exec_driver_sql("BEGIN IMMEDIATE")


@contextmanager
def waiting(connection: Connection, seconds: float) -> Iterator[None]:
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
    try:
        yield
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}")
