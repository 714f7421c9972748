"""Finds the database and its encryption keys, and decides whether a new one may be made."""

import secrets
from enum import Enum, auto
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError

from app.errors import UnavailableError
from app.settings import Settings
from app.storage import encryption_keys
from app.storage.cipher import Cipher, Key, key_ids
from app.storage.database import Database
from app.storage.migrate import is_migrated, migrate
from app.storage.private_files import read_secret, write_secret
from app.storage.processes import Process
from core.errors import SaysoError


class Create(Enum):
    """When a missing installation is made. A mistyped setting must not pass for an empty one."""

    NEVER = auto()
    UNLESS_LOST = auto()  # key files without their SQLite database mean that it is lost
    ALWAYS = auto()


def find_database(settings: Settings) -> Database:
    url = settings.database_url
    return Database(url.get_secret_value()) if url else Database.in_file(settings.database_file)


def prepare(settings: Settings, database: Database, process: Process, create: Create) -> Cipher:
    """Migrates the database, and enters this process in it."""
    # Looked at first: a replica that starts at the same moment writes them after the database.
    key_files = [settings.encryption_key_file, settings.admin_key_file]
    refusal = _refusal(database, create, [file for file in key_files if file.exists()])
    if database.file and not database.file.exists():
        if refusal:
            raise refusal
        database.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with database.alone() as connection:
            if refusal and not is_migrated(connection):
                raise refusal
            migrate(connection)
            cipher = Cipher(database, _encryption_keys(settings, connection), process.receive_keys)
            cipher.refresh(connection)
            process.announce(connection, cipher.current)
    except UnavailableError as error:
        if error.__cause__ is None:
            raise
        raise _unusable(error.__cause__) from None
    except DatabaseError as error:
        raise _unusable(error.orig) from None
    return cipher


def _refusal(database: Database, create: Create, key_files: list[Path]) -> SaysoError | None:
    """What to raise should the database turn out to be missing or empty."""
    if create is not Create.ALWAYS and database.file and key_files:
        return SaysoError(
            "database_missing",
            f"{database.file} is missing or empty, yet {key_files[0]} shows that there was a "
            "database. Put it back, set SAYSO_DATABASE_URL, or run `sayso restore`. To start "
            "afresh, move the key files away.",
        )
    if create is Create.NEVER:
        return SaysoError(
            "no_installation",
            f"There is no Sayso data in {database.file or 'this PostgreSQL database'}. Check "
            "SAYSO_DATA_DIR and SAYSO_DATABASE_URL. Only `sayso serve` and `sayso restore` make "
            "a new installation.",
        )
    return None


def _unusable(cause: BaseException | None) -> SaysoError:
    return SaysoError(
        "database_unavailable",
        f"Cannot open the database: {cause}\n"
        "Check SAYSO_DATABASE_URL. Sayso needs a database to itself, which its user owns.",
    )


def read_keys(file: Path) -> list[Key]:
    """A key file holds one key; during a rotation, the new one and then the old."""
    keys = [Key(line.strip()) for line in read_secret(file).splitlines()]
    if not keys:
        raise SaysoError("missing_encryption_key", f"{file} is empty. Put the key back in it.")
    return keys


def new_key() -> Key:
    return Key(secrets.token_urlsafe(32))


def configured_keys(settings: Settings) -> list[Key]:
    """From SAYSO_ENCRYPTION_KEY or else the key file, then from SAYSO_NEW_ENCRYPTION_KEY."""
    file, given = settings.encryption_key_file, settings.encryption_key
    keys = read_keys(file) if not given and file.exists() else []
    return keys + [
        Key(each.get_secret_value()) for each in (given, settings.new_encryption_key) if each
    ]


def _encryption_keys(settings: Settings, connection: Connection) -> list[Key]:
    needed, file = key_ids(connection), settings.encryption_key_file
    if not settings.encryption_key and connection.dialect.name != "sqlite":
        raise SaysoError(
            "missing_encryption_key",
            "PostgreSQL needs SAYSO_ENCRYPTION_KEY, the same on every replica. For a new "
            "database, make one with `openssl rand -base64 32`, and keep a copy in a safe place.",
        )
    if not settings.encryption_key and not file.exists():
        if needed:
            raise SaysoError(
                "missing_encryption_key",
                f"The data is encrypted with the key whose id is {needed[0]}, but {file} is "
                "missing. Put that file back, or set SAYSO_ENCRYPTION_KEY.",
            )
        write_secret(file, new_key().secret)
    keys = configured_keys(settings)
    if not needed:
        encryption_keys.make_current(connection, keys[0])
    return keys
