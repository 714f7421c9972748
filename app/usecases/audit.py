"""Who changed, erased or exported what."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, insert

from app.runtime.context import Context
from app.schemas.fields import Identifier, Moment
from app.schemas.paging import Page, PageQuery
from app.storage import history
from app.storage.schema import new_id, now
from app.storage.tables import audit_events
from app.usecases.callers import Caller

Action = Literal[
    "enroll",
    "replace",
    "delete_phrase",
    "erase",
    "export",
    "unlock",
    "compare",
    "enhance",
    "label",
    "create_key",
    "revoke_key",
    "create_noise",
    "delete_noise",
    "evaluate",
    "delete_report",
    "calibrate",
    "rotate_key",
    "backup",
    "restore",
]


class AuditEvent(BaseModel):
    id: str
    created_at: datetime
    action: Action
    actor: str = Field(description="A key's id, `admin-key`, `command-line` or `retention`.")
    request_id: str | None
    subject: str | None = Field(description="Stands for the speaker, also after their erasure.")
    speaker_id: str | None = Field(description="Null once the speaker is erased.")
    phrase_id: str | None
    detail: str | None


class AuditFilter(PageQuery):
    action: Action | None = None
    speaker_id: Identifier | None = None
    since: Moment | None = None
    until: Moment | None = None


def record(connection: Connection, caller: Caller, action: Action, **about: str | None) -> None:
    """Call it in the transaction of the deed, so that there is never one without the other."""
    moment = now()
    who = {"actor": caller.id, "request_id": caller.request_id}
    event = {"id": new_id(moment), "created_at": moment, "action": action, **who, **about}
    connection.execute(insert(audit_events), event)


def list_events(context: Context, query: AuditFilter) -> Page[AuditEvent]:
    with context.database.read() as connection:
        rows, cursor = history.page(connection, audit_events, **query.model_dump(exclude_none=True))
    return Page(items=[AuditEvent.model_validate(row) for row in rows], next_cursor=cursor)
