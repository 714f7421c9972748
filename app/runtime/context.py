"""What every use case works with, and how a process opens it."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass

from pydantic import SecretStr

from app.errors import UnavailableError
from app.runtime.background import repeating
from app.runtime.engines import Engines
from app.runtime.installation import Create, find_database, prepare
from app.runtime.voiceprint_cache import VoiceprintCache
from app.settings import Settings
from app.storage.cipher import Cipher
from app.storage.database import Database
from app.storage.processes import Process

REFRESH_SECONDS = 1.0
SCRUB_TRIES = 10
ENROLMENT_BYTES = 2**20  # with room to spare


@dataclass(frozen=True)
class Context:
    settings: Settings
    database: Database
    process: Process
    cipher: Cipher
    engines: Engines
    voiceprints: VoiceprintCache

    def refresh(self) -> None:
        """Catches up with other processes: erasures, a new key, calibration or noise."""
        self.voiceprints.forget_erased()
        self._follow_rotation()
        self.engines.refresh()
        if self.process.is_overdue:
            self._announce()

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
        """Raises unless the database takes a write and this process holds its encryption key."""
        self._follow_rotation()
        if self.database.ran_out_of_space:  # a small write may still fit in a page that has room
            self._announce(ENROLMENT_BYTES)
            self.database.ran_out_of_space = False
        self._announce()

    def child_settings(self) -> Settings:
        """For a new process: after a rotation, the environment no longer has the keys in force."""
        keys = [SecretStr(key.secret) for key in reversed(self.cipher.in_force)]
        names = ("encryption_key", "new_encryption_key")
        return self.settings.model_copy(update=dict(zip(names, keys, strict=False)))

    def _follow_rotation(self) -> None:
        with self.database.read() as connection:
            self.cipher.refresh(connection)

    def _announce(self, padding_bytes: int = 0) -> None:
        with self.database.write(flush=False) as connection:
            self.process.announce(connection, self.cipher.current, padding_bytes)


@contextmanager
def open_context(settings: Settings, create: Create = Create.UNLESS_LOST) -> Iterator[Context]:
    with closing(find_database(settings)) as database:
        process = Process()
        cipher = prepare(settings, database, process, create)
        voiceprints = VoiceprintCache(database, cipher, settings.cached_voiceprints)
        engines = Engines(settings, database)
        context = Context(settings, database, process, cipher, engines, voiceprints)
        try:
            with repeating("refresh", lambda _: context.refresh(), seconds=REFRESH_SECONDS):
                yield context
        finally:
            with suppress(UnavailableError), database.write(flush=False) as connection:
                process.retire(connection)


def open_existing_context(settings: Settings) -> AbstractContextManager[Context]:
    return open_context(settings, Create.NEVER)
