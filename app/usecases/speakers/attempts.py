"""The record of login attempts, and an admin's labels on it."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from app.errors import NotFoundError
from app.runtime.context import Context
from app.schemas.fields import Identifier, Moment, Text
from app.schemas.paging import Page, PageQuery
from app.storage import history
from app.storage.tables import attempts
from app.usecases import audit
from app.usecases.callers import Caller
from core.features import recording
from core.verification.decision import Decision
from core.verification.decision import Reason as ScoringReason
from core.verification.methods import Enhancer, Scorer

Reason = Literal["replay", ScoringReason]
Label = Literal["genuine", "impostor"]


class Quality(BaseModel):
    speech_seconds: float = Field(examples=[1.5])
    snr_db: float | None = Field(description="Estimated; null with no speech.", examples=[6.0])
    narrowband: bool = Field(description="Whether it sounds like a telephone.", examples=[False])

    @classmethod
    def of(cls, quality: recording.Quality) -> Quality:
        return cls(
            speech_seconds=round(quality.speech_seconds, 2),
            snr_db=quality.snr_db if quality.speech_seconds else None,
            narrowband=quality.narrowband,
        )


class Verdict(BaseModel):
    attempt_id: str
    decision: Decision = Field(description="Only `accept` authenticates.")
    reason: Reason | None = Field(examples=[None])
    score: float | None = Field(description="Null with too little speech.", examples=[7.4])
    threshold: float = Field(description="For this method and this noise.", examples=[4.1])
    enhancer: Enhancer
    scorer: Scorer
    noise: str = Field(examples=["auto"])
    model_version: str
    scores: dict[str, float] = Field(
        description="The parts of the score.", examples=[{"ivector": 0.61}]
    )
    quality: Quality


class Attempt(Verdict):
    created_at: datetime
    speaker_id: str | None = Field(description="Null once the speaker is erased.")
    phrase_id: str | None
    reference: str | None
    label: Label | None

    @classmethod
    def of(cls, row: Mapping[Any, Any]) -> Self:
        quality = {name: row[name] for name in Quality.model_fields}
        return cls.model_validate({**row, "attempt_id": row["id"], "quality": quality})


class AttemptFilter(PageQuery):
    speaker_id: Identifier | None = None
    phrase_id: Identifier | None = None
    reference: Text | None = None
    decision: Decision | None = None
    reason: Reason | None = None
    label: Label | None = None
    enhancer: Enhancer | None = None
    scorer: Scorer | None = None
    model_version: Text | None = None
    since: Moment | None = None
    until: Moment | None = None


def list_attempts(context: Context, query: AttemptFilter) -> Page[Attempt]:
    with context.database.read() as connection:
        rows, cursor = history.page(connection, attempts, **query.model_dump(exclude_none=True))
    return Page(items=[Attempt.of(row) for row in rows], next_cursor=cursor)


def set_label(context: Context, caller: Caller, attempt_id: str, label: Label | None) -> Attempt:
    with context.database.write() as connection:
        row = history.set_label(connection, attempt_id, label)
        if row is None:
            detail = "No attempt has this id. GET /admin/attempts lists them."
            raise NotFoundError("unknown_attempt", detail)
        audit.record(connection, caller, "label", detail=f"{attempt_id} {label or 'none'}")
    return Attempt.of(row)
