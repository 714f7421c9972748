"""What is held on a speaker; unlocking and erasing them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from app.errors import NotFoundError
from app.runtime.context import Context
from app.runtime.voiceprint_cache import not_enrolled
from app.schemas.fields import Text
from app.schemas.paging import Page, PageQuery
from app.storage import enrolments, speakers
from app.storage.schema import now
from app.storage.speakers import SpeakerRow
from app.usecases import audit
from app.usecases.callers import Caller
from app.usecases.speakers.attempts import Quality
from app.usecases.speakers.lockout import NO_FAILURES, Lock, Lockout
from app.usecases.voice.claims import Claim


class Phrase(BaseModel):
    phrase_id: str = Field(examples=["default"])
    enrolled_at: datetime
    model_version: str = Field(description="In force when the voiceprint was last derived.")
    takes: list[Quality]
    consent: str | None
    consent_at: datetime | None


class Speaker(BaseModel):
    speaker_id: str = Field(examples=["alice"])
    created_at: datetime
    last_used_at: datetime = Field(description="The last enrolment or accepted attempt.")
    lock: Lock
    phrases: list[Phrase]


class SpeakerFilter(PageQuery):
    prefix: Text | None = Field(default=None, description="How the ids begin.")


def existing(speaker: SpeakerRow | None) -> SpeakerRow:
    if speaker is None:
        raise NotFoundError("not_enrolled", "No speaker has this id. GET /speakers lists them.")
    return speaker


def describe(context: Context, connection: Connection, rows: Sequence[SpeakerRow]) -> list[Speaker]:
    phrases = defaultdict(list)
    for row in enrolments.of_speakers(connection, [speaker.speaker_id for speaker in rows]):
        phrases[row["speaker_id"]].append(Phrase.model_validate(row))
    lockout = Lockout(context.settings.lockout_failures, now())
    return [
        Speaker(
            speaker_id=speaker.speaker_id,
            created_at=speaker.created_at,
            last_used_at=speaker.last_used_at,
            lock=lockout.describe(speaker),
            phrases=phrases[speaker.speaker_id],
        )
        for speaker in rows
    ]


def list_speakers(context: Context, query: SpeakerFilter) -> Page[Speaker]:
    with context.database.snapshot() as connection:
        rows, cursor = speakers.page(connection, query.prefix, query.limit, query.cursor)
        return Page(items=describe(context, connection, rows), next_cursor=cursor)


def get_speaker(context: Context, speaker_id: str) -> Speaker:
    with context.database.snapshot() as connection:
        return describe(context, connection, [existing(speakers.find(connection, speaker_id))])[0]


def get_phrase(context: Context, claim: Claim) -> Phrase:
    for phrase in get_speaker(context, claim.speaker_id).phrases:
        if phrase.phrase_id == claim.phrase_id:
            return phrase
    raise not_enrolled()


def unlock(context: Context, caller: Caller, speaker_id: str) -> None:
    with context.database.write() as connection:
        speaker = existing(speakers.lock(connection, speaker_id))
        speakers.change(connection, speaker_id, **NO_FAILURES)
        audit.record(connection, caller, "unlock", subject=speaker.subject, speaker_id=speaker_id)


def erase(context: Context, caller: Caller, speaker_id: str) -> None:
    with context.database.write() as connection:
        erase_locked(connection, caller, existing(speakers.lock(connection, speaker_id)))
    context.forget_deleted()


def erase_locked(connection: Connection, caller: Caller, speaker: SpeakerRow) -> None:
    speakers.erase(connection, speaker.speaker_id)
    speakers.note_erasure(connection, speaker.subject)
    audit.record(connection, caller, "erase", subject=speaker.subject)


def delete_phrase(context: Context, caller: Caller, claim: Claim) -> None:
    """With their last phrase the speaker is erased, or fingerprints would outlive their purpose."""
    with context.database.write() as connection:
        speaker = existing(speakers.lock(connection, claim.speaker_id))
        enrolment = enrolments.find(connection, claim.speaker_id, claim.phrase_id)
        if enrolment is None:
            raise not_enrolled()
        enrolments.remove(connection, enrolment.id)
        speakers.note_erasure(connection, speaker.subject, claim.phrase_id)
        audit.record(connection, caller, "delete_phrase", subject=speaker.subject, **vars(claim))
        if not enrolments.of_speakers(connection, [claim.speaker_id]):
            erase_locked(connection, caller, speaker)
    context.forget_deleted()
