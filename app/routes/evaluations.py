"""Error rates: from labelled attempts, and from evaluations and their reports."""

from typing import Annotated

from fastapi import File, Query, Response, UploadFile
from pydantic import Field

from app.routes.bodies import MAX_FIELD_BYTES
from app.routes.dependencies import CallerDep, ContextDep, QueueDep
from app.routes.forms import content_of
from app.routes.guard import guarded_router
from app.schemas.evaluations import Evaluation, EvaluationFilter, ReportFilter, ResultFilter
from app.schemas.fields import Text
from app.schemas.live_eer import EerQuery, LiveEer
from app.schemas.paging import Page
from app.usecases.evaluation import evaluations, reports
from app.usecases.evaluation.live_eer import live_eer
from app.usecases.evaluation.live_eer_csv import to_csv
from core.evaluation.corpora.files import MAX_ZIP_BYTES
from core.evaluation.plan import Plan
from core.evaluation.reports.formats import MEDIA_TYPES, Format, render
from core.evaluation.reports.report import Heading, Report

router = guarded_router("admin", tag="Evaluation")
uploading = guarded_router(
    "admin", tag="Evaluation", max_bytes=MAX_ZIP_BYTES + MAX_FIELD_BYTES, queue="corpora"
)


class EvaluationForm(Plan):
    corpus: UploadFile | None = Field(
        default=None, description="A zip. Without it, the enrolled speakers are evaluated."
    )


class ReportQuery(ResultFilter):
    format: Format = "json"


@router.get("/admin/eer", response_model=LiveEer, responses={200: {"content": {"text/csv": {}}}})
def read_live_eer(query: Annotated[EerQuery, Query()], context: ContextDep) -> LiveEer | Response:
    """From the labelled attempts of one method, without replays."""
    report = live_eer(context, query)
    if query.format == "json":
        return report
    saved_as = {"Content-Disposition": 'inline; filename="sayso-eer.csv"'}
    return Response(to_csv(report), media_type="text/csv", headers=saved_as)


@uploading.post("/admin/evaluations", status_code=202)
async def request_evaluation(
    form: Annotated[EvaluationForm, File()],
    context: ContextDep,
    caller: CallerDep,
    queue: QueueDep,
    response: Response,
) -> Evaluation:
    """Queues a grid of methods and conditions. The corpus is encrypted, and deleted at the end."""
    plan = Plan.model_validate(form.model_dump(exclude={"corpus"}))
    upload = content_of(form.corpus) if form.corpus else None
    evaluation = await queue.run(evaluations.request_evaluation, context, caller, plan, upload)
    # Relative, so that it holds under a proxy's path prefix.
    response.headers["Location"] = f"../admin/evaluations/{evaluation.id}"
    return evaluation


@router.get("/admin/evaluations")
def list_evaluations(
    query: Annotated[EvaluationFilter, Query()], context: ContextDep
) -> Page[Evaluation]:
    return evaluations.list_evaluations(context, query)


@router.get("/admin/evaluations/{evaluation_id}")
def read_evaluation(evaluation_id: Text, context: ContextDep) -> Evaluation:
    return evaluations.read_evaluation(context, evaluation_id)


@router.delete("/admin/evaluations/{evaluation_id}")
def cancel_evaluation(evaluation_id: Text, context: ContextDep, caller: CallerDep) -> Evaluation:
    """Stops it and deletes its corpus. It stays in the list, as `cancelled`."""
    return evaluations.cancel_evaluation(context, caller, evaluation_id)


@router.get("/admin/reports")
def list_reports(query: Annotated[ReportFilter, Query()], context: ContextDep) -> Page[Heading]:
    """Newest first, and last the one that ships with the models, whose id is `bundled`."""
    return reports.list_reports(context, query)


@router.get(
    "/admin/reports/{report_id}",
    response_model=Report,
    responses={200: {"content": {"text/csv": {}, "text/html": {}}}},
)
def read_report(
    report_id: Text, query: Annotated[ReportQuery, Query()], context: ContextDep
) -> Response:
    report = reports.read_report(context, report_id, query)
    disposition = f'inline; filename="sayso-{report.id}.{query.format}"'
    return Response(
        render(report, query.format),
        media_type=MEDIA_TYPES[query.format],
        headers={"Content-Disposition": disposition},
    )


@router.delete("/admin/reports/{report_id}", status_code=204)
def delete_report(report_id: Text, context: ContextDep, caller: CallerDep) -> None:
    reports.delete_report(context, caller, report_id)
