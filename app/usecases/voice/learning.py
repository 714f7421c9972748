"""Voiceprints that learn: takes added after enrolment, and dropping them again."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Self

from sqlalchemy import Connection

from app.errors import FaultyTakesError, NotFoundError, UnavailableError
from app.runtime.context import Context
from app.runtime.voiceprint_cache import not_enrolled
from app.schemas.attempts import Quality
from app.schemas.speakers import AddedTakes
from app.storage import added_takes, enrolments, fingerprints, history, speakers
from app.storage.added_takes import AddedTakeRow
from app.storage.enrolments import Enrolment
from app.storage.schema import now
from app.storage.speakers import SpeakerRow
from app.usecases import audit
from app.usecases.callers import Caller
from app.usecases.speakers.lockout import refuse_if_suspended
from app.usecases.voice.claims import Claim, Upload, find_enrolled, lock_enrolled
from app.usecases.voice.idempotency import Retryable
from app.usecases.voice.replay_check import ReplayCheck
from core.audio.decoding import encode_flac
from core.errors import SaysoError
from core.features.recording import Recording
from core.units import SAMPLE_RATE, Samples, Seconds
from core.verification.take_checks import TakeFault

# Past either limit the oldest added takes give way. All takes are in memory at once to derive.
MAX_ADDED_TAKES = 7
MAX_ADDED_SECONDS: Seconds = 60
MAX_TAKE_SECONDS: Seconds = 30


@dataclass(frozen=True)
class NewTake:
    flac: bytes
    seconds: Seconds
    quality: Quality

    @classmethod
    def of(cls, samples: Samples, recording: Recording) -> Self:
        return cls(encode_flac(samples), len(samples) / SAMPLE_RATE, Quality.of(recording.quality))


@dataclass(frozen=True)
class TakeRequest:
    claim: Claim
    upload: Upload
    attempt_id: str | None = None
    idempotency_key: str | None = None


def is_short_enough(samples: Samples) -> bool:
    return len(samples) <= MAX_TAKE_SECONDS * SAMPLE_RATE


def add_vouched_take(
    context: Context, caller: Caller, request: TakeRequest
) -> tuple[AddedTakes, bool]:
    """The reply, and whether it is an earlier one repeated for its Idempotency-Key."""
    retryable = None
    if key := request.idempotency_key:
        fields = (request.claim, request.attempt_id)
        retryable = Retryable(context, caller, key, fields, [request.upload])
    try:
        return _add_vouched_take(context, caller, request, retryable), False
    except FaultyTakesError:  # a retry is a replay of the first request
        if retryable and (first := retryable.first_reply(AddedTakes)):
            return first, True
        raise


def _add_vouched_take(
    context: Context, caller: Caller, request: TakeRequest, retryable: Retryable | None
) -> AddedTakes:
    engine = context.engines.current
    speaker, enrolment = find_enrolled(context, request.claim)
    refuse_if_suspended(speaker)
    voiceprint = context.voiceprints.get(engine, enrolment)
    try:
        samples = request.upload.samples()
        if not is_short_enough(samples):
            detail = f"An added take lasts at most {MAX_TAKE_SECONDS} s. Send only the passphrase."
            raise SaysoError("audio_too_long", detail)
        recording = engine.analyse(samples)
        engine.check_added_take(recording, voiceprint)
    except SaysoError as error:
        if type(error) is not SaysoError:  # of the database, and no fault of the take
            raise
        raise FaultyTakesError([TakeFault(1, error.code, error.detail)]) from error
    check = ReplayCheck.of(recording, context.voiceprints.history(engine, enrolment, speaker))
    take, fingerprint = NewTake.of(samples, recording), check.fingerprint()

    with context.database.write() as connection:
        speaker, enrolment = lock_enrolled(connection, enrolment)
        refuse_if_suspended(speaker)
        check = check.caught_up(connection, context.cipher, speaker)
        if check.replayed:
            detail = "Sayso has heard this recording before. Ask for the passphrase anew."
            raise FaultyTakesError([TakeFault(1, "replay", detail)])
        if request.attempt_id:
            _check_attempt(connection, request.claim, request.attempt_id)
        known = fingerprints.add_accepted(
            connection, context.cipher, speaker.speaker_id, check.known, fingerprint
        )
        speaker = replace(speaker, last_fingerprint=known.last_serial)
        speakers.save(connection, speaker)
        enrolment = add(context, connection, caller, speaker, enrolment, take, request.attempt_id)
        held = [vars(row) for row in added_takes.of(connection, enrolment)]
        reply = AddedTakes.model_validate({**vars(request.claim), "added_takes": held})
        if retryable:
            retryable.store(connection, speaker.speaker_id, reply)
    with suppress(UnavailableError, NotFoundError):  # the take is stored: the rest can wait
        context.voiceprints.get(engine, enrolment)
    return reply


def _check_attempt(connection: Connection, claim: Claim, attempt_id: str) -> None:
    attempt = history.find_attempt(connection, attempt_id)
    if attempt is None or Claim(attempt["speaker_id"], attempt["phrase_id"]) != claim:
        raise NotFoundError("unknown_attempt", "No attempt at this phrase has this `attempt_id`.")
    if attempt["label"] == "impostor":
        raise SaysoError("invalid_request", "`attempt_id`: that attempt is labelled `impostor`.")


def add(
    context: Context,
    connection: Connection,
    caller: Caller,
    speaker: SpeakerRow,
    enrolment: Enrolment,
    take: NewTake,
    attempt_id: str | None,
) -> Enrolment:
    """The speaker must be locked, and their last fingerprint that of this take.

    Gives the new revision. Its voiceprint is derived in the background, or when first needed.
    """
    new = AddedTakeRow(
        position=added_takes.next_position(enrolment),
        added_at=now().isoformat(),
        attempt_id=attempt_id,
        seconds=take.seconds,
        fingerprint=speaker.last_fingerprint,
        quality=take.quality.model_dump(),
    )
    held = [*added_takes.of(connection, enrolment), new]
    kept = held[len(held) - count_kept([each.seconds for each in held]) :]
    enrolment = added_takes.revise(connection, enrolment, held, kept)
    added_takes.store(connection, context.cipher, enrolment, new, take.flac)
    audit.record_about(connection, caller, "add_take", speaker, enrolment.phrase_id, attempt_id)
    return enrolment


def count_kept(seconds: Sequence[Seconds]) -> int:
    """Of added takes of these lengths, oldest first: how many of the newest stay."""
    newest = seconds[::-1][:MAX_ADDED_TAKES]
    return sum(total <= MAX_ADDED_SECONDS for total in accumulate(newest))


def drop_added_takes(context: Context, caller: Caller, claim: Claim) -> None:
    with context.database.write() as connection:
        speaker = speakers.lock(connection, claim.speaker_id)
        enrolment = enrolments.find(connection, claim.speaker_id, claim.phrase_id)
        if speaker is None or enrolment is None:
            raise not_enrolled()
        if held := added_takes.of(connection, enrolment):
            added_takes.revise(connection, enrolment, held, [])
        audit.record_about(connection, caller, "drop_takes", speaker, claim.phrase_id)
    context.forget_deleted()


def drop_learnt_from(connection: Connection, caller: Caller, claim: Claim, attempt_id: str) -> bool:
    """Locks the speaker. False if no take came from that attempt."""
    speaker = speakers.lock(connection, claim.speaker_id)
    enrolment = enrolments.find(connection, claim.speaker_id, claim.phrase_id)
    if speaker is None or enrolment is None:
        return False
    held = added_takes.of(connection, enrolment)
    kept = [take for take in held if take.attempt_id != attempt_id]
    if kept == held:
        return False
    added_takes.revise(connection, enrolment, held, kept)
    audit.record_about(connection, caller, "drop_takes", speaker, claim.phrase_id, attempt_id)
    return True
