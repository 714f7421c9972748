"""Asking for an evaluation, following it and ending it. evaluation_tasks.py does the work."""

from sqlalchemy import RowMapping

from app.errors import ConflictError, NotFoundError
from app.runtime.context import Context
from app.schemas.evaluations import Evaluation, EvaluationFilter, Fault, Status
from app.schemas.paging import Page
from app.storage import corpora, evaluations, reports
from app.storage.schema import new_id, now
from app.usecases import audit
from app.usecases.callers import Caller
from app.usecases.evaluation import enrolled_corpus
from core.errors import SaysoError
from core.evaluation.corpora.corpus import Corpus
from core.evaluation.corpora.files import Zip
from core.evaluation.corpora.manifest import limited_to, read_corpus
from core.evaluation.plan import Plan
from core.evaluation.reporting import empty_report
from core.evaluation.reports.report import Report, Source
from core.verification.engine import Engine

MAX_OPEN = 20
MAX_UPLOADED_HOURS = 2  # a worker keeps the speech in memory: 460 MB


def _described(row: RowMapping) -> Evaluation:
    progress = round(row["percents"] / 100 / row["conditions"], 3)
    return Evaluation.model_validate({**row, "progress": progress})


def uploaded_corpus(archive: Zip, plan: Plan) -> Corpus:
    return limited_to(read_corpus(archive, plan.selection), MAX_UPLOADED_HOURS)


def begin_report(
    engine: Engine, corpus: Corpus, plan: Plan, report_id: str, source: Source, name: str
) -> Report:
    """Refuses a plan that would fail midway. Tasks take the seed and the cap from the report."""
    plan.check(engine, corpus)
    notes, impostors = plan.notes(corpus), plan.impostors
    if source == "enrolled":
        notes = [*enrolled_corpus.notes(corpus), *notes]
        impostors = impostors or enrolled_corpus.USUAL_IMPOSTORS
    return empty_report(
        engine,
        corpus,
        report_id=report_id,
        name=plan.name or name,
        source=source,
        notes=notes,
        seed=plan.seed,
        impostors=impostors,
    )


def request_evaluation(
    context: Context, caller: Caller, plan: Plan, upload: bytes | None
) -> Evaluation:
    """Checks all that can be checked without decoding speech, and queues the rest."""
    with context.database.read() as connection:
        if len(evaluations.open_ones(connection)) >= MAX_OPEN:
            raise ConflictError(
                "too_many_evaluations",
                f"{MAX_OPEN} evaluations are unfinished. Wait for one, or cancel one.",
            )
    context.engines.refresh()
    engine, evaluation_id = context.engines.current, new_id()
    if upload is None:
        corpus = enrolled_corpus.read(context, enrolled_corpus.choose(context, evaluation_id))
        report = begin_report(engine, corpus, plan, evaluation_id, "enrolled", enrolled_corpus.NAME)
    else:
        corpus = uploaded_corpus(Zip(upload), plan)
        report = begin_report(engine, corpus, plan, evaluation_id, "upload", "An uploaded corpus")
        corpora.save(context.database, context.cipher, evaluation_id, upload)
    row = report.model_dump(include={"id", "name", "source", "created_at"}) | {
        "status": "queued",
        "plan": plan.model_dump(),
        "empty_report": report.model_dump_json(),
        "conditions": len(plan.tasks()),
    }
    with context.database.write() as connection:
        evaluations.add(connection, row)
        audit.record(connection, caller, "evaluate", detail=f"{evaluation_id} {report.source}")
    return read_evaluation(context, evaluation_id)


def read_evaluation(context: Context, evaluation_id: str) -> Evaluation:
    with context.database.read() as connection:
        row = evaluations.find(connection, evaluation_id)
    if row is None:
        raise NotFoundError(
            "unknown_evaluation", "No evaluation has this id. GET /admin/evaluations lists them."
        )
    return _described(row)


def list_evaluations(context: Context, query: EvaluationFilter) -> Page[Evaluation]:
    with context.database.read() as connection:
        rows, cursor = evaluations.page(connection, query.status, query.limit, query.cursor)
    return Page(items=[*map(_described, rows)], next_cursor=cursor)


def cancel_evaluation(context: Context, caller: Caller, evaluation_id: str) -> Evaluation:
    _end(context, evaluation_id, "cancelled", cancelled_by=caller)
    evaluation = read_evaluation(context, evaluation_id)
    if evaluation.status != "cancelled":
        raise ConflictError(
            "evaluation_ended", f"It is too late to cancel: the status is {evaluation.status}."
        )
    return evaluation


def fail_evaluation(context: Context, evaluation_id: str, error: SaysoError) -> None:
    _end(context, evaluation_id, "failed", fault=Fault(code=error.code, detail=error.detail))


def complete_evaluation(context: Context, report: Report) -> None:
    # No task needs the corpus now, and whoever sees `done` may rely on its being gone.
    corpora.discard(context.database, report.id)
    _end(context, report.id, "done", report=report)


def _end(
    context: Context,
    evaluation_id: str,
    status: Status,
    *,
    fault: Fault | None = None,
    report: Report | None = None,
    cancelled_by: Caller | None = None,
) -> None:
    """Of several ends that race, the first one counts."""
    error = fault and fault.model_dump()
    with context.database.write() as connection:
        if not evaluations.set_status(
            connection, evaluation_id, status, ended_at=now(), error=error
        ):
            return
        evaluations.drop_results(connection, evaluation_id)
        if report:
            reports.add(connection, report)
        if cancelled_by:
            audit.record(connection, cancelled_by, "cancel_evaluation", detail=evaluation_id)
    corpora.discard(context.database, evaluation_id)
