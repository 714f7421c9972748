"""Whether a recording is one that was heard from this speaker before."""

from dataclasses import dataclass
from typing import Self

from sqlalchemy import Connection

from app.storage import fingerprints
from app.storage.cipher import Cipher
from app.storage.fingerprints import EMPTY_HISTORY, ReplayHistory
from app.storage.speakers import SpeakerRow
from core.features.recording import Recording
from core.verification.replay import fingerprint, is_replay


@dataclass(frozen=True)
class ReplayCheck:
    recording: Recording
    known: ReplayHistory  # what it was compared with
    replayed: bool

    @classmethod
    def of(cls, recording: Recording, known: ReplayHistory) -> Self:
        return cls(recording, known, is_replay(recording, known.fingerprints))

    def fingerprint(self) -> bytes:
        return fingerprint(self.recording)

    def caught_up(self, connection: Connection, cipher: Cipher, locked: SpeakerRow) -> ReplayCheck:
        """Another copy of the recording may have been accepted while this one was scored."""
        if self.known.last_serial == locked.last_fingerprint:
            return self
        # Ahead of the database, as after a failover that lost commits, the history is not its own.
        start = self.known if self.known.last_serial < locked.last_fingerprint else EMPTY_HISTORY
        known = fingerprints.catch_up(
            connection, cipher, locked.speaker_id, start, locked.last_fingerprint
        )
        newer = list(set(known.fingerprints) - set(self.known.fingerprints))
        return ReplayCheck(self.recording, known, self.replayed or is_replay(self.recording, newer))
