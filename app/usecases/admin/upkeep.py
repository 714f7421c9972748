"""What a worker does beside its requests: retention, and voiceprints for new models."""

import logging
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import Table

from app.errors import NotFoundError, UnavailableError
from app.runtime.background import repeating
from app.runtime.context import Context
from app.storage import (
    api_keys,
    enrolments,
    fingerprints,
    history,
    idempotent_requests,
    speakers,
    tables,
)
from app.storage.enrolments import Enrolment
from app.storage.schema import now
from app.usecases.admin.fingerprint_renewal import renew_fingerprints
from app.usecases.callers import Caller
from app.usecases.speakers.speakers import erase_locked

log = logging.getLogger(__name__)

RETENTION = Caller("retention")
BATCH_ROWS = 1000
PAUSE_SECONDS = 0.05  # between batches, so that requests get the write lock


@contextmanager
def running(context: Context) -> Iterator[None]:
    with (
        repeating("checkpoint", lambda _: context.database.checkpoint(), seconds=1),
        repeating("retention", lambda stop: apply_retention(context, stop), seconds=60),
        repeating("derive", _Deriver(context).run, seconds=600),
    ):
        yield


def apply_retention(context: Context, stopping: threading.Event) -> None:
    settings = context.settings
    with context.database.write(flush=False) as connection:
        idempotent_requests.forget_expired(connection)
        api_keys.forget_expired(connection)
    for table in (tables.attempts, tables.refusals):
        _forget_history(context, table, settings.attempt_retention_days, stopping)
    _forget_history(context, tables.audit_events, settings.audit_retention_days, stopping)
    _erase_unused(context, settings.speaker_retention_days, stopping)
    context.database.scrub()  # also for an erasure that a crash or a long reader left in the log


def compact(context: Context) -> None:
    context.database.compact()
    context.forget_deleted()


def _forget_history(context: Context, table: Table, days: float, stop: threading.Event) -> None:
    while days and not stop.is_set():
        with context.database.write(flush=False) as connection:
            count = history.forget_before(connection, table, now() - timedelta(days), BATCH_ROWS)
        if count < BATCH_ROWS:
            return
        stop.wait(PAUSE_SECONDS)


def _erase_unused(context: Context, days: float, stopping: threading.Event) -> None:
    if not days:
        return
    cutoff = now() - timedelta(days)
    with context.database.read() as connection:
        unused = speakers.unused_since(connection, cutoff)
    for speaker_id in unused:
        with context.database.write() as connection:
            speaker = speakers.lock(connection, speaker_id)
            if speaker and speaker.last_used_at < cutoff:
                erase_locked(connection, RETENTION, speaker)
        if stopping.wait(PAUSE_SECONDS):
            break
    if unused:
        context.forget_deleted()


class _Deriver:
    """Derives from the stored audio whatever the models in force, or the replay check, lack."""

    def __init__(self, context: Context) -> None:
        self._context = context
        # Only after a start: or in a rolling upgrade old and new replicas would undo each other.
        self._drops_old_parts = True

    def run(self, stopping: threading.Event) -> None:
        engine = self._context.engines.current
        with self._context.database.read() as connection:
            outdated = fingerprints.outdated(connection)
            stale = {*outdated, *enrolments.lacking(connection, engine.default_part_keys)}
            if self._drops_old_parts:
                stale.update(enrolments.with_other_parts(connection, engine.part_keys))
        # In an order of its own, so that workers share the work without a word.
        for enrolment in random.sample(list(stale), len(stale)):
            started = time.monotonic()
            try:
                if enrolment in outdated:
                    renew_fingerprints(self._context, enrolment)
                self._derive(enrolment)
            except NotFoundError:  # erased meanwhile
                pass
            except UnavailableError:
                raise
            except Exception:  # one that the new models cannot use must not hold up the others
                log.exception("voiceprint not derived", extra={"enrolment": enrolment.id})
            if stopping.wait(time.monotonic() - started):  # half of the time is for requests
                return
        self._drops_old_parts = False
        if stale:
            log.info("voiceprints derived", extra={"count": len(stale)})

    def _derive(self, enrolment: Enrolment) -> None:
        engine = self._context.engines.current
        self._context.voiceprints.uncached(engine, enrolment).prepare()
        if self._drops_old_parts:
            with self._context.database.write(flush=False) as connection:
                enrolments.set_model_version(connection, enrolment, engine.model_version)
                enrolments.keep_only_parts(connection, enrolment, engine.part_keys)
