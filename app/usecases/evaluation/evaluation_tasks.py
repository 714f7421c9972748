"""The work of an evaluation: one condition at a time, on whichever worker is free."""

import time
from dataclasses import dataclass
from datetime import timedelta

from pydantic import TypeAdapter
from sqlalchemy import RowMapping

from app.errors import NotFoundError, UnavailableError
from app.runtime.context import Context
from app.storage import corpora, evaluations
from app.storage.enrolments import Enrolment
from app.storage.schema import new_id, now
from app.usecases.evaluation import enrolled_corpus
from app.usecases.evaluation.anonymous_errors import LastRead, WatchedZip
from app.usecases.evaluation.evaluations import (
    complete_evaluation,
    fail_evaluation,
    uploaded_corpus,
)
from core.errors import SaysoError
from core.evaluation.plan import Plan
from core.evaluation.reports.report import Report, Result
from core.evaluation.trials import Evaluator

PROGRESS_SECONDS = 1.0
SILENCE = timedelta(seconds=10)
LONGEST_SAVE = timedelta(minutes=15)
MAX_STARTS = 10

_RESULTS = TypeAdapter(list[Result])


class _InterruptedError(Exception):
    """The evaluation has ended, or one of its speakers was erased."""


@dataclass(frozen=True)
class _Loaded:
    """An evaluation's audio and voiceprints, which its next task would need again."""

    evaluation_id: str
    enrolled: dict[Enrolment, int] | None
    probes: int
    evaluator: Evaluator


def pending_work(context: Context) -> dict[str, int]:
    """The number of tasks of each open evaluation. Deletes any corpus that a crash left behind."""
    with context.database.read() as connection:
        left_behind = corpora.left_behind(connection, now() - LONGEST_SAVE)
        pending = evaluations.open_ones(connection)
    for evaluation_id in left_behind:
        corpora.discard(context.database, evaluation_id)
    return pending


class Worker:
    """Runs one task at a time."""

    def __init__(self, context: Context) -> None:
        self.id = new_id()
        self._context = context
        self._loaded: _Loaded | None = None
        self._last_read = LastRead()

    def queue_url(self) -> str:
        with self._context.database.read() as connection:
            return evaluations.queue_url(connection)

    def beat(self) -> set[str]:
        """Says that this worker lives, and gives the ids of all that do."""
        with self._context.database.write(flush=False) as connection:
            return evaluations.beat(connection, self.id, now() - SILENCE)

    def retire(self) -> None:
        with self._context.database.write(flush=False) as connection:
            evaluations.retire(connection, self.id)

    def forget_stale_audio(self) -> None:
        if (loaded := self._loaded) and not self._is_current(loaded):
            self._loaded = None

    def run(self, evaluation_id: str, position: int) -> None:
        """Safe to repeat, also on two workers at once: the results are the same each time."""
        try:
            while not self._try(evaluation_id, position):
                self._loaded = None
        except UnavailableError:
            raise
        except SaysoError as error:
            fail_evaluation(self._context, evaluation_id, self._last_read.anonymous(error))

    def _try(self, evaluation_id: str, position: int) -> bool:
        """False if it was interrupted, and has to look again at what there is to do."""
        database = self._context.database
        with database.write(flush=False) as connection:
            row = evaluations.find(connection, evaluation_id)
            if row is None or not evaluations.set_status(connection, evaluation_id, "running"):
                return True
            task = evaluations.start_task(connection, evaluation_id, position)
        if task["results"] is None:
            if task["starts"] > MAX_STARTS:
                raise SaysoError(
                    "interrupted_too_often",
                    f"One condition was cut short {MAX_STARTS} times, by crashes or erasures. "
                    "Check that the workers have enough memory, and ask again.",
                )
            try:
                results = _RESULTS.dump_json(self._measure(row, position)).decode()
            except _InterruptedError, NotFoundError:
                return False
            with database.write() as connection:
                evaluations.advance_task(connection, evaluation_id, position, 100, results)
        self._complete_if_last(row)
        return True

    def _measure(self, row: RowMapping, position: int) -> list[Result]:
        self.forget_stale_audio()
        loaded = self._loaded
        if loaded is None or loaded.evaluation_id != row["id"]:
            loaded = self._loaded = None  # frees one corpus before the next is read
            loaded = self._loaded = self._load(row)
        scored, reported_at = 0, time.monotonic()

        def advance() -> None:
            nonlocal scored, reported_at
            scored += 1
            if time.monotonic() - reported_at >= PROGRESS_SECONDS:
                self._report_progress(loaded, position, scored)
                reported_at = time.monotonic()

        return Plan.model_validate(row["plan"]).tasks()[position].run(loaded.evaluator, advance)

    def _load(self, row: RowMapping) -> _Loaded:
        context, report = self._context, Report.model_validate_json(row["empty_report"])
        context.engines.refresh()
        engine = context.engines.current
        asked = report.model_version, report.false_accept_rate
        if asked != (engine.model_version, engine.false_accept_rate):
            raise SaysoError(
                "models_changed",
                f"The evaluation is of models {asked[0]} at a false-accept rate of {asked[1]:g}, "
                f"but a worker has {engine.model_version} at {engine.false_accept_rate:g}. "
                "Give every process the same settings, and ask again.",
            )
        enrolled = None
        if report.source == "enrolled":
            enrolled = enrolled_corpus.choose(context, report.id)
            corpus = enrolled_corpus.read(context, enrolled)
        else:
            with context.database.read() as connection:
                data = corpora.load(connection, context.cipher, report.id)
            archive = WatchedZip(data, self._last_read)
            corpus = uploaded_corpus(archive, Plan.model_validate(row["plan"]))
        evaluator = Evaluator(
            engine, corpus, seed=report.seed, impostors=report.impostors_per_probe
        )
        return _Loaded(report.id, enrolled, len(corpus.probes), evaluator)

    def _is_current(self, loaded: _Loaded) -> bool:
        with self._context.database.read() as connection:
            if loaded.evaluation_id not in evaluations.open_ones(connection):
                return False
        return loaded.enrolled is None or loaded.enrolled == enrolled_corpus.choose(
            self._context, loaded.evaluation_id
        )

    def _report_progress(self, loaded: _Loaded, position: int, scored: int) -> None:
        if not self._is_current(loaded):
            raise _InterruptedError
        percent = min(100 * scored // loaded.probes, 99)
        with self._context.database.write(flush=False) as connection:
            evaluations.advance_task(connection, loaded.evaluation_id, position, percent)

    def _complete_if_last(self, row: RowMapping) -> None:
        with self._context.database.read() as connection:
            texts = evaluations.results(connection, row["id"])
            lost = evaluations.enrolment_lost_since(connection, row["id"])
        if all(texts):
            results = [result for text in texts for result in _RESULTS.validate_json(text)]
            report = Report.model_validate_json(row["empty_report"]).with_results(results)
            if lost and report.source == "enrolled":
                report.notes.append(enrolled_corpus.LOST_ENROLMENT)
            complete_evaluation(self._context, report)
