"""The bounded queue in front of the threads that decode and score audio."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar, TypeVarTuple

from anyio import CapacityLimiter, to_thread

from app.errors import UnavailableError

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

MAX_QUEUED_BYTES = 64 * 2**20


class WorkQueue:
    """Used from the event loop only, so its counts need no lock."""

    def __init__(self, threads: int, waiting: int) -> None:
        self._threads = CapacityLimiter(threads)
        self._free_places = threads + waiting
        self._bytes = 0

    @contextmanager
    def place(self, size: int) -> Iterator[None]:
        """Holds a place for an upload of `size` bytes, from before it is read to its reply."""
        if not self._free_places or (self._bytes and self._bytes + size > MAX_QUEUED_BYTES):
            raise UnavailableError("overloaded", "The queue is full. Try again in a second.")
        self._free_places -= 1
        self._bytes += size
        try:
            yield
        finally:
            self._free_places += 1
            self._bytes -= size

    async def run(self, work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        return await to_thread.run_sync(work, *arguments, limiter=self._threads)
