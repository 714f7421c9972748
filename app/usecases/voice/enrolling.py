"""Enrolment: check the takes, derive the voiceprint, and store it all in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from app.errors import ConflictError, FaultyTakesError, ForbiddenError
from app.runtime.context import Context
from app.schemas.attempts import Quality
from app.schemas.speakers import CheckedTakes, Enrolled
from app.storage import consents, enrolments, fingerprints, speakers
from app.storage.enrolments import Enrolment
from app.storage.schema import new_id, now
from app.usecases import audit
from app.usecases.callers import Caller
from app.usecases.voice.claims import Claim, Upload
from app.usecases.voice.idempotency import KeyInUseError, Retryable
from core.audio.decoding import encode_flac
from core.errors import SaysoError
from core.features.recording import Recording
from core.units import SAMPLE_RATE, Arrays, Samples
from core.verification.engine import Engine
from core.verification.replay import fingerprint
from core.verification.take_checks import TakeFault

MAX_TOTAL_SECONDS = 120  # of all takes together: they and their noisy copies are in memory at once


@dataclass(frozen=True)
class EnrolRequest:
    claim: Claim
    takes: Sequence[Upload]
    replace: bool = False
    consent: str | None = None
    idempotency_key: str | None = None


@dataclass(frozen=True)
class _Derived:
    model_version: str
    audio: list[bytes]
    qualities: list[Quality]
    fingerprints: list[bytes]
    parts: dict[str, Arrays]


def check(context: Context, uploads: Sequence[Upload]) -> CheckedTakes:
    """Raises as an enrolment of these takes would, however few they are."""
    _, takes = _checked(context.engines.current, uploads)
    return CheckedTakes(takes=[Quality.of(take.quality) for take in takes])


def enrol(context: Context, caller: Caller, request: EnrolRequest) -> tuple[Enrolled, bool]:
    """The reply, and whether it is an earlier one repeated for its Idempotency-Key."""
    if len(request.takes) < (needed := context.settings.min_takes):
        detail = f"`files`: send at least {needed} separate takes, and not {len(request.takes)}."
        raise SaysoError("invalid_request", detail)
    retryable = None
    if key := request.idempotency_key:
        fields = (request.claim, request.replace, request.consent)
        retryable = Retryable(context, caller, key, fields, request.takes)
    try:
        return _enrol(context, caller, request, retryable), False
    except ConflictError, ForbiddenError, KeyInUseError:  # what a retry runs into
        if retryable and (first := retryable.first_reply(Enrolled)):
            return first, True
        raise


def _enrol(
    context: Context, caller: Caller, request: EnrolRequest, retryable: Retryable | None
) -> Enrolled:
    speaker_id, phrase_id = request.claim.speaker_id, request.claim.phrase_id
    with context.database.snapshot() as connection:  # to refuse before the work
        is_new = speakers.find(connection, speaker_id) is None
        _permitted(connection, caller, request, is_new=is_new)

    derived = _derive(context.engines.current, request.takes)

    with context.database.write() as connection:
        speaker, is_new = speakers.lock_or_add(connection, speaker_id)
        old = _permitted(connection, caller, request, is_new=is_new)
        if old:
            enrolments.remove(connection, old.id)
        reply = _store(context, connection, request, derived, replaced=old is not None)
        serial = fingerprints.add_enrolled(
            connection, context.cipher, speaker_id, speaker.last_fingerprint, derived.fingerprints
        )
        speakers.save(connection, replace(speaker, last_fingerprint=serial))
        audit.record_about(connection, caller, "replace" if old else "enroll", speaker, phrase_id)
        if retryable:
            retryable.store(connection, speaker_id, reply)
    return reply


def _permitted(
    connection: Connection, caller: Caller, request: EnrolRequest, *, is_new: bool
) -> Enrolment | None:
    """Raises unless the caller may enrol this. Gives the enrolment that it would replace."""
    speaker_id = request.claim.speaker_id
    if is_new:
        caller.require("enroll", to="enrol a new speaker")
        return None
    if not enrolments.of_speakers(connection, [speaker_id]):
        caller.require("enroll", "manage", to="enrol a speaker whose phrases were deleted")
        return None
    old = enrolments.find(connection, speaker_id, request.claim.phrase_id)
    if old and not request.replace:
        raise ConflictError(
            "already_enrolled",
            "This speaker has an enrolment for this phrase. Send replace=true to replace it.",
        )
    # Whoever can add a phrase to a speaker can log in as them.
    caller.require("manage", to="replace or add a phrase of a speaker who exists")
    return old


def _checked(engine: Engine, uploads: Sequence[Upload]) -> tuple[list[Samples], list[Recording]]:
    faults, readable = [], {}
    for number, upload in enumerate(uploads, 1):
        try:
            readable[number] = upload.samples()
        except SaysoError as error:
            faults.append(TakeFault(number, error.code, error.detail))
    numbers, samples = list(readable), list(readable.values())
    if (seconds := sum(map(len, samples)) / SAMPLE_RATE) > MAX_TOTAL_SECONDS:
        raise SaysoError(
            "audio_too_long",
            f"The takes last {seconds:.0f} s together, and the limit is {MAX_TOTAL_SECONDS} s. "
            "Send only the passphrase in each.",
        )
    takes = [engine.analyse(each) for each in samples]
    found = engine.take_faults(takes, [uploads[number - 1].name for number in numbers])
    faults += [replace(fault, take=numbers[fault.take - 1]) for fault in found]
    if faults:
        raise FaultyTakesError(sorted(faults, key=lambda fault: fault.take))
    return samples, takes


def _derive(engine: Engine, uploads: Sequence[Upload]) -> _Derived:
    samples, takes = _checked(engine, uploads)
    return _Derived(
        model_version=engine.model_version,
        audio=[encode_flac(each) for each in samples],
        qualities=[Quality.of(take.quality) for take in takes],
        fingerprints=[fingerprint(take) for take in takes],
        parts=engine.voiceprint(lambda: takes).prepare(),
    )


def _store(
    context: Context,
    connection: Connection,
    request: EnrolRequest,
    derived: _Derived,
    *,
    replaced: bool,
) -> Enrolled:
    claim, moment = request.claim, now()
    enrolment = Enrolment(new_id(moment), claim.speaker_id, claim.phrase_id)
    reply = Enrolled(
        **vars(claim),
        enrolled_at=moment,
        model_version=derived.model_version,
        takes=derived.qualities,
        added_takes=[],
        consent=request.consent,
        consent_at=moment if request.consent else None,
        replaced=replaced,
    )
    details = reply.model_dump(include={"enrolled_at", "model_version", "takes"})
    enrolments.add(connection, context.cipher, enrolment, details, derived.audio)
    enrolments.save_parts(connection, context.cipher, enrolment, derived.parts)
    if request.consent:
        consents.add(connection, **vars(claim), text=request.consent, given_at=moment)
    return reply
