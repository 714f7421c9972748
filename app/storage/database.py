"""Connections and transactions. The differences between SQLite and PostgreSQL end here."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, Table, exc, make_url
from sqlalchemy.dialects import postgresql as postgresql_dialect
from sqlalchemy.dialects import sqlite as sqlite_dialect

from app.storage import sqlite
from app.storage.outages import (
    START_UP_WAIT_SECONDS,
    WAIT_SECONDS,
    Outage,
    OutageError,
    outage_of,
)
from core.errors import SaysoError

SCRUB_WAIT_SECONDS = 0.2
SLOW_FAILURE_SECONDS = 2
FAIL_FAST_SECONDS = 1
QUICKLY_COMPACTED_BYTES = 50_000_000
START_UP_LOCK = int.from_bytes(b"sayso")


class Database:
    """The drivers run in autocommit, so that a lone read costs one round trip."""

    def __init__(self, url: str | URL) -> None:
        self._engine = _open_engine(url)
        self.is_sqlite = self._engine.dialect.name == "sqlite"
        self.file = Path(str(self._engine.url.database)).resolve() if self.is_sqlite else None
        self.ran_out_of_space = False  # until whoever checks its health finds room again
        self._away_until = 0.0

    @classmethod
    def in_file(cls, file: Path) -> Database:
        return cls(URL.create("sqlite", database=str(file)))

    @contextmanager
    def read(self, *, patient: bool = False) -> Iterator[Connection]:
        """A connection outside any transaction. Only a `patient` one waits long for an answer."""
        try:
            with self._connect() as connection, ExitStack() as stack:
                if patient and not self.is_sqlite:
                    from app.storage.postgresql import without_deadline

                    stack.enter_context(without_deadline(connection))
                yield connection
        except exc.SQLAlchemyError as error:
            if (outage := outage_of(error)) is None:
                raise
            self.ran_out_of_space |= outage is Outage.FULL
            raise OutageError(outage) from getattr(error, "orig", error)

    def _connect(self) -> Connection:
        """After one wait in vain, those who queued behind it are refused without waiting too."""
        started = time.monotonic()
        if started < self._away_until:
            raise OutageError(Outage.AWAY)
        try:
            return self._engine.connect()
        except exc.OperationalError:
            if time.monotonic() - started > SLOW_FAILURE_SECONDS:
                self._away_until = time.monotonic() + FAIL_FAST_SECONDS
            raise

    @contextmanager
    def _writing(
        self, seconds: float = WAIT_SECONDS, *, patient: bool = False
    ) -> Iterator[Connection]:
        with ExitStack() as stack:
            if self.file:
                stack.enter_context(sqlite.sole_writer(self.file, seconds))
            yield stack.enter_context(self.read(patient=patient))

    @contextmanager
    def write(self, *, flush: bool = True) -> Iterator[Connection]:
        """One transaction. Without `flush` it survives a crash of Sayso, but not a power cut."""
        with self._writing() as connection:
            if self.is_sqlite:
                sqlite.begin(connection, flush=flush)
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
        """A transaction that may take long, and waits behind every other one opened this way."""
        with self._writing(START_UP_WAIT_SECONDS, patient=True) as connection:
            if self.is_sqlite:
                sqlite.begin(connection, flush=True)
            else:
                connection.exec_driver_sql(
                    f"BEGIN; SET LOCAL lock_timeout = '{START_UP_WAIT_SECONDS}s';"
                    f"SELECT pg_advisory_xact_lock({START_UP_LOCK})"
                )
            yield connection
            connection.commit()

    def checkpoint(self) -> None:
        """Moves SQLite's log into its file often, so that no request waits long for that."""
        if self.is_sqlite:
            with self._writing() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")

    def scrub(self) -> bool:
        """Empties SQLite's log, which still holds deleted rows. False if a reader prevents it."""
        if not self.is_sqlite:
            return True
        # Writers wait while this waits for readers, so it gives up soon.
        with self._writing() as connection, sqlite.waiting(connection, SCRUB_WAIT_SECONDS):
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy

    def compact(self) -> None:
        """Writes the data anew, without remains of deleted rows. Writers wait meanwhile."""
        with self._writing(patient=True) as connection:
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
        with self._writing() as connection:
            size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            if connection.exec_driver_sql(size).scalar_one() <= QUICKLY_COMPACTED_BYTES:
                connection.exec_driver_sql("VACUUM")

    def close(self) -> None:
        self._engine.dispose()


def upsert(
    connection: Connection, table: Table
) -> sqlite_dialect.Insert | postgresql_dialect.Insert:
    """An INSERT that takes an ON CONFLICT clause."""
    if connection.dialect.name == "sqlite":
        return sqlite_dialect.insert(table)
    return postgresql_dialect.insert(table)


def keep_writers_out(connection: Connection, *tables: Table) -> None:
    """Until the transaction ends. On SQLite every transaction that writes does so already."""
    if connection.dialect.name != "sqlite":
        names = ", ".join(table.name for table in tables)
        connection.exec_driver_sql(f"LOCK TABLE {names} IN EXCLUSIVE MODE")


def _open_engine(url: str | URL) -> Engine:
    pool = {
        "hide_parameters": True,  # or errors would carry ids and voiceprints into the log
        "pool_timeout": WAIT_SECONDS,
        "pool_use_lifo": True,  # the connection used last has the warmest caches
    }
    try:
        if isinstance(url, str) and (url.startswith("postgres") or "://" not in url):
            from app.storage import postgresql  # a start on SQLite should not pay for this import

            return postgresql.open_engine(postgresql.parse_url(url), **pool)
        parsed = make_url(url)
        if parsed.drivername == "sqlite" and parsed.database not in (None, "", ":memory:"):
            return sqlite.open_engine(parsed, **pool)
    except exc.ArgumentError, ValueError:
        pass
    raise SaysoError(
        "bad_setting",
        "SAYSO_DATABASE_URL must be sqlite:///FILE, postgresql://USER:PASSWORD@HOST/DATABASE, or "
        "another form that libpq takes.",
    )
