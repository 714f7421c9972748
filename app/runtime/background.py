"""Chores that a process repeats beside its requests."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from app.errors import UnavailableError

log = logging.getLogger(__name__)

Chore = Callable[[threading.Event], None]  # a long one returns early once the event is set


@contextmanager
def repeating(name: str, chore: Chore, *, seconds: float) -> Iterator[None]:
    """Runs `chore` in a thread, at once and then at intervals, until the block ends."""
    stopping = threading.Event()

    def repeat() -> None:
        while not stopping.is_set():
            pause = seconds
            try:
                chore(stopping)
            except UnavailableError as error:
                log.warning("chore postponed", extra={"chore": name, "code": error.code})
                pause = min(seconds, 5)
            except Exception:
                log.exception("chore failed", extra={"chore": name})
            stopping.wait(pause)

    thread = threading.Thread(target=repeat, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
