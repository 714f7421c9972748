"""A backup's file: written and read through a copy that has no name, and checked whole.

The copy is deleted before it gets any content, so no crash can leave people's data behind.
"""

import hashlib
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, NoReturn

from sqlalchemy import Connection, StaticPool, create_engine, event, inspect
from sqlalchemy.engine import ExceptionContext

from app.storage.migrate import is_migrated, migrate
from app.storage.private_files import publish
from core.errors import SaysoError

CHECKSUMS = "backup_checksums"  # release 0.1.0 wrote none
JOURNAL_MODE_OFFSET, NO_WAL = 18, b"\1\1"  # in SQLite's header


@contextmanager
def writing(file: Path) -> Iterator[Connection]:
    """Gives empty tables to fill. `file` appears only once it is whole and on the disk."""
    with _nameless(file, file.parent, None) as (backup, content):
        migrate(backup)
        yield backup
        backup.exec_driver_sql(f"CREATE TABLE {CHECKSUMS} (name TEXT, checksum TEXT)")
        rows = list(_checksums(backup).items())
        backup.exec_driver_sql(f"INSERT INTO {CHECKSUMS} VALUES (?, ?)", rows)
        backup.commit()
        _check(file, backup)
        publish(content, file)


@contextmanager
def reading(file: Path, folder: Path) -> Iterator[Connection]:
    """Gives a copy in the newest schema, which the caller may change."""
    with file.open("rb") as source, _nameless(file, folder, source) as (backup, _):
        _check(file, backup)
        migrate(backup)
        yield backup


def structural_fault(connection: Connection) -> str | None:
    """In a SQLite file. Through a damaged index, a query would miss rows and say nothing."""
    verdict: str = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()
    if verdict != "ok":
        return verdict.splitlines()[-1]
    orphan = connection.exec_driver_sql("PRAGMA foreign_key_check").first()
    return f"row {orphan[1]} of {orphan[0]} lacks its row in {orphan[2]}" if orphan else None


def _check(file: Path, backup: Connection) -> None:
    if fault := structural_fault(backup):
        _refuse(file, fault)
    if not is_migrated(backup):
        _refuse(file, "it has none of Sayso's tables")
    if inspect(backup).has_table(CHECKSUMS):
        written = {*map(tuple, backup.exec_driver_sql(f"SELECT name, checksum FROM {CHECKSUMS}"))}
        if changed := _checksums(backup).items() ^ written:
            _refuse(file, f"the table {min(str(name) for name, _ in changed)} has changed")


def _checksums(backup: Connection) -> dict[str, str]:
    """Of each table, but not of encrypted values: each vouches for itself, and may fail alone."""
    quote, schema = backup.dialect.identifier_preparer.quote_identifier, inspect(backup)
    checksums = {}
    for table in set(schema.get_table_names()) - {CHECKSUMS}:
        names = [column["name"] for column in schema.get_columns(table)]
        columns = ", ".join(quote(name) for name in names if name != "sealed")
        declared = "SELECT sql FROM sqlite_schema WHERE tbl_name = ? ORDER BY name"
        digest = hashlib.sha256()
        for rows in (
            backup.exec_driver_sql(declared, (table,)),
            backup.exec_driver_sql(f"SELECT {columns} FROM {quote(table)} ORDER BY rowid"),
        ):
            for row in rows:
                digest.update(ascii(tuple(row)).encode())
        checksums[table] = digest.hexdigest()
    return checksums


@contextmanager
def _nameless(
    file: Path, folder: Path, source: IO[bytes] | None
) -> Iterator[tuple[Connection, IO[bytes]]]:
    """A SQLite database in a transaction, and its bytes."""
    with ExitStack() as stack:
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".sayso-") as named:
            driver = stack.enter_context(closing(sqlite3.connect(named.name, isolation_level=None)))
            content = stack.enter_context(Path(named.name).open("r+b"))
        if source:
            shutil.copyfileobj(source, content)
            content.seek(JOURNAL_MODE_OFFSET)
            content.write(NO_WAL)
            content.flush()
        engine = create_engine(
            "sqlite://", creator=lambda: driver, poolclass=StaticPool, hide_parameters=True
        )

        @event.listens_for(engine, "handle_error")
        def explain(context: ExceptionContext) -> None:
            error = context.original_exception
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise SaysoError("disk_full", f"Cannot write in {folder}: {error}.")
            if isinstance(error, sqlite3.Error | UnicodeError):
                _refuse(file, str(error))

        connection = stack.enter_context(engine.connect())
        for setting in ("journal_mode = MEMORY", "synchronous = OFF", "foreign_keys = ON"):
            connection.exec_driver_sql(f"PRAGMA {setting}")
        connection.exec_driver_sql("BEGIN")
        yield connection, content


def _refuse(file: Path, fault: str) -> NoReturn:
    detail = f"{file} is damaged, or is not from `sayso backup`: {fault}. Nothing has changed."
    raise SaysoError("bad_backup", detail)
