"""The audit trail: attempts, their labels, refused requests, and who changed what."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.routes.dependencies import CallerDep, ContextDep
from app.routes.guard import guarded_router
from app.schemas.attempts import (
    Attempt,
    AttemptDetail,
    AttemptFilter,
    AttemptQuery,
    Counts,
    Labelled,
    Labelling,
    Refusal,
    RefusalQuery,
)
from app.schemas.audit import AuditEvent, AuditQuery
from app.schemas.fields import Text
from app.schemas.paging import Page
from app.usecases import audit
from app.usecases.speakers import attempts, refusals

supporting = guarded_router("support", tag="Audit trail")
labelling = guarded_router("label", tag="Audit trail")
auditing = guarded_router("admin", tag="Audit trail")


@supporting.get("/admin/attempts")
def list_attempts(query: Annotated[AttemptQuery, Query()], context: ContextDep) -> Page[Attempt]:
    """Newest first."""
    return attempts.list_attempts(context, query)


@supporting.get("/admin/attempts/{attempt_id}")
def get_attempt(attempt_id: Text, context: ContextDep) -> AttemptDetail:
    return attempts.get_attempt(context, attempt_id)


@supporting.get("/admin/counts")
def count_attempts(query: Annotated[AttemptFilter, Query()], context: ContextDep) -> Counts:
    """Attempts by decision and reason. It needs no labels."""
    return attempts.count_attempts(context, query)


@supporting.get("/admin/refusals")
def list_refusals(query: Annotated[RefusalQuery, Query()], context: ContextDep) -> Page[Refusal]:
    """Requests to /verify that got an error, and so are no attempt: each speaker's newest 50."""
    return refusals.list_refusals(context, query)


@labelling.put("/admin/attempts/{attempt_id}/label")
def label_attempt(
    attempt_id: Text, request: Labelling, context: ContextDep, caller: CallerDep
) -> Attempt | Labelled:
    """Records who it really was, for GET /admin/eer and `sayso calibrate`.

    `impostor` drops the take that was learnt from it. A key that may read attempts gets it back.
    """
    attempt = attempts.set_label(context, caller, attempt_id, request.label)
    return (
        attempt if caller.has("support") else Labelled(attempt_id=attempt_id, label=attempt.label)
    )


@labelling.delete("/admin/attempts/{attempt_id}/label", status_code=204)
def unlabel_attempt(attempt_id: Text, context: ContextDep, caller: CallerDep) -> None:
    attempts.set_label(context, caller, attempt_id, None)


@auditing.get("/admin/audit")
def list_audit_events(
    query: Annotated[AuditQuery, Query()], context: ContextDep
) -> Page[AuditEvent]:
    """Newest first."""
    return audit.list_events(context, query)


router = APIRouter()
for routes in (supporting, labelling, auditing):
    router.include_router(routes)
