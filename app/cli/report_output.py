"""A report in the terminal, or in a file."""

import textwrap
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from core.errors import SaysoError
from core.evaluation.reports import tables
from core.evaluation.reports.formats import FORMATS, Format
from core.evaluation.reports.report import Report, grouped, widest

MAX_METHODS_IN_FULL = 4
HEADING_WIDTH = 9  # leaves the room to the cells, so that a row fits 80 columns


def format_of(path: Path) -> Format:
    """Asked before the long work, so that a slip in the name does not lose its result."""
    form = FORMATS.get(path.suffix.lower().removeprefix("."))
    if form is None or not path.parent.is_dir():
        raise SaysoError(
            "invalid_request", f"{path}: name a .json, .csv or .html file in a folder that exists."
        )
    return form


def print_report(report: Report) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(report.name, style="bold")
    console.print(
        f"Report {report.id}: {report.speakers} speakers, models {report.model_version}, "
        f"thresholds set for {100 * report.false_accept_rate:g}% false accepts."
    )
    for note in report.notes:
        console.print(note, style="yellow")
    by_method = grouped(widest(report.results), lambda result: result.method)
    shown = [
        tables.result_table(tables.method_label(method), results, brief=True)
        for method, results in by_method.items()
        if len(by_method) <= MAX_METHODS_IN_FULL
    ]
    for table in [*shown, tables.gain_table(report), tables.summary_table(report)]:
        if table.rows:
            console.print()
            console.print(table.title, style="bold")
            console.print(table.caption, style="dim")
            console.print(_drawn(table))
    if not report.results:
        console.print("No result matches the filter.")
    elif not shown:
        console.print("Each condition's results are in the JSON, CSV and HTML forms.")


def _drawn(table: tables.Table) -> Table:
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(table.header):
        heading = textwrap.fill(name, HEADING_WIDTH)
        drawn.add_column(heading, justify="right" if index else "left", overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(Text, row))
    return drawn
