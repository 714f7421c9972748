"""Finished reports, each beside its heading, so that a listing reads little."""

from collections.abc import Iterator

from sqlalchemy import Connection, delete, insert, select

from app.storage.evaluation_tables import reports
from core.evaluation.reports.report import Heading, Report

BATCH_ROWS = 100


def add(connection: Connection, report: Report) -> None:
    heading = report.model_dump_json(include=set(Heading.model_fields))
    row = {"id": report.id, "heading": heading, "report": report.model_dump_json()}
    connection.execute(insert(reports), row)


def find(connection: Connection, report_id: str) -> Report | None:
    text = connection.scalar(select(reports.c.report).where(reports.c.id == report_id))
    return None if text is None else Report.model_validate_json(text)


def headings(connection: Connection, before_id: str | None) -> Iterator[Heading]:
    """Newest first."""
    newest = select(reports.c.heading).order_by(reports.c.id.desc()).limit(BATCH_ROWS)
    while True:
        query = newest.where(reports.c.id < before_id) if before_id else newest
        batch = [Heading.model_validate_json(text) for text in connection.scalars(query)]
        if not batch:
            return
        yield from batch
        before_id = batch[-1].id


def remove(connection: Connection, report_id: str) -> bool:
    return connection.execute(delete(reports).where(reports.c.id == report_id)).rowcount > 0
