"""`sayso evaluate`: an evaluation that runs in the foreground, on files of this machine."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from app.runtime.context import Context, open_context
from app.settings import Settings
from app.storage import reports
from app.storage.schema import new_id
from app.usecases import audit
from app.usecases.callers import COMMAND_LINE
from app.usecases.evaluation import enrolled_corpus
from app.usecases.evaluation.evaluations import begin_report
from core.errors import SaysoError
from core.evaluation.corpora.corpus import Corpus
from core.evaluation.corpora.manifest import load_corpus
from core.evaluation.plan import Plan
from core.evaluation.reports.report import Report
from core.evaluation.runs import run_tasks
from core.evaluation.trials import Evaluator


def evaluate(
    context: Context,
    path: Path | None,
    plan: Plan,
    *,
    processes: int,
    progress: Callable[[int, int], None],
) -> Report:
    """Stores the report too. `progress` is given the probes just scored, and their total."""
    engine, report_id = context.engines.current, new_id()
    corpus = _corpus(context, path, plan, report_id)
    if path is None:
        report = begin_report(engine, corpus, plan, report_id, "enrolled", enrolled_corpus.NAME)
    else:
        name = path.resolve().name.encode(errors="replace").decode()
        report = begin_report(engine, corpus, plan, report_id, "corpus", name)
    tasks = plan.tasks()
    total = len(tasks) * len(corpus.probes)
    opener = partial(_open_evaluator, context.child_settings(), path, plan, report)
    ended = dict(
        run_tasks(opener, tasks, processes=processes, advance=lambda more: progress(more, total))
    )
    report = report.with_results([result for task in tasks for result in ended[task]])
    with context.database.write() as connection:
        reports.add(connection, report)
        audit.record(connection, COMMAND_LINE, "evaluate", detail=f"{report_id} {report.source}")
    return report


def _corpus(context: Context, path: Path | None, plan: Plan, report_id: str) -> Corpus:
    if path is None:
        return enrolled_corpus.read(context, enrolled_corpus.choose(context, report_id))
    return load_corpus(path, plan.selection)


@contextmanager
def _open_evaluator(
    settings: Settings, path: Path | None, plan: Plan, report: Report
) -> Iterator[Evaluator]:
    with open_context(settings) as context:
        engine = context.engines.current
        if engine.model_version != report.model_version:
            raise SaysoError("models_changed", "The calibration has just changed. Run this again.")
        corpus = _corpus(context, path, plan, report.id)
        yield Evaluator(engine, corpus, seed=report.seed, impostors=report.impostors_per_probe)
