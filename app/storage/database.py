"""Connections and transactions. The differences between SQLite and PostgreSQL end here."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from app.errors import UnavailableError
from core.errors import SaysoError

WAIT_SECONDS = 5  # for a connection or a lock, before the database counts as unavailable
START_UP_WAIT_SECONDS = 600  # for another replica's migration
SCRUB_WAIT_SECONDS = 0.2
QUICKLY_COMPACTED_BYTES = 50_000_000
START_UP_LOCK = int.from_bytes(b"sayso")
OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)


class Database:
    """The drivers run in autocommit, so that a lone read costs one round trip."""

    def __init__(self, url: str | URL) -> None:
        parsed = _parse(url)
        self.is_sqlite = parsed.get_backend_name() == "sqlite"
        self._engine = _sqlite_engine(parsed) if self.is_sqlite else _postgresql_engine(parsed)

    @classmethod
    def in_file(cls, file: Path) -> Database:
        return cls(URL.create("sqlite", database=str(file)))

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection outside any transaction."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except OUTAGES as error:
            raise UnavailableError(
                "database_unavailable", "The database is not answering. Try again shortly."
            ) from getattr(error, "orig", error)

    @contextmanager
    def write(self, *, flush: bool = True) -> Iterator[Connection]:
        """One transaction. Without `flush` it survives a crash of Sayso, but not a power cut."""
        with self.read() as connection:
            if self.is_sqlite:
                _begin_sqlite(connection, flush=flush)
            else:
                unflushed = "BEGIN; SET LOCAL synchronous_commit = off"
                connection.exec_driver_sql("BEGIN" if flush else unflushed)
            yield connection
            connection.commit()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Reads that all see the database as it was at one moment."""
        with self.read() as connection:
            isolation = "" if self.is_sqlite else " ISOLATION LEVEL REPEATABLE READ READ ONLY"
            connection.exec_driver_sql("BEGIN" + isolation)
            yield connection

    @contextmanager
    def alone(self) -> Iterator[Connection]:
        """A transaction that waits its turn behind every other one opened this way."""
        with self.read() as connection:
            if self.is_sqlite:
                with _sqlite_waiting(connection, START_UP_WAIT_SECONDS):
                    _begin_sqlite(connection, flush=True)
            else:
                connection.exec_driver_sql(
                    f"BEGIN; SET LOCAL lock_timeout = '{START_UP_WAIT_SECONDS}s';"
                    f"SELECT pg_advisory_xact_lock({START_UP_LOCK})"
                )
            yield connection
            connection.commit()

    def checkpoint(self) -> None:
        """Flushes SQLite's log in the background, so that no request has to."""
        if self.is_sqlite:
            with self.read() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")

    def scrub(self) -> bool:
        """Empties SQLite's log, which still holds deleted rows. False if a reader prevents it."""
        if not self.is_sqlite:
            return True
        # Writers wait while this waits for readers, so it gives up soon.
        with self.read() as connection, _sqlite_waiting(connection, SCRUB_WAIT_SECONDS):
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy

    def compact(self) -> None:
        """Writes the data anew, without remains of deleted rows. Writers wait meanwhile."""
        with self.read() as connection:
            if not self.is_sqlite:
                connection.exec_driver_sql("VACUUM (FULL, ANALYZE)")
                return
            connection.exec_driver_sql("PRAGMA temp_store = FILE")  # the copy may not fit in memory
            try:
                connection.exec_driver_sql("VACUUM")
            finally:
                connection.exec_driver_sql("PRAGMA temp_store = MEMORY")

    def compact_if_quick(self) -> None:
        """SQLite overwrites a deleted row, but not the copies that moving it left in old pages."""
        if not self.is_sqlite:
            return
        with self.read() as connection:
            size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            if connection.exec_driver_sql(size).scalar_one() <= QUICKLY_COMPACTED_BYTES:
                connection.exec_driver_sql("VACUUM")

    def close(self) -> None:
        self._engine.dispose()


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that takes an ON CONFLICT clause."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def keep_writers_out(connection: Connection, *tables: Table) -> None:
    """Until the transaction ends. On SQLite every transaction that writes does so already."""
    if connection.dialect.name != "sqlite":
        names = ", ".join(table.name for table in tables)
        connection.exec_driver_sql(f"LOCK TABLE {names} IN EXCLUSIVE MODE")


def _begin_sqlite(connection: Connection, *, flush: bool) -> None:
    if connection.info.get("flushes") != flush:
        connection.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
        connection.info["flushes"] = flush
    connection.exec_driver_sql("BEGIN IMMEDIATE")


@contextmanager
def _sqlite_waiting(connection: Connection, seconds: float) -> Iterator[None]:
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
    try:
        yield
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}")


def _parse(url: str | URL) -> URL:
    refusal = SaysoError(
        "bad_setting",
        "SAYSO_DATABASE_URL must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE.",
    )
    try:
        parsed = make_url(url)
    except exc.ArgumentError, ValueError:
        raise refusal from None
    if parsed.get_backend_name() in ("postgresql", "postgres"):
        return parsed.set(drivername="postgresql+psycopg")
    if parsed.drivername == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return parsed
    raise refusal


def _pooled_engine(url: URL, **connect_args: Any) -> Engine:
    return create_engine(
        url,
        connect_args=connect_args,
        hide_parameters=True,  # or errors would carry ids and voiceprints into the log
        pool_timeout=WAIT_SECONDS,
        pool_use_lifo=True,  # the connection used last has the warmest caches
    )


def _sqlite_engine(url: URL) -> Engine:
    file = Path(str(url.database))
    if not file.exists():  # opening and closing it would drop this process's SQLite locks
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
    engine = _pooled_engine(url, isolation_level=None, timeout=WAIT_SECONDS)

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


def _postgresql_engine(url: URL) -> Engine:
    from psycopg.pq import Format  # a start on SQLite should not pay for this import

    # A server that vanishes without closing its connections must be noticed too.
    patience = {
        "connect_timeout": WAIT_SECONDS,
        "tcp_user_timeout": 2 * WAIT_SECONDS * 1000,
        "keepalives_idle": WAIT_SECONDS,
        "keepalives_interval": 1,
    }
    defaults = {name: value for name, value in patience.items() if name not in url.query}
    engine = _pooled_engine(url, autocommit=True, client_encoding="utf8", **defaults)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # The keepalives free the locks of a replica whose machine has vanished.
        connection.execute(
            f"SET lock_timeout = '{WAIT_SECONDS}s'; SET tcp_keepalives_idle = {2 * WAIT_SECONDS};"
            "SET tcp_keepalives_interval = 2"
        )

    @event.listens_for(engine, "do_execute")
    def fetch_bytes_as_bytes(cursor: Any, statement: str, parameters: object, run: Any) -> None:
        if run and run.execution_options.get("binary"):  # hex text takes three times as long
            cursor.format = Format.BINARY

    return engine
