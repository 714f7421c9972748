"""How many tries a speaker has left. No storage: the caller holds the speaker's row."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from pydantic import BaseModel, Field

from app.errors import LockedOutError
from app.storage.speakers import SpeakerRow

FIRST_LOCK = timedelta(seconds=30)
LONGEST_LOCK = timedelta(minutes=15)
DOUBLINGS = math.ceil(math.log2(LONGEST_LOCK / FIRST_LOCK))
FORGIVE_ONE_AFTER = timedelta(hours=1)
RESERVATION_LIFE = timedelta(minutes=1)  # then the try of a worker that died is given back


class Lock(BaseModel):
    locked: bool
    failures: int = Field(description="In a row, less one for each hour since the last.")
    attempts_remaining: int | None = Field(description="Null if lockout is off.")
    locked_until: datetime | None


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
        doublings = min(speaker.failures - self.limit, DOUBLINGS)
        until: datetime = speaker.failed_at + min(FIRST_LOCK * 2**doublings, LONGEST_LOCK)
        return until if until > self.moment else None

    def remaining(self, speaker: SpeakerRow) -> int | None:
        """A lock that has run out gives one try, not a new set."""
        if not self.limit:
            return None
        return 0 if self.locked_until(speaker) else max(self.limit - self.failures(speaker), 1)

    def describe(self, speaker: SpeakerRow) -> Lock:
        until = self.locked_until(speaker)
        return Lock(
            locked=until is not None,
            failures=self.failures(speaker),
            attempts_remaining=self.remaining(speaker),
            locked_until=until,
        )

    def reserve(self, speaker: SpeakerRow, attempt_id: str) -> dict[str, float]:
        """The reservations with this one. Tries in flight count as failures until they end."""
        if until := self.locked_until(speaker):
            seconds = math.ceil((until - self.moment).total_seconds())
            detail = f"Too many failures. Wait {seconds} s, or DELETE /speakers/ID/lock."
            raise LockedOutError("locked_out", detail, seconds)
        others = {
            other: lapses
            for other, lapses in speaker.reservations.items()
            if other != attempt_id and lapses > self.moment.timestamp()
        }
        if len(others) >= (self.remaining(speaker) or math.inf):
            detail = "All of this speaker's remaining tries are being scored. Wait for them."
            raise LockedOutError("locked_out", detail)
        return others | {attempt_id: (self.moment + RESERVATION_LIFE).timestamp()}

    def after_failure(self, speaker: SpeakerRow) -> dict[str, Any]:
        if not self.limit:
            return {}
        failures = min(self.failures(speaker) + 1, self.limit + DOUBLINGS)
        return {"failures": failures, "failed_at": self.moment}


NO_FAILURES: dict[str, Any] = {"failures": 0, "failed_at": None}
