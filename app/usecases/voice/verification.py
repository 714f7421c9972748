"""One login attempt: scored outside any transaction, then settled in one durable commit.

The lockout is checked again in that commit, and a verdict that comes too late is thrown away
unseen. So guesses sent at once get no more answers than guesses sent in turn.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection

from app.errors import ForbiddenError, LockedOutError, UnavailableError
from app.runtime.context import Context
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
from app.usecases.voice import learning
from app.usecases.voice.claims import Claim, Upload, find_enrolled, lock_enrolled
from app.usecases.voice.idempotency import KeyInUseError, Retryable
from app.usecases.voice.learning import NewTake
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
    false_accept_rate: float | None = None
    learn: bool = False


@dataclass(frozen=True)
class _Scored:
    outcome: Outcome
    replay_check: ReplayCheck | None = None
    fingerprint: bytes | None = None  # if the recording is to be remembered
    take: NewTake | None = None  # if it is to be learnt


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
        self._rate = request.false_accept_rate or context.settings.false_accept_rate
        self._retryable = None
        if key := request.idempotency_key:
            fields = (request.claim, request.method, request.reference, self._rate, request.learn)
            self._retryable = Retryable(context, caller, key, fields, [request.upload])

    def answer(self) -> tuple[Verification, bool]:
        # Before scoring: a try that is undone afterwards is uncounted, but its timing could tell.
        if self._retryable and (first := self._retryable.first_reply(Verification)):
            return first, True
        try:
            speaker, enrolment = self._admit()
            return self._settle(enrolment, self._score(speaker, enrolment)), False
        except KeyInUseError, LockedOutError:
            # The first request was settled while this retry was scored.
            if self._retryable and (first := self._retryable.first_reply(Verification)):
                return first, True
            raise

    def _admit(self) -> tuple[SpeakerRow, Enrolment]:
        if self._request.learn:
            self._caller.require("learn", to="send learn=true")
        setting = self._context.settings.false_accept_rate
        if self._rate > (loosest := max(setting, self._caller.max_false_accept_rate or 0)):
            raise ForbiddenError(
                "false_accept_rate_not_permitted",
                f"This key may ask for a `false_accept_rate` of at most {loosest:g}. A looser one "
                "needs a key with a higher `max_false_accept_rate`.",
            )
        speaker, enrolment = find_enrolled(self._context, self._claim)
        lockout_now(self._context).admit(speaker)
        return speaker, enrolment

    def _score(self, speaker: SpeakerRow, enrolment: Enrolment) -> _Scored:
        context, engine, request = self._context, self._engine, self._request
        samples = request.upload.samples()
        probe = engine.analyse(samples)
        voiceprint = context.voiceprints.get(engine, enrolment)
        outcome = engine.verify(probe, voiceprint, request.method, self._rate)
        accepted = outcome.decision == "accept"
        may_learn = request.learn and accepted and learning.is_short_enough(samples)
        learns = may_learn and engine.is_clear_accept(probe, voiceprint)
        # Even where replays may log in, a voiceprint must not fill up with copies of one take.
        if outcome.score is None or not (context.settings.replay_check or learns):
            return _Scored(outcome)
        check = ReplayCheck.of(probe, context.voiceprints.history(engine, enrolment, speaker))
        if check.replayed or not accepted:
            return _Scored(outcome, check)
        take = NewTake.of(samples, probe) if learns else None
        return _Scored(outcome, check, check.fingerprint(), take)

    def _settle(self, scored_against: Enrolment, scored: _Scored) -> Verification:
        context = self._context
        with context.database.write() as connection:
            speaker, enrolment = lock_enrolled(connection, scored_against)
            lockout = lockout_now(context)
            lockout.admit(speaker)
            check = scored.replay_check
            check = check and check.caught_up(connection, context.cipher, speaker)
            known, replayed = (check.known, check.replayed) if check else (None, False)
            # A match with takes that have been dropped since must not bring their voice back.
            take = None if replayed or enrolment != scored_against else scored.take
            attempt = self._attempt(lockout.moment, scored.outcome, replayed, take is not None)
            speaker = _counted(lockout, speaker, self._claim, attempt)
            if known and scored.fingerprint is not None and not replayed:
                known = fingerprints.add_accepted(
                    connection, context.cipher, speaker.speaker_id, known, scored.fingerprint
                )
                speaker = replace(speaker, last_fingerprint=known.last_serial)
            reply = self._record(connection, lockout, speaker, attempt)
            if take:
                learning.add(
                    context, connection, self._caller, speaker, enrolment, take, attempt.attempt_id
                )
        if known:
            context.voiceprints.remember(scored_against, known)
        return reply

    def _record(
        self, connection: Connection, lockout: Lockout, speaker: SpeakerRow, attempt: FullAttempt
    ) -> Verification:
        until = lockout.locked_until(speaker)
        remaining = lockout.remaining(speaker)
        reply = Verification(**dict(attempt), attempts_remaining=remaining, locked_until=until)
        if self._retryable:
            self._retryable.store(connection, speaker.speaker_id, reply)
        speakers.save(connection, speaker)
        attempts.store(connection, attempt)
        if until:
            detail = f"until {until.isoformat(timespec='seconds')}"
            audit.record_about(connection, self._caller, "lock", speaker, attempt.phrase_id, detail)
        return reply

    def _attempt(
        self, moment: datetime, outcome: Outcome, replayed: bool, learned: bool
    ) -> FullAttempt:
        replayed = replayed and self._context.settings.replay_check
        return FullAttempt(
            attempt_id=new_id(moment),
            created_at=moment,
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
            learned=learned,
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
