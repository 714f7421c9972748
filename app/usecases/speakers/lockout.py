"""How many tries a speaker has left. No storage: the caller holds the speaker's row."""

import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from app.errors import ForbiddenError, LockedOutError
from app.schemas.speakers import Lock
from app.storage.speakers import SpeakerRow

FIRST_LOCK = timedelta(seconds=30)
LONGEST_LOCK = timedelta(minutes=15)
DOUBLINGS = math.ceil(math.log2(LONGEST_LOCK / FIRST_LOCK))
FORGIVE_ONE_AFTER = timedelta(hours=1)


@dataclass(frozen=True)
class Lockout:
    limit: int  # 0 turns it off
    moment: datetime

    def failures(self, speaker: SpeakerRow) -> int:
        if speaker.failed_at is None:
            return 0
        forgiven = max((self.moment - speaker.failed_at) // FORGIVE_ONE_AFTER, 0)
        return max(speaker.failures - forgiven, 0)

    def locked_until(self, speaker: SpeakerRow) -> datetime | None:
        if not self.limit or speaker.failures < self.limit or speaker.failed_at is None:
            return None
        until = speaker.failed_at + self._duration(speaker.failures)
        return until if until > self.moment else None

    def locked_if_failed_after(self) -> dict[int, datetime]:
        """For a query: with that many failures or more, and the last after then, one is locked."""
        counts = range(self.limit, self.limit + DOUBLINGS + 1) if self.limit else ()
        return {count: self.moment - self._duration(count) for count in counts}

    def _duration(self, failures: int) -> timedelta:
        return min(FIRST_LOCK * (1 << min(failures - self.limit, DOUBLINGS)), LONGEST_LOCK)

    def remaining(self, speaker: SpeakerRow) -> int | None:
        """A lock that has run out gives one try, not a new set."""
        if not self.limit:
            return None
        if speaker.suspended_at or self.locked_until(speaker):
            return 0
        return max(self.limit - self.failures(speaker), 1)

    def describe(self, speaker: SpeakerRow) -> Lock:
        until = self.locked_until(speaker)
        return Lock(
            locked=bool(until or speaker.suspended_at),
            failures=self.failures(speaker),
            attempts_remaining=self.remaining(speaker),
            locked_until=until,
            suspended=speaker.suspended_at is not None,
            suspended_at=speaker.suspended_at,
            suspension_reason=speaker.suspension_reason,
        )

    def admit(self, speaker: SpeakerRow) -> None:
        """Raises unless the speaker may try now."""
        refuse_if_suspended(speaker)
        if until := self.locked_until(speaker):
            seconds = math.ceil((until - self.moment).total_seconds())
            detail = f"Too many failures. Wait {seconds} s, or DELETE /speakers/ID/lock."
            raise LockedOutError("locked_out", detail, seconds)

    def after_failure(self, speaker: SpeakerRow, phrase_id: str) -> SpeakerRow:
        if not self.limit:
            return speaker
        failures = min(self.failures(speaker) + 1, self.limit + DOUBLINGS)
        phrases = [*speaker.failed_phrases, phrase_id][-failures:]
        return replace(speaker, failures=failures, failed_phrases=phrases, failed_at=self.moment)

    def after_accept(self, speaker: SpeakerRow, phrase_id: str) -> SpeakerRow:
        """Failures at other phrases stay: a login must not wipe an impostor's tries at paying."""
        others = [phrase for phrase in speaker.failed_phrases if phrase != phrase_id]
        return replace(
            speaker,
            failures=len(others),
            failed_phrases=others,
            failed_at=speaker.failed_at if others else None,
            last_used_at=self.moment,
        )


def refuse_if_suspended(speaker: SpeakerRow) -> None:
    if speaker.suspended_at:
        detail = "This speaker is suspended, until DELETE /speakers/ID/lock."
        raise ForbiddenError("suspended", detail)


def unlocked(speaker: SpeakerRow) -> SpeakerRow:
    cleared = replace(speaker, failures=0, failed_phrases=[], failed_at=None)
    return replace(cleared, suspended_at=None, suspension_reason=None)
