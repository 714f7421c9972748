"""Stored reports, and the one that ships with the models."""

from collections.abc import Iterator
from itertools import islice

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from app.errors import ConflictError, NotFoundError
from app.runtime.context import Context
from app.schemas.fields import Moment, Text
from app.schemas.paging import Page, PageQuery
from app.storage import reports
from app.storage.paging import decode_cursor, encode_cursor
from app.usecases import audit
from app.usecases.callers import Caller
from core.evaluation.reporting import BUNDLED_ID, read_bundled_report
from core.evaluation.reports.report import Heading, Report, Result, Source
from core.numerics.model_files import BUNDLED
from core.verification.methods import Enhancer, Scorer


class ReportFilter(PageQuery):
    source: Source | None = None
    model_version: Text | None = None
    enhancer: Enhancer | None = None
    scorer: Scorer | None = None
    since: Moment | None = None
    until: Moment | None = None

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

    enhancer: Enhancer | None = None
    scorer: Scorer | None = None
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


def list_reports(context: Context, query: ReportFilter) -> Page[Heading]:
    before = decode_cursor(query.cursor) if query.cursor else None
    found = list(islice(filter(query.admits, _headings(context, before)), query.limit + 1))
    items = found[: query.limit]
    cursor = encode_cursor(items[-1].id) if len(found) > query.limit else None
    return Page(items=items, next_cursor=cursor)


def read_report(context: Context, report_id: str, only: ResultFilter) -> Report:
    with context.database.read() as connection:
        stored = reports.find(connection, report_id)
    report = _bundled(context) if report_id == BUNDLED_ID else stored
    if report is None:
        raise _unknown()
    return report.with_results([*filter(only.admits, report.results)])


def delete_report(context: Context, caller: Caller, report_id: str) -> None:
    if report_id == BUNDLED_ID:
        raise ConflictError("bundled_report", "This report is part of the models, and stays.")
    with context.database.write() as connection:
        if not reports.remove(connection, report_id):
            raise _unknown()
        audit.record(connection, caller, "delete_report", detail=report_id)


def _headings(context: Context, before: str | None) -> Iterator[Heading]:
    with context.database.read() as connection:
        yield from reports.headings(connection, before)
    if bundled := _bundled(context):
        yield Heading(**{name: getattr(bundled, name) for name in Heading.model_fields})


def _bundled(context: Context) -> Report | None:
    return read_bundled_report(context.settings.models or BUNDLED)


def _unknown() -> NotFoundError:
    return NotFoundError("unknown_report", "No report has this id. GET /admin/reports lists them.")
