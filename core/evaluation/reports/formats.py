"""The forms in which a report can be saved."""

from typing import Literal, get_args

from core.evaluation.reports.page import to_html
from core.evaluation.reports.report import Report
from core.evaluation.reports.tables import to_csv

Format = Literal["json", "csv", "html"]

FORMATS: dict[str, Format] = {form: form for form in get_args(Format)}
MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "csv": "text/csv",
    "html": "text/html",
}


def render(report: Report, form: Format) -> bytes:
    if form == "json":
        return report.model_dump_json().encode()
    if form == "html":
        return to_html(report).encode()
    text = to_csv(report)
    return text.encode("ascii" if text.isascii() else "utf-8-sig")  # Excel needs the mark
