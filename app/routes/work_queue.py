"""The bounded queues in front of the threads that decode and score audio."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from anyio import CancelScope, CapacityLimiter, current_time, to_thread

from app.errors import UnavailableError
from app.routes import metrics
from app.settings import Settings

QueueName = Literal["recordings", "corpora"]

MAX_QUEUED_BYTES = 64 * 2**20
UNCOUNTED_BYTES = 2**20  # of each upload, so that large ones never keep a login out
SPARE_ARRIVALS = 64  # uploads that may be on their way, beyond one for each place
STALLED_SECONDS = 5
WAITING_CORPORA = 4


@dataclass(eq=False)
class Arrival:
    """A body on its way. Cancelling `reading` ends it."""

    reading: CancelScope = field(default_factory=CancelScope)
    heard_at: float = field(default_factory=current_time)
    counted_bytes: int = 0


class WorkQueue:
    """An upload takes a place only once it is whole, so a stalled one keeps no other out.

    Used from the event loop only, so its counts need no lock.
    """

    def __init__(self, name: QueueName, threads: int, waiting: int) -> None:
        self._threads = CapacityLimiter(threads)
        self._places = threads + waiting
        self._arriving: set[Arrival] = set()
        self._placed: set[Arrival] = set()
        self._length = metrics.QUEUE_LENGTH.labels(name)
        metrics.QUEUE_PLACES.labels(name).set(self._places)

    @contextmanager
    def admit(self, declared_bytes: int) -> Iterator[Arrival]:
        """Lasts from before an upload is read to its reply. Refuses what could not fit now."""
        self._check_place()
        arrival = Arrival()
        self._make_room(arrival, declared_bytes)
        if len(self._arriving) >= self._places + SPARE_ARRIVALS:
            self._drop(min(self._arriving, key=lambda other: other.heard_at))
        self._arriving.add(arrival)
        try:
            yield arrival
        finally:
            self._arriving.discard(arrival)
            self._placed.discard(arrival)
            self._length.set(len(self._placed))

    def count(self, arrival: Arrival, received_bytes: int) -> None:
        arrival.heard_at = current_time()
        self._make_room(arrival, received_bytes)
        arrival.counted_bytes = max(received_bytes - UNCOUNTED_BYTES, 0)

    def place(self, arrival: Arrival) -> None:
        self._check_place()
        self._arriving.discard(arrival)
        self._placed.add(arrival)
        self._length.set(len(self._placed))

    async def run[*Arguments, Result](
        self, work: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        return await to_thread.run_sync(work, *arguments, limiter=self._threads)

    def _check_place(self) -> None:
        if len(self._placed) >= self._places:
            raise _overloaded()

    def _make_room(self, arrival: Arrival, size: int) -> None:
        if size <= UNCOUNTED_BYTES or self._fits(arrival, size):
            return
        for other in self._arriving - {arrival}:
            if other.counted_bytes and current_time() - other.heard_at > STALLED_SECONDS:
                self._drop(other)
        if not self._fits(arrival, size):
            raise _overloaded()

    def _fits(self, arrival: Arrival, size: int) -> bool:
        """An upload that is alone always does."""
        others = sum(other.counted_bytes for other in (self._arriving | self._placed) - {arrival})
        return not others or others + size - UNCOUNTED_BYTES <= MAX_QUEUED_BYTES

    def _drop(self, arrival: Arrival) -> None:
        self._arriving.remove(arrival)
        arrival.reading.cancel()


def open_queues(settings: Settings) -> dict[QueueName, WorkQueue]:
    """Corpora have their own, or one of them would take the room and a thread from logins."""
    return {
        "recordings": WorkQueue("recordings", settings.threads, settings.queue_size),
        "corpora": WorkQueue("corpora", 1, WAITING_CORPORA),
    }


def _overloaded() -> UnavailableError:
    return UnavailableError("overloaded", "The queue is full. Try again in a second.")
