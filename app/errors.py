"""Refusals other than bad input, which is a plain `SaysoError`."""

from core.errors import SaysoError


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
