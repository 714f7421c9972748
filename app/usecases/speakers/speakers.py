"""What is held on a speaker; suspending, unlocking and erasing them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, RowMapping

from app.errors import NotFoundError
from app.runtime.context import Context
from app.runtime.voiceprint_cache import not_enrolled
from app.schemas.paging import Page
from app.schemas.speakers import (
    Consent,
    ConsentRequest,
    Erasure,
    Lock,
    Phrase,
    Speaker,
    SpeakerQuery,
    SpeakerStatus,
)
from app.storage import consents, enrolments, speakers
from app.storage.schema import now
from app.storage.speakers import SpeakerRow
from app.usecases import audit
from app.usecases.callers import Caller
from app.usecases.speakers.lockout import Lockout, unlocked
from app.usecases.voice.claims import Claim


def existing(speaker: SpeakerRow | None) -> SpeakerRow:
    if speaker is None:
        raise NotFoundError("not_enrolled", "No speaker has this id. GET /speakers lists them.")
    return speaker


def lockout_now(context: Context) -> Lockout:
    return Lockout(context.settings.lockout_failures, now())


def describe(context: Context, connection: Connection, rows: Sequence[SpeakerRow]) -> list[Speaker]:
    ids = [speaker.speaker_id for speaker in rows]
    given: dict[str, list[Consent]] = defaultdict(list)
    for row in consents.of_speakers(connection, ids):
        given[row["speaker_id"]].append(Consent.model_validate(row))
    phrases = defaultdict(list)
    for row in enrolments.of_speakers(connection, ids):
        phrases[row["speaker_id"]].append(_phrase(row, given[row["speaker_id"]]))
    lockout = lockout_now(context)
    return [
        Speaker(
            speaker_id=speaker.speaker_id,
            subject=speaker.subject,
            created_at=speaker.created_at,
            last_used_at=speaker.last_used_at,
            lock=lockout.describe(speaker),
            phrases=phrases[speaker.speaker_id],
            consents=given[speaker.speaker_id],
        )
        for speaker in rows
    ]


def _phrase(row: RowMapping, given: Sequence[Consent]) -> Phrase:
    for consent in reversed(given):
        if consent.phrase_id in (None, row["phrase_id"]) and consent.given_at >= row["enrolled_at"]:
            return Phrase(**row, consent=consent.text, consent_at=consent.given_at)
    return Phrase(**row, consent=None, consent_at=None)


def list_speakers(context: Context, query: SpeakerQuery) -> Page[Speaker]:
    conditions = [speakers.starts_with(query.prefix)] if query.prefix else []
    if query.locked is not None:
        is_locked = speakers.is_locked(lockout_now(context).locked_if_failed_after())
        conditions.append(is_locked if query.locked else ~is_locked)
    with context.database.snapshot() as connection:
        rows, cursor = speakers.page(
            connection, conditions, query.limit, query.cursor, query.search
        )
        return Page(items=describe(context, connection, rows), next_cursor=cursor)


def get_speaker(context: Context, speaker_id: str) -> Speaker:
    with context.database.snapshot() as connection:
        return describe(context, connection, [existing(speakers.find(connection, speaker_id))])[0]


def get_status(context: Context, speaker_id: str) -> SpeakerStatus:
    speaker = get_speaker(context, speaker_id)
    return SpeakerStatus(
        speaker_id=speaker_id,
        phrases=[phrase.phrase_id for phrase in speaker.phrases],
        locked_until=speaker.lock.locked_until,
        suspended=speaker.lock.suspended,
    )


def get_phrase(context: Context, claim: Claim) -> Phrase:
    for phrase in get_speaker(context, claim.speaker_id).phrases:
        if phrase.phrase_id == claim.phrase_id:
            return phrase
    raise not_enrolled()


def renew_consent(
    context: Context, caller: Caller, speaker_id: str, request: ConsentRequest
) -> Consent:
    with context.database.write() as connection:
        speaker = existing(speakers.lock(connection, speaker_id))
        if request.phrase_id and not enrolments.find(connection, speaker_id, request.phrase_id):
            raise not_enrolled()
        consent = Consent(text=request.text, phrase_id=request.phrase_id, given_at=now())
        consents.add(connection, speaker_id, **consent.model_dump())
        audit.record_about(connection, caller, "consent", speaker, request.phrase_id)
    return consent


def suspend(context: Context, caller: Caller, speaker_id: str, reason: str) -> Lock:
    with context.database.write() as connection:
        speaker = existing(speakers.lock(connection, speaker_id))
        since = speaker.suspended_at or now()
        speaker = replace(speaker, suspended_at=since, suspension_reason=reason)
        speakers.save(connection, speaker)
        audit.record_about(connection, caller, "suspend", speaker, detail=reason)
    return lockout_now(context).describe(speaker)


def unlock(context: Context, caller: Caller, speaker_id: str, reason: str | None) -> None:
    with context.database.write() as connection:
        speaker = existing(speakers.lock(connection, speaker_id))
        speakers.save(connection, unlocked(speaker))
        audit.record_about(connection, caller, "unlock", speaker, detail=reason)


def erase(context: Context, caller: Caller, speaker_id: str) -> str:
    """Gives their subject, by which the erasure can be proved."""
    with context.database.write() as connection:
        if speaker := speakers.lock(connection, speaker_id):
            erase_locked(connection, caller, speaker)
        else:
            speakers.note_erasure(connection, speakers.id_digest(speaker_id))
    subject = existing(speaker).subject
    context.forget_deleted()
    return subject


def erase_locked(connection: Connection, caller: Caller, speaker: SpeakerRow) -> None:
    speakers.erase(connection, speaker.speaker_id)
    speakers.note_erasure(connection, speaker.subject)
    audit.record(connection, caller, "erase", subject=speaker.subject)


def get_erasure(context: Context, subject: str) -> Erasure:
    with context.database.read() as connection:
        erased_at = speakers.erased_at(connection, subject)
    if erased_at is None:
        raise NotFoundError(
            "unknown_erasure",
            "Nobody with this subject was erased. Give the `Erasure-Receipt` of the erasure.",
        )
    return Erasure(subject=subject, erased_at=erased_at)


def delete_phrase(context: Context, caller: Caller, claim: Claim) -> None:
    """The speaker stays even with no phrase, or their used recordings would pass again."""
    with context.database.write() as connection:
        speaker = speakers.lock(connection, claim.speaker_id)
        enrolment = enrolments.find(connection, claim.speaker_id, claim.phrase_id)
        subject = speaker.subject if speaker else speakers.id_digest(claim.speaker_id)
        speakers.note_erasure(connection, subject, claim.phrase_id)  # a backup may have it
        if speaker and enrolment:
            enrolments.remove(connection, enrolment.id)
            audit.record_about(connection, caller, "delete_phrase", speaker, claim.phrase_id)
    if not (speaker and enrolment):
        raise not_enrolled()
    context.forget_deleted()
