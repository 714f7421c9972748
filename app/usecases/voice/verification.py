"""One login attempt: reserve a try, score outside any transaction, then settle."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field
from sqlalchemy import Connection

from app.errors import ConflictError, UnavailableError
from app.runtime.context import Context
from app.runtime.voiceprint_cache import not_enrolled
from app.storage import enrolments, fingerprints, history, speakers
from app.storage.enrolments import Enrolment
from app.storage.fingerprints import EMPTY_HISTORY, ReplayHistory
from app.storage.schema import made_at, new_id, now
from app.storage.speakers import SpeakerRow
from app.usecases.callers import Caller
from app.usecases.speakers.attempts import Quality, Verdict
from app.usecases.speakers.lockout import NO_FAILURES, Lockout
from app.usecases.voice.claims import Claim, Upload
from app.usecases.voice.idempotency import Retryable
from core.features.recording import Recording
from core.verification.engine import Outcome
from core.verification.methods import Method
from core.verification.replay import fingerprint, is_replay


class Verification(Verdict):
    attempts_remaining: int | None = Field(
        description="Failures left before a lockout; null if lockout is off.", examples=[5]
    )


@dataclass(frozen=True)
class VerifyRequest:
    claim: Claim
    upload: Upload
    method: Method
    reference: str | None = None
    idempotency_key: str | None = None


@dataclass(frozen=True)
class _Reservation:
    attempt_id: str
    enrolment: Enrolment
    last_fingerprint: int


@dataclass(frozen=True)
class _Scored:
    probe: Recording
    outcome: Outcome
    heard: ReplayHistory  # what the replay check has seen
    replayed: bool
    fingerprint: bytes  # empty unless it is to be remembered


def verify(context: Context, caller: Caller, request: VerifyRequest) -> tuple[Verification, bool]:
    """The reply, and whether it is an earlier one repeated for its Idempotency-Key."""
    login = _Login(context, caller, request)
    reservation = login.reserve()
    if isinstance(reservation, Verification):
        return reservation, True
    try:
        return login.settle(reservation, login.score(reservation))
    except Exception:
        with suppress(UnavailableError):  # then the reservation lapses by itself
            login.release(reservation)
        raise


class _Login:
    def __init__(self, context: Context, caller: Caller, request: VerifyRequest) -> None:
        self._context = context
        self._settings = context.settings
        self._request = request
        self._speaker_id = request.claim.speaker_id
        self._engine = context.engines.knowing(request.method.noise)
        self._retryable = None
        if key := request.idempotency_key:
            fields = (request.claim, request.method, request.reference)
            self._retryable = Retryable(context, caller, key, fields, [request.upload])

    def reserve(self) -> _Reservation | Verification:
        claim, attempt_id = self._request.claim, new_id()
        with self._context.database.write(flush=False) as connection:
            found = speakers.lock_enrolled(connection, claim.speaker_id, claim.phrase_id)
            if found is None:
                raise not_enrolled()
            speaker, enrolment_id = found
            if self._retryable:
                first = self._retryable.begin(connection, claim.speaker_id, attempt_id)
                if first.reply:
                    return Verification.model_validate_json(first.reply)
                # A retry shares the try of the request before it, which may never finish.
                attempt_id = first.attempt_id or attempt_id
            reservations = self._lockout().reserve(speaker, attempt_id)
            speakers.change(connection, claim.speaker_id, reservations=reservations)
        enrolment = Enrolment(enrolment_id, claim.speaker_id, claim.phrase_id)
        return _Reservation(attempt_id, enrolment, speaker.last_fingerprint)

    def score(self, reservation: _Reservation) -> _Scored:
        engine, voiceprints = self._engine, self._context.voiceprints
        probe = self._request.upload.analysed_by(engine)
        voiceprint = voiceprints.get(engine, reservation.enrolment)
        outcome = engine.verify(probe, voiceprint, self._request.method)
        if not self._checks_replay(outcome):
            return _Scored(probe, outcome, EMPTY_HISTORY, False, b"")
        heard = voiceprints.heard(engine, reservation.enrolment, reservation.last_fingerprint)
        replayed = is_replay(probe, heard.fingerprints)
        accepted = outcome.decision == "accept" and not replayed
        return _Scored(probe, outcome, heard, replayed, fingerprint(probe) if accepted else b"")

    def settle(self, reservation: _Reservation, scored: _Scored) -> tuple[Verification, bool]:
        context = self._context
        with context.database.write(flush=self._settings.flush_attempts) as connection:
            speaker = self._lock_if_still_enrolled(connection, reservation.enrolment)
            if reservation.attempt_id not in speaker.reservations:
                return self._reply_of_twin(connection), True
            scored = self._checked_against_newer(connection, speaker, scored)
            heard = scored.heard
            verdict = self._verdict(reservation, scored)
            changes = self._changes(speaker, verdict)
            if verdict["decision"] == "accept" and scored.fingerprint:
                heard = fingerprints.add_accepted(
                    connection, context.cipher, self._speaker_id, heard, scored.fingerprint
                )
                changes["last_fingerprint"] = heard.last_serial
            speakers.change(connection, self._speaker_id, **changes)
            history.add_attempt(connection, self._attempt_row(verdict, scored.outcome))
            remaining = self._lockout().remaining(replace(speaker, **changes))
            reply = Verification(**verdict, attempts_remaining=remaining)
            if self._retryable:
                self._retryable.finish(connection, reply)
        if heard is not EMPTY_HISTORY:
            context.voiceprints.remember(self._engine, reservation.enrolment, heard)
        return reply, False

    def release(self, reservation: _Reservation) -> None:
        """Gives the try back: an error says nothing about the voice."""
        with self._context.database.write(flush=False) as connection:
            if speaker := speakers.lock(connection, self._speaker_id):
                others = _without(speaker, reservation.attempt_id)
                speakers.change(connection, self._speaker_id, reservations=others)
            if self._retryable:
                self._retryable.abandon(connection)

    def _lockout(self) -> Lockout:
        return Lockout(self._settings.lockout_failures, now())

    def _checks_replay(self, outcome: Outcome) -> bool:
        return self._settings.replay_check and outcome.score is not None

    def _lock_if_still_enrolled(self, connection: Connection, enrolment: Enrolment) -> SpeakerRow:
        speaker = speakers.lock(connection, enrolment.speaker_id)
        current = enrolments.find(connection, enrolment.speaker_id, enrolment.phrase_id)
        if speaker is None or current is None:
            raise not_enrolled()
        if current != enrolment:
            detail = "The enrolment was replaced during this attempt. Send it again."
            raise ConflictError("enrolment_changed", detail)
        return speaker

    def _reply_of_twin(self, connection: Connection) -> Verification:
        """The reservation is gone: a retry of this request has settled it, or it has lapsed."""
        first = self._retryable.earlier(connection) if self._retryable else None
        if first is None or first.reply is None:
            raise UnavailableError("attempt_lapsed", "Scoring took too long. Send it again.")
        return Verification.model_validate_json(first.reply)

    def _checked_against_newer(
        self, connection: Connection, speaker: SpeakerRow, scored: _Scored
    ) -> _Scored:
        """Another copy of the recording may have been accepted while this one was scored."""
        is_current = scored.heard.last_serial >= speaker.last_fingerprint
        if is_current or not self._checks_replay(scored.outcome):
            return scored
        heard = fingerprints.catch_up(
            connection,
            self._context.cipher,
            self._speaker_id,
            scored.heard,
            speaker.last_fingerprint,
        )
        newer = list(set(heard.fingerprints) - set(scored.heard.fingerprints))
        replayed = scored.replayed or is_replay(scored.probe, newer)
        return replace(scored, heard=heard, replayed=replayed)

    def _verdict(self, reservation: _Reservation, scored: _Scored) -> dict[str, Any]:
        outcome = scored.outcome
        return {
            "attempt_id": reservation.attempt_id,
            "decision": "reject" if scored.replayed else outcome.decision,
            "reason": "replay" if scored.replayed else outcome.reason,
            "score": outcome.score,
            "threshold": outcome.threshold,
            "scores": outcome.scores,
            "quality": Quality.of(outcome.quality),
            "model_version": self._engine.model_version,
            **vars(self._request.method),
        }

    def _changes(self, speaker: SpeakerRow, verdict: dict[str, Any]) -> dict[str, Any]:
        changes: dict[str, Any] = {"reservations": _without(speaker, verdict["attempt_id"])}
        if verdict["decision"] == "accept":
            return changes | NO_FAILURES | {"last_used_at": now()}
        if verdict["reason"] == "too_little_speech":
            return changes
        return changes | self._lockout().after_failure(speaker)

    def _attempt_row(self, verdict: dict[str, Any], outcome: Outcome) -> dict[str, Any]:
        row = {**verdict, **vars(self._request.claim), **vars(verdict["quality"])}
        del row["quality"]
        row["id"] = row.pop("attempt_id")
        return row | {
            "created_at": made_at(row["id"]),
            "reference": self._request.reference,
            "evidence": outcome.evidence,
        }


def _without(speaker: SpeakerRow, attempt_id: str) -> dict[str, float]:
    return {other: lapses for other, lapses in speaker.reservations.items() if other != attempt_id}
