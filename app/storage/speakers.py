"""A speaker's row. Whatever changes a speaker's data locks it first, so changes take turns."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from app.storage import history
from app.storage.database import upsert
from app.storage.paging import fetch_page
from app.storage.schema import new_id, now
from app.storage.tables import enrolments, erasures, speakers


@dataclass(frozen=True)
class SpeakerRow:
    speaker_id: str
    subject: str
    created_at: datetime
    last_used_at: datetime
    failures: int
    failed_at: datetime | None
    reservations: dict[str, float]
    last_fingerprint: int


_FIND = select(speakers).where(speakers.c.speaker_id == bindparam("speaker_id"))
_LOCK = _FIND.with_for_update(key_share=True, of=speakers)
_LOCK_ENROLLED = (
    _LOCK.add_columns(enrolments.c.id)
    .join(enrolments)
    .where(enrolments.c.phrase_id == bindparam("phrase_id"))
)
_CHANGE = update(speakers).where(speakers.c.speaker_id == bindparam("whose"))


def find(connection: Connection, speaker_id: str) -> SpeakerRow | None:
    row = connection.execute(_FIND, {"speaker_id": speaker_id}).first()
    return SpeakerRow(*row) if row else None


def lock(connection: Connection, speaker_id: str) -> SpeakerRow | None:
    row = connection.execute(_LOCK, {"speaker_id": speaker_id}).first()
    return SpeakerRow(*row) if row else None


def lock_enrolled(
    connection: Connection, speaker_id: str, phrase_id: str
) -> tuple[SpeakerRow, str] | None:
    """With the id of that phrase's enrolment, as it was before any wait for the lock."""
    claim = {"speaker_id": speaker_id, "phrase_id": phrase_id}
    row = connection.execute(_LOCK_ENROLLED, claim).first()
    if row is None:
        return None
    *speaker, enrolment_id = row
    return SpeakerRow(*speaker), enrolment_id


def lock_or_add(connection: Connection, speaker_id: str) -> tuple[SpeakerRow, bool]:
    """The row, and whether it is new."""
    moment = now()
    new = SpeakerRow(speaker_id, new_id(), moment, moment, 0, None, {}, 0)
    statement = upsert(connection, speakers).on_conflict_do_update(
        index_elements=["speaker_id"], set_={"last_used_at": moment}
    )
    row = connection.execute(statement.returning(speakers), vars(new)).mappings().one()
    speaker = SpeakerRow(**row)
    return speaker, speaker.subject == new.subject


def change(connection: Connection, speaker_id: str, **values: Any) -> None:
    connection.execute(_CHANGE, {"whose": speaker_id, **values})


def page(
    connection: Connection, prefix: str | None, limit: int, cursor: str | None
) -> tuple[list[SpeakerRow], str | None]:
    query, key = select(speakers), speakers.c.speaker_id
    if prefix:  # not LIKE, which ignores case on SQLite
        query = query.where(func.substr(key, 1, len(prefix)) == prefix)
    rows, cursor = fetch_page(connection, query, key, limit=limit, cursor=cursor, descending=False)
    return [SpeakerRow(**row) for row in rows], cursor


def unused_since(connection: Connection, moment: datetime) -> Sequence[str]:
    unused = select(speakers.c.speaker_id).where(speakers.c.last_used_at < moment)
    return connection.scalars(unused).all()


def erase(connection: Connection, speaker_id: str) -> None:
    """Audio, voiceprints and fingerprints go with the row."""
    connection.execute(delete(speakers).where(speakers.c.speaker_id == speaker_id))
    history.unlink(connection, speaker_id)


def phrase_digest(subject: str, phrase_id: str) -> str:
    return hashlib.sha256(f"{subject}{phrase_id}".encode()).hexdigest()


def note_erasure(connection: Connection, subject: str, phrase_id: str | None = None) -> None:
    """So that a restore leaves them out. The note does not say who they were."""
    digest = phrase_id and phrase_digest(subject, phrase_id)
    connection.execute(insert(erasures).values(id=new_id(), subject=subject, phrase_digest=digest))
