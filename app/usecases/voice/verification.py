"""One login attempt: scored outside any transaction, then settled in one durable commit.

The lockout is checked again in that commit, and a verdict that comes too late is thrown away
unseen. So guesses sent at once get no more answers than guesses sent in turn.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

from app.errors import LockedOutError, UnavailableError
from app.runtime.context import Context
from app.runtime.voiceprint_cache import not_enrolled
from app.schemas.attempts import FullAttempt, Quality, Verification
from app.storage import fingerprints, speakers
from app.storage.enrolments import Enrolment
from app.storage.schema import new_id
from app.storage.speakers import SpeakerRow
from app.usecases import audit
from app.usecases.callers import Caller
from app.usecases.speakers import attempts, refusals
from app.usecases.speakers.lockout import Lockout
from app.usecases.speakers.speakers import lockout_now
from app.usecases.voice.claims import Claim, Upload, lock_enrolled
from app.usecases.voice.idempotency import KeyInUseError, Retryable
from app.usecases.voice.replay_check import ReplayCheck
from core.errors import SaysoError
from core.verification.engine import Outcome
from core.verification.methods import Method


@dataclass(frozen=True)
class VerifyRequest:
    claim: Claim
    upload: Upload
    method: Method
    reference: str | None = None
    idempotency_key: str | None = None


@dataclass(frozen=True)
class _Scored:
    outcome: Outcome
    replay_check: ReplayCheck | None  # None if it is off, or there is no speech to check
    fingerprint: bytes  # empty unless it is to be remembered


def verify(context: Context, caller: Caller, request: VerifyRequest) -> tuple[Verification, bool]:
    """The reply, and whether it is an earlier one repeated for its Idempotency-Key."""
    try:
        return _Login(context, caller, request).answer()
    except UnavailableError:
        raise
    except SaysoError as error:
        with suppress(UnavailableError):  # the refusal matters more than its record
            refusals.record(context, caller, request.claim, request.reference, error.code)
        raise


class _Login:
    def __init__(self, context: Context, caller: Caller, request: VerifyRequest) -> None:
        self._context = context
        self._caller = caller
        self._request = request
        self._claim = request.claim
        self._engine = context.engines.knowing(request.method.noise)
        self._rate = context.settings.false_accept_rate
        self._retryable = None
        if key := request.idempotency_key:
            fields = (request.claim, request.method, request.reference)
            self._retryable = Retryable(context, caller, key, fields, [request.upload])

    def answer(self) -> tuple[Verification, bool]:
        try:
            speaker, enrolment = self._admit()
            return self._settle(enrolment, self._score(speaker, enrolment)), False
        except KeyInUseError, LockedOutError:
            # Retries are rare, so no login pays to look for an earlier one until it runs into it.
            if self._retryable and (first := self._retryable.first_reply(Verification)):
                return first, True
            raise

    def _admit(self) -> tuple[SpeakerRow, Enrolment]:
        with self._context.database.read() as connection:
            found = speakers.find_enrolled(connection, **vars(self._claim))
        if found is None:
            raise not_enrolled()
        lockout_now(self._context).admit(found[0])
        return found

    def _score(self, speaker: SpeakerRow, enrolment: Enrolment) -> _Scored:
        context, engine = self._context, self._engine
        probe = self._request.upload.analysed_by(engine)
        voiceprint = context.voiceprints.get(engine, enrolment)
        outcome = engine.verify(probe, voiceprint, self._request.method)
        if outcome.score is None or not context.settings.replay_check:
            return _Scored(outcome, None, b"")
        check = ReplayCheck.of(probe, context.voiceprints.history(engine, enrolment, speaker))
        is_kept = outcome.decision == "accept" and not check.replayed
        return _Scored(outcome, check, check.fingerprint() if is_kept else b"")

    def _settle(self, scored_against: Enrolment, scored: _Scored) -> Verification:
        context = self._context
        with context.database.write() as connection:
            speaker, enrolment = lock_enrolled(connection, scored_against)
            lockout = lockout_now(context)
            lockout.admit(speaker)
            check = scored.replay_check
            check = check and check.caught_up(connection, context.cipher, speaker)
            known = check and check.known
            attempt = self._attempt(lockout, scored.outcome, bool(check and check.replayed))
            speaker = _counted(lockout, speaker, self._claim, attempt)
            reply = Verification(
                **dict(attempt),
                attempts_remaining=lockout.remaining(speaker),
                locked_until=lockout.locked_until(speaker),
            )
            if self._retryable:
                self._retryable.store(connection, speaker.speaker_id, reply)
            if known and attempt.decision == "accept" and scored.fingerprint:
                known = fingerprints.add_accepted(
                    connection, context.cipher, speaker.speaker_id, known, scored.fingerprint
                )
                speaker = replace(speaker, last_fingerprint=known.last_serial)
            speakers.save(connection, speaker)
            attempts.store(connection, attempt)
            if until := reply.locked_until:
                detail = f"until {until.isoformat(timespec='seconds')}"
                phrase_id = enrolment.phrase_id
                audit.record_about(connection, self._caller, "lock", speaker, phrase_id, detail)
        if known:
            context.voiceprints.remember(enrolment, known)
        return reply

    def _attempt(self, lockout: Lockout, outcome: Outcome, replayed: bool) -> FullAttempt:
        return FullAttempt(
            attempt_id=new_id(lockout.moment),
            created_at=lockout.moment,
            **vars(self._claim),
            reference=self._request.reference,
            decision="reject" if replayed else outcome.decision,
            reason="replay" if replayed else outcome.reason,
            score=outcome.score,
            threshold=outcome.threshold,
            false_accept_rate=self._rate,
            **vars(self._request.method),
            model_version=self._engine.model_version,
            scores=outcome.scores,
            quality=Quality.of(outcome.quality),
            learned=False,
            key_id=self._caller.id,
            label=None,
            evidence=outcome.evidence.model_dump(mode="json"),
        )


def _counted(
    lockout: Lockout, speaker: SpeakerRow, claim: Claim, attempt: FullAttempt
) -> SpeakerRow:
    if attempt.decision == "accept":
        return lockout.after_accept(speaker, claim.phrase_id)
    if attempt.reason == "too_little_speech":
        return speaker
    return lockout.after_failure(speaker, claim.phrase_id)
