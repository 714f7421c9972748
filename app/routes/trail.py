"""The audit trail: attempts, their labels, and who changed what."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, ConfigDict

from app.routes.dependencies import CallerDep, ContextDep
from app.routes.guard import guarded_router
from app.schemas.fields import Text
from app.schemas.paging import Page
from app.usecases import audit
from app.usecases.audit import AuditEvent, AuditFilter
from app.usecases.speakers import attempts
from app.usecases.speakers.attempts import Attempt, AttemptFilter, Label

router = guarded_router("admin", tag="Audit trail")


class Labelling(BaseModel):
    model_config = ConfigDict(extra="forbid")

    label: Label


@router.get("/admin/attempts")
def list_attempts(query: Annotated[AttemptFilter, Query()], context: ContextDep) -> Page[Attempt]:
    """Newest first."""
    return attempts.list_attempts(context, query)


@router.put("/admin/attempts/{attempt_id}/label")
def label_attempt(
    attempt_id: Text, request: Labelling, context: ContextDep, caller: CallerDep
) -> Attempt:
    """Records who it really was, for GET /admin/eer and `sayso calibrate`."""
    return attempts.set_label(context, caller, attempt_id, request.label)


@router.delete("/admin/attempts/{attempt_id}/label", status_code=204)
def unlabel_attempt(attempt_id: Text, context: ContextDep, caller: CallerDep) -> None:
    attempts.set_label(context, caller, attempt_id, None)


@router.get("/admin/audit")
def list_audit_events(
    query: Annotated[AuditFilter, Query()], context: ContextDep
) -> Page[AuditEvent]:
    """Newest first."""
    return audit.list_events(context, query)
