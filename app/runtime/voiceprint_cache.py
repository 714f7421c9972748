"""Voiceprints, from memory, from the database, or derived again from the enrolment audio."""

import threading
from dataclasses import dataclass

from cachetools import LRUCache

from app.errors import NotFoundError
from app.storage import added_takes, enrolments, fingerprints
from app.storage.cipher import Cipher
from app.storage.database import Database
from app.storage.enrolments import Enrolment
from app.storage.fingerprints import EMPTY_HISTORY, ReplayHistory
from app.storage.speakers import SpeakerRow
from core.audio.decoding import decode
from core.features.recording import Recording
from core.units import Arrays, Samples
from core.verification.engine import Engine
from core.verification.summary import within_own_band
from core.verification.voiceprint import Voiceprint


def not_enrolled() -> NotFoundError:
    return NotFoundError(
        "not_enrolled", "This speaker has no enrolment for this phrase. Enrol with POST /enroll."
    )


class StoredParts:
    """One enrolment's parts. Those of the default method are fetched together, in one query."""

    def __init__(
        self, database: Database, cipher: Cipher, enrolment: Enrolment, usual: frozenset[str]
    ) -> None:
        self._database = database
        self._cipher = cipher
        self._enrolment = enrolment
        self._usual = usual
        self._fetched: dict[str, Arrays] = {}

    def load(self, key: str) -> Arrays | None:
        if key not in self._fetched:
            wanted = self._usual - self._fetched.keys() if key in self._usual else {key}
            with self._database.read() as connection:
                found = enrolments.load_parts(connection, self._cipher, self._enrolment, wanted)
            self._fetched.update(found)
        return self._fetched.get(key)

    def save(self, key: str, arrays: Arrays) -> None:
        with self._database.write(flush=False) as connection:  # a lost part is derived again
            if enrolments.hold(connection, self._enrolment):
                enrolments.save_parts(connection, self._cipher, self._enrolment, {key: arrays})


@dataclass
class _Entry:
    voiceprint: Voiceprint
    history: ReplayHistory = EMPTY_HISTORY


class VoiceprintCache:
    """Keyed by an enrolment at one revision, so that no replica uses takes that have changed."""

    def __init__(self, database: Database, cipher: Cipher, size: int) -> None:
        self._database = database
        self._cipher = cipher
        self._lock = threading.Lock()
        self._cache: LRUCache[Enrolment, _Entry] = LRUCache(size)

    def __len__(self) -> int:
        return len(self._cache)

    def get(self, engine: Engine, enrolment: Enrolment) -> Voiceprint:
        voiceprint = self._entry(engine, enrolment).voiceprint
        voiceprint.prepare()  # after a change of models, this decodes the takes once for all parts
        return voiceprint

    def history(self, engine: Engine, enrolment: Enrolment, speaker: SpeakerRow) -> ReplayHistory:
        """The speaker's fingerprints, at least up to their last. Only new ones are fetched."""
        entry = self._entry(engine, enrolment)
        known = entry.history
        if known.last_serial < speaker.last_fingerprint:
            with self._database.read() as connection:
                known = entry.history = fingerprints.catch_up(
                    connection, self._cipher, speaker.speaker_id, known, speaker.last_fingerprint
                )
        return known

    def remember(self, enrolment: Enrolment, committed: ReplayHistory) -> None:
        with self._lock:
            if entry := self._cache.get(enrolment):
                entry.history = committed

    def _entry(self, engine: Engine, enrolment: Enrolment) -> _Entry:
        with self._lock:
            if (entry := self._cache.get(enrolment)) is None:
                entry = self._cache[enrolment] = _Entry(self.uncached(engine, enrolment))
            return entry

    def uncached(self, engine: Engine, enrolment: Enrolment) -> Voiceprint:
        store = StoredParts(self._database, self._cipher, enrolment, engine.default_part_keys)

        def analysed() -> list[Recording]:
            takes, added = self._takes_and_added(enrolment)
            return within_own_band([*map(engine.analyse, takes)], added)

        return engine.voiceprint(analysed, store)

    def takes(self, enrolment: Enrolment) -> list[Samples]:
        return self._takes_and_added(enrolment)[0]

    def _takes_and_added(self, enrolment: Enrolment) -> tuple[list[Samples], int]:
        """All its takes, and how many at the end were added."""
        with self._database.snapshot() as connection:
            if not (audio := enrolments.load_audio(connection, self._cipher, enrolment)):
                raise not_enrolled()
            added = len(added_takes.of(connection, enrolment))
        return [decode(flac) for flac in audio], added

    def forget_erased(self) -> None:
        with self._lock:
            cached = list(self._cache)
        if not cached:
            return
        with self._database.read() as connection:
            current = enrolments.with_ids(connection, [each.id for each in cached])
        with self._lock:
            for enrolment in cached:
                if enrolment not in current:
                    self._cache.pop(enrolment, None)
