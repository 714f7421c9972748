"""Fingerprints of a speaker's enrolment takes and accepted recordings, to recognise replays.

Their serial numbers only rise, and are taken while the speaker's row is locked.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from app.storage.cipher import Cipher
from app.storage.enrolments import Enrolment
from app.storage.schema import now
from app.storage.tables import enrolments, fingerprints
from core.verification.replay.formats import VERSION

ACCEPTED_KEPT = 200
_SERIAL_EPOCH = datetime(2026, 1, 1, tzinfo=UTC)  # seconds from here fit the column until 2094

_OF_SPEAKER = fingerprints.c.speaker_id == bindparam("speaker_id")
_AFTER = (
    select(fingerprints)
    .where(_OF_SPEAKER, fingerprints.c.serial > bindparam("after"))
    .order_by(fingerprints.c.serial)
    .execution_options(binary=True)
)
_OUTDATED = enrolments.c.fingerprint_version < VERSION
_ADD = insert(fingerprints)
_FORGET = delete(fingerprints).where(
    _OF_SPEAKER, ~fingerprints.c.enrolled, fingerprints.c.serial < bindparam("before")
)


@dataclass(frozen=True)
class ReplayHistory:
    """A speaker's fingerprints, up to a serial number."""

    last_serial: int = 0
    enrolled: tuple[bytes, ...] = ()
    accepted: tuple[tuple[int, bytes], ...] = ()  # with their serials, oldest first

    @property
    def fingerprints(self) -> list[bytes]:
        return [*self.enrolled, *(fingerprint for _, fingerprint in self.accepted)]


EMPTY_HISTORY = ReplayHistory()


def catch_up(
    connection: Connection, cipher: Cipher, speaker_id: str, known: ReplayHistory, last_serial: int
) -> ReplayHistory:
    enrolled, accepted = list(known.enrolled), list(known.accepted)
    newer = connection.execute(_AFTER, {"speaker_id": speaker_id, "after": known.last_serial})
    for row in newer.mappings().all():
        last_serial = max(last_serial, row["serial"])
        if row["enrolled"]:
            enrolled.append(cipher.open(fingerprints, row))
        else:
            accepted.append((row["serial"], cipher.open(fingerprints, row)))
    return ReplayHistory(last_serial, tuple(enrolled), tuple(accepted[-ACCEPTED_KEPT:]))


def add_enrolled(
    connection: Connection, cipher: Cipher, speaker_id: str, last_serial: int, new: Sequence[bytes]
) -> int:
    """Gives the new last serial."""
    rows = [
        cipher.seal(fingerprints, {"speaker_id": speaker_id, "serial": n, "enrolled": True}, each)
        for n, each in enumerate(new, last_serial + 1)
    ]
    connection.execute(_ADD, rows)
    return last_serial + len(new)


def add_accepted(
    connection: Connection, cipher: Cipher, speaker_id: str, known: ReplayHistory, new: bytes
) -> ReplayHistory:
    """`known` must be up to date."""
    # From the clock: a failover may lose serials that a replica has cached, and that replica would
    # never fetch a recording that took one of them again.
    serial = max(known.last_serial + 1, int((now() - _SERIAL_EPOCH).total_seconds()))
    row = {"speaker_id": speaker_id, "serial": serial, "enrolled": False}
    connection.execute(_ADD, cipher.seal(fingerprints, row, new))
    kept = (*known.accepted, (serial, new))[-ACCEPTED_KEPT:]
    if len(known.accepted) == ACCEPTED_KEPT:
        connection.execute(_FORGET, {"speaker_id": speaker_id, "before": kept[0][0]})
    return ReplayHistory(serial, known.enrolled, kept)


def outdated(connection: Connection) -> set[Enrolment]:
    """The enrolments whose takes have fingerprints of an older format only."""
    query = select(*enrolments.c["id", "speaker_id", "phrase_id", "revision"]).where(_OUTDATED)
    return {Enrolment(*row) for row in connection.execute(query)}


def mark_renewed(connection: Connection, enrolment: Enrolment) -> bool:
    """False if it is gone, or another worker has renewed it."""
    change = update(enrolments).where(enrolments.c.id == enrolment.id, _OUTDATED)
    return connection.execute(change.values(fingerprint_version=VERSION)).rowcount > 0
