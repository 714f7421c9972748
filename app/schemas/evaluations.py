"""Evaluations, and the filters on their reports."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from app.schemas.fields import Text
from app.schemas.paging import PageQuery
from app.schemas.time_range import TimeRange
from core.evaluation.plan import Plan
from core.evaluation.reports.report import Heading, Result, Source

Status = Literal["queued", "running", "done", "failed", "cancelled"]


class Fault(BaseModel):
    code: str
    detail: str


class Evaluation(BaseModel):
    id: str
    name: str
    source: Source
    status: Status
    progress: float = Field(ge=0, le=1)
    conditions: int
    conditions_done: int
    created_at: datetime
    ended_at: datetime | None
    error: Fault | None
    report_id: str | None = Field(description="Once it is done, until the report is deleted.")
    plan: Plan


class EvaluationFilter(PageQuery):
    status: Status | None = None


class ReportFilter(TimeRange, PageQuery):
    source: Source | None = None
    model_version: Text | None = None
    enhancer: Text | None = None
    scorer: Text | None = None

    def admits(self, heading: Heading) -> bool:
        return (
            self.source in (None, heading.source)
            and self.model_version in (None, heading.model_version)
            and self.enhancer in (None, *(each.enhancer for each in heading.summary))
            and self.scorer in (None, *(each.scorer for each in heading.summary))
            and (self.since is None or heading.created_at >= self.since)
            and (self.until is None or heading.created_at < self.until)
        )


class ResultFilter(BaseModel):
    """Narrows a report's results. Its means and gains are then of those that remain."""

    model_config = ConfigDict(extra="forbid")

    enhancer: Text | None = None
    scorer: Text | None = None
    condition: str | None = Field(default=None, examples=["white 0 dB"])
    noise: Text | None = None
    snr: FiniteFloat | None = None
    group: Text | None = None

    def admits(self, result: Result) -> bool:
        return (
            self.enhancer in (None, result.enhancer)
            and self.scorer in (None, result.scorer)
            and self.condition in (None, result.condition)
            and self.noise in (None, result.noise)
            and self.snr in (None, result.snr_db)
            and self.group in (None, result.group)
        )
