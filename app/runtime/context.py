"""What every use case works with, and how a process opens it."""

import secrets
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError

from app.errors import UnavailableError
from app.runtime.background import repeating
from app.runtime.engines import Engines
from app.runtime.voiceprint_cache import VoiceprintCache
from app.settings import Settings
from app.storage import encryption_keys
from app.storage.cipher import Cipher, Key
from app.storage.database import Database
from app.storage.migrate import migrate
from app.storage.private_files import read_secret, write_secret
from core.errors import SaysoError

REFRESH_SECONDS = 1.0
SCRUB_TRIES = 10


@dataclass(frozen=True)
class Context:
    settings: Settings
    database: Database
    cipher: Cipher
    engines: Engines
    voiceprints: VoiceprintCache

    def refresh(self) -> None:
        """Catches up with other processes: erasures, a new key, calibration or noise."""
        self.voiceprints.forget_erased()
        self.check_storage()
        self.engines.refresh()

    def forget_deleted(self) -> None:
        """Clears what was just deleted from this process's cache, and from SQLite's files.

        Other processes follow within a second. After a long reader, housekeeping clears the files.
        """
        with suppress(UnavailableError):  # the deletion stands, and must not be reported as failed
            self.voiceprints.forget_erased()
            self.database.compact_if_quick()
            for _ in range(SCRUB_TRIES):
                if self.database.scrub():
                    return
                time.sleep(0.1)

    def check_storage(self) -> None:
        """Raises unless the database answers and this process holds its encryption key."""
        with self.database.read() as connection:
            self.cipher.refresh(connection)


@contextmanager
def open_context(settings: Settings) -> Iterator[Context]:
    with closing(_database(settings)) as database:
        cipher = _prepare_storage(settings, database)
        voiceprints = VoiceprintCache(database, cipher, settings.cached_voiceprints)
        context = Context(settings, database, cipher, Engines(settings, database), voiceprints)
        with repeating("refresh", lambda _: context.refresh(), seconds=REFRESH_SECONDS):
            yield context


def _database(settings: Settings) -> Database:
    url = settings.database_url
    return Database(url.get_secret_value()) if url else Database.in_file(settings.database_file)


def _prepare_storage(settings: Settings, database: Database) -> Cipher:
    try:
        with database.alone() as connection:
            migrate(connection)
            cipher = Cipher(database, _encryption_keys(settings, connection))
            cipher.refresh(connection)
    except UnavailableError as error:
        if error.__cause__ is None:
            raise
        raise _unusable(error.__cause__) from None
    except DatabaseError as error:
        raise _unusable(error.orig) from None
    return cipher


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


def _encryption_keys(settings: Settings, connection: Connection) -> list[Key]:
    needed = encryption_keys.key_ids(connection)
    file = settings.encryption_key_file
    if settings.encryption_key:
        keys = [Key(settings.encryption_key.get_secret_value())]
    elif connection.dialect.name != "sqlite":
        raise SaysoError(
            "missing_encryption_key",
            "PostgreSQL needs SAYSO_ENCRYPTION_KEY, the same on every replica. For a new "
            "database, make one with `openssl rand -base64 32`, and keep a copy in a safe place.",
        )
    elif file.exists():
        keys = read_keys(file)
    elif needed:
        raise SaysoError(
            "missing_encryption_key",
            f"The data is encrypted with the key whose id is {needed[0]}, but {file} is missing. "
            "Put that file back, or set SAYSO_ENCRYPTION_KEY.",
        )
    else:
        keys = [new_key()]
        write_secret(file, keys[0].secret)
    if not needed:
        encryption_keys.register(connection, keys[0])
    if settings.new_encryption_key:
        keys.append(Key(settings.new_encryption_key.get_secret_value()))
    return keys
