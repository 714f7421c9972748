"""Stored reports, and the one that ships with the models."""

from collections.abc import Iterator
from itertools import islice

from app.errors import ConflictError, NotFoundError
from app.runtime.context import Context
from app.schemas.evaluations import ReportFilter, ResultFilter
from app.schemas.paging import Page
from app.storage import reports
from app.storage.paging import decode_cursor, encode_cursor
from app.usecases import audit
from app.usecases.callers import Caller
from core.evaluation.reporting import BUNDLED_ID, read_bundled_report
from core.evaluation.reports.report import Heading, Report
from core.numerics.model_files import BUNDLED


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
