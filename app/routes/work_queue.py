"""The bounded queues in front of the threads that decode and score audio."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, TypeVar, TypeVarTuple

from anyio import CapacityLimiter, to_thread

from app.errors import UnavailableError
from app.settings import Settings

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")
QueueName = Literal["recordings", "corpora"]

MAX_QUEUED_BYTES = 64 * 2**20
UNCOUNTED_BYTES = 2**20  # of each upload, so that large ones never keep a login out
WAITING_CORPORA = 4


class WorkQueue:
    """Used from the event loop only, so its counts need no lock."""

    def __init__(self, threads: int, waiting: int) -> None:
        self._threads = CapacityLimiter(threads)
        self._free_places = threads + waiting
        self._bytes = 0

    @contextmanager
    def place(self) -> Iterator[Callable[[int], None]]:
        """Holds a place for an upload, from before it is read to its reply.

        Gives a function to call with the upload's size, whenever more of that is known.
        """
        if not self._free_places:
            raise _overloaded()
        held = 0

        def make_room(size: int) -> None:
            nonlocal held
            if (more := size - UNCOUNTED_BYTES - held) > 0:
                if self._bytes > held and self._bytes + more > MAX_QUEUED_BYTES:
                    raise _overloaded()
                held += more
                self._bytes += more

        self._free_places -= 1
        try:
            yield make_room
        finally:
            self._free_places += 1
            self._bytes -= held

    async def run(self, work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        return await to_thread.run_sync(work, *arguments, limiter=self._threads)


def open_queues(settings: Settings) -> dict[QueueName, WorkQueue]:
    """Corpora have their own, or one of them would take the room and a thread from logins."""
    return {
        "recordings": WorkQueue(settings.threads, settings.queue_size),
        "corpora": WorkQueue(1, WAITING_CORPORA),
    }


def _overloaded() -> UnavailableError:
    return UnavailableError("overloaded", "The queue is full. Try again in a second.")
