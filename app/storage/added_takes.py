"""Takes added after enrolment: further rows of `takes`, listed in the enrolment's row.

The caller holds the speaker's lock.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from app.settings import MAX_TAKES
from app.storage.cipher import Cipher
from app.storage.enrolments import Enrolment
from app.storage.tables import enrolments, fingerprints, takes, voiceprint_parts


@dataclass(frozen=True)
class AddedTakeRow:
    position: int  # of its audio in `takes`
    added_at: str
    attempt_id: str | None
    seconds: float
    fingerprint: int  # its serial
    quality: dict[str, Any]


def of(connection: Connection, enrolment: Enrolment) -> list[AddedTakeRow]:
    """Oldest first."""
    listed = connection.execute(select(enrolments.c.added_takes).filter_by(id=enrolment.id))
    return [AddedTakeRow(**each) for each in listed.scalar_one()]


def next_position(enrolment: Enrolment) -> int:
    """After the enrolment's own takes, and after every take that was ever added."""
    return MAX_TAKES + enrolment.revision


def revise(
    connection: Connection,
    enrolment: Enrolment,
    held: Sequence[AddedTakeRow],
    kept: Sequence[AddedTakeRow],
) -> Enrolment:
    """Lists `kept`, and deletes the rest of `held` and all that was derived from them."""
    revised = replace(enrolment, revision=enrolment.revision + 1)
    # First, since it waits for whoever is still saving a part of the old revision.
    change = update(enrolments).filter_by(id=enrolment.id)
    connection.execute(change.values(revision=revised.revision, added_takes=[*map(vars, kept)]))
    connection.execute(delete(voiceprint_parts).filter_by(**enrolment.key))
    for take in held:
        if take not in kept:
            connection.execute(delete(takes).filter_by(**enrolment.key, position=take.position))
            _keep_fingerprint(connection, enrolment, take, for_good=False)
    return revised


def store(
    connection: Connection, cipher: Cipher, enrolment: Enrolment, take: AddedTakeRow, flac: bytes
) -> None:
    row = cipher.seal(takes, {**enrolment.key, "position": take.position}, flac)
    connection.execute(insert(takes), row)
    _keep_fingerprint(connection, enrolment, take, for_good=True)


def _keep_fingerprint(
    connection: Connection, enrolment: Enrolment, take: AddedTakeRow, *, for_good: bool
) -> None:
    """While it is in the voiceprint. Then it ages like a login's, or they would pile up."""
    change = update(fingerprints).filter_by(
        speaker_id=enrolment.speaker_id, serial=take.fingerprint
    )
    connection.execute(change.values(enrolled=for_good))
