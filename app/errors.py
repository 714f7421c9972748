"""Refusals that say more than a plain `SaysoError`, which is bad input."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from core.errors import SaysoError

if TYPE_CHECKING:
    from core.verification.take_checks import TakeFault


class FaultyTakesError(SaysoError):
    """Names every take at fault. Its own code is that of the first."""

    def __init__(self, faults: Sequence[TakeFault]) -> None:
        super().__init__(faults[0].code, " ".join(fault.detail for fault in faults))
        self.faults = faults


class UnauthorizedError(SaysoError):
    """The caller has not shown a valid key."""


class ForbiddenError(SaysoError):
    """The caller's key does not allow this."""


class NotFoundError(SaysoError):
    """What the request names does not exist."""


class ConflictError(SaysoError):
    """The request clashes with what is stored."""


class TooLargeError(SaysoError):
    """The request is past a limit on size."""


class TooSlowError(SaysoError):
    """The request did not arrive in time."""


class RetryLaterError(SaysoError):
    """The same request may succeed after `retry_after` seconds."""

    def __init__(self, code: str, detail: str, retry_after: int = 1) -> None:
        super().__init__(code, detail)
        self.retry_after = retry_after


class LockedOutError(RetryLaterError):
    """The speaker has no tries left for now."""


class UnavailableError(RetryLaterError):
    """The service cannot do the work just now."""
