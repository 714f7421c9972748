"""The audit trail's events."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from app.schemas.fields import Identifier, Text
from app.schemas.paging import PageQuery
from app.schemas.time_range import TimeRange

Action = Literal[
    "enroll",
    "replace",
    "add_take",
    "drop_takes",
    "consent",
    "delete_phrase",
    "erase",
    "export",
    "lock",
    "suspend",
    "unlock",
    "compare",
    "enhance",
    "label",
    "create_key",
    "revoke_key",
    "create_noise",
    "delete_noise",
    "evaluate",
    "cancel_evaluation",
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


class AuditQuery(TimeRange, PageQuery):
    action: Action | None = None
    actor: Text | None = None
    subject: Text | None = None
    request_id: Text | None = None
    speaker_id: Identifier | None = None
