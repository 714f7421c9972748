"""A speaker's row. Whatever changes a speaker's data locks it first, so changes take turns."""

import hashlib
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    bindparam,
    delete,
    func,
    insert,
    or_,
    select,
    update,
)

from app.storage import history
from app.storage.database import upsert
from app.storage.enrolments import Enrolment
from app.storage.paging import decode_cursor, fetch_page
from app.storage.schema import made_at, new_id, now
from app.storage.tables import enrolments, erasures, speakers


@dataclass(frozen=True)
class SpeakerRow:
    speaker_id: str
    subject: str
    created_at: datetime
    last_used_at: datetime
    failures: int = 0
    failed_at: datetime | None = None
    last_fingerprint: int = 0
    failed_phrases: list[str] = field(default_factory=list)  # of the newest failures, in order
    suspended_at: datetime | None = None
    suspension_reason: str | None = None


_FIND = select(speakers).where(speakers.c.speaker_id == bindparam("speaker_id"))
_LOCK = _FIND.with_for_update(key_share=True, of=speakers)
_FIND_ENROLLED = (
    _FIND.add_columns(enrolments.c.id, enrolments.c.revision)
    .join(enrolments)
    .where(enrolments.c.phrase_id == bindparam("phrase_id"))
)
_CHANGE = update(speakers).where(speakers.c.speaker_id == bindparam("whose"))
_CHANGING = sorted(set(speakers.c.keys()) - {"speaker_id", "subject", "created_at"})


def find(connection: Connection, speaker_id: str) -> SpeakerRow | None:
    row = connection.execute(_FIND, {"speaker_id": speaker_id}).first()
    return SpeakerRow(*row) if row else None


def lock(connection: Connection, speaker_id: str) -> SpeakerRow | None:
    row = connection.execute(_LOCK, {"speaker_id": speaker_id}).first()
    return SpeakerRow(*row) if row else None


def find_enrolled(
    connection: Connection, speaker_id: str, phrase_id: str
) -> tuple[SpeakerRow, Enrolment] | None:
    claim = {"speaker_id": speaker_id, "phrase_id": phrase_id}
    row = connection.execute(_FIND_ENROLLED, claim).first()
    if row is None:
        return None
    *speaker, enrolment_id, revision = row
    return SpeakerRow(*speaker), Enrolment(enrolment_id, speaker_id, phrase_id, revision)


def lock_or_add(connection: Connection, speaker_id: str) -> tuple[SpeakerRow, bool]:
    """The row, and whether it is new."""
    moment = now()
    new = SpeakerRow(speaker_id, new_id(), moment, moment)
    statement = upsert(connection, speakers).on_conflict_do_update(
        index_elements=["speaker_id"], set_={"last_used_at": moment}
    )
    row = connection.execute(statement.returning(speakers), vars(new)).mappings().one()
    speaker = SpeakerRow(**row)
    return speaker, speaker.subject == new.subject


def change(connection: Connection, speaker_id: str, **values: Any) -> None:
    connection.execute(_CHANGE, {"whose": speaker_id, **values})


def save(connection: Connection, speaker: SpeakerRow) -> None:
    """The row must have been locked since it was read."""
    change(connection, speaker.speaker_id, **{name: getattr(speaker, name) for name in _CHANGING})


def starts_with(prefix: str) -> ColumnElement[bool]:
    """Not LIKE, which ignores case on SQLite."""
    return func.substr(speakers.c.speaker_id, 1, len(prefix)) == prefix


def is_locked(if_failed_after: Mapping[int, datetime]) -> ColumnElement[bool]:
    """Suspended, or with one of these counts of failures or more, the last after its moment."""
    locked_out = (
        (speakers.c.failures >= count) & (speakers.c.failed_at > moment)
        for count, moment in if_failed_after.items()
    )
    return or_(speakers.c.suspended_at.is_not(None), *locked_out)


def page(
    connection: Connection,
    conditions: Sequence[ColumnElement[bool]],
    limit: int,
    cursor: str | None,
    search: str | None = None,
) -> tuple[list[SpeakerRow], str | None]:
    query, key = select(speakers).where(*conditions), speakers.c.speaker_id
    if search:  # in Python, since neither database is sure to know the case of all letters
        later = query.where(key > decode_cursor(cursor)) if cursor else query
        ids = connection.scalars(later.with_only_columns(key).order_by(key)).all()
        wanted = _folded(search)
        found = islice((each for each in ids if wanted in _folded(each)), limit + 1)
        query = query.where(key.in_([*found]))
    rows, cursor = fetch_page(connection, query, key, limit=limit, cursor=cursor, descending=False)
    return [SpeakerRow(**row) for row in rows], cursor


def _folded(text: str) -> str:
    caseless = unicodedata.normalize("NFKC", text).casefold()
    return " ".join(unicodedata.normalize("NFKC", caseless).split())


def unused_since(connection: Connection, moment: datetime) -> Sequence[str]:
    unused = select(speakers.c.speaker_id).where(speakers.c.last_used_at < moment)
    return connection.scalars(unused).all()


def erase(connection: Connection, speaker_id: str) -> None:
    """Audio, voiceprints and fingerprints go with the row."""
    connection.execute(delete(speakers).where(speakers.c.speaker_id == speaker_id))
    history.unlink(connection, speaker_id)


def erased_at(connection: Connection, subject: str) -> datetime | None:
    first = select(func.min(erasures.c.id)).filter_by(subject=subject, phrase_digest=None)
    erasure_id = connection.scalar(first)
    return made_at(erasure_id) if erasure_id else None


def id_digest(speaker_id: str) -> str:
    """Stands for the subject in the erasure of someone who, if anywhere, is only in a backup."""
    return hashlib.sha256(speaker_id.encode()).hexdigest()[:32]


def phrase_digest(subject: str, phrase_id: str) -> str:
    return hashlib.sha256(f"{subject}{phrase_id}".encode()).hexdigest()


def note_erasure(connection: Connection, subject: str, phrase_id: str | None = None) -> None:
    """So that a restore leaves them out. The note does not say who they were."""
    digest = phrase_id and phrase_digest(subject, phrase_id)
    connection.execute(insert(erasures).values(id=new_id(), subject=subject, phrase_digest=digest))
