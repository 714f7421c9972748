"""Gives `sayso serve` a job worker, for as long as there are jobs and no longer."""

import logging
import multiprocessing
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from app.runtime.background import repeating
from app.runtime.context import Context
from app.settings import Settings
from app.usecases.evaluation.evaluation_tasks import pending_work
from core.evaluation.runs import end_with_parent

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
IDLE_SECONDS = 30.0
STOP_SECONDS = 5.0
PAUSE_AFTER_CRASH_SECONDS = 10.0


@contextmanager
def running_jobs(context: Context) -> Iterator[None]:
    def run_if_needed(stopping: threading.Event) -> None:
        if not pending_work(context) or not context.settings.run_jobs:
            return
        settings = context.child_settings()
        process = multiprocessing.get_context("spawn").Process(target=_work, args=[settings])
        process.start()
        while process.is_alive() and not stopping.wait(POLL_SECONDS):
            pass
        process.terminate()
        process.join(STOP_SECONDS)
        process.kill()
        process.join()
        if process.exitcode and not stopping.is_set():
            log.error("job worker died", extra={"exit_code": process.exitcode})
            stopping.wait(PAUSE_AFTER_CRASH_SECONDS)

    with repeating("jobs", run_if_needed, seconds=POLL_SECONDS):
        yield


def _work(settings: Settings) -> None:
    end_with_parent()
    from app.jobs.worker import work  # DBOS takes a second to import

    work(settings, IDLE_SECONDS)
