"""`sayso reports`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.client import DEFAULT_URL, AsJson, Client, Columns, Json, Key, Url, given
from app.cli.terminal import add_group, local_time
from core.verification.methods import Enhancer, Scorer

commands = typer.Typer()
reports = add_group(commands, "reports", "List, read and save evaluation reports.")

ReportId = Annotated[str, typer.Argument(metavar="ID", help="As `sayso reports` lists it.")]


def _lowest_eer(report: Json) -> str | None:
    measured = [each for each in report["summary"] if each["mean_eer"] is not None]
    best = min(measured, key=lambda each: each["mean_eer"], default=None)
    return best and f"{best['mean_eer']:.2%} ({best['enhancer']} + {best['scorer']})"


COLUMNS: Columns = {
    "Id": lambda report: report["id"],
    "Name": lambda report: report["name"],
    "Made": lambda report: local_time(report["created_at"]),
    "Lowest mean EER": _lowest_eer,
}


@reports.command("list")
def list_reports(url: Url = DEFAULT_URL, key: Key = None, as_json: AsJson = False) -> None:
    """List the stored reports (the default)."""
    client = Client(url, key, as_json)
    when_empty = "No reports. `sayso evaluate` makes one."
    client.show_all(list(client.every("admin", "reports")), COLUMNS, when_empty)


@reports.command()
def show(
    report_id: ReportId,
    enhancer: Annotated[Enhancer | None, typer.Option(help="Only this one.")] = None,
    scorer: Annotated[Scorer | None, typer.Option(help="Only this one.")] = None,
    output: Annotated[
        Path | None, typer.Option(help="Save it instead, as a new .html, .csv or .json file.")
    ] = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Print a report's tables, or save it."""
    client = Client(url, key, as_json)
    target, query = ("admin", "reports", report_id), given(enhancer=enhancer, scorer=scorer)
    if output:
        query["format"] = output.suffix[1:].lower()
        if query["format"] not in ("html", "csv", "json"):
            client.fail("invalid_request", "The name of --output must end in .html, .csv or .json.")
        client.save(client.send("GET", *target, params=query), output)
    elif as_json:
        client.show(client.call("GET", *target, params=query))
    else:
        from app.cli.report_output import print_report
        from core.evaluation.reports.report import Report

        print_report(Report.model_validate(client.call("GET", *target, params=query)))


@reports.command()
def delete(
    report_id: ReportId, url: Url = DEFAULT_URL, key: Key = None, as_json: AsJson = False
) -> None:
    """Delete a stored report."""
    client = Client(url, key, as_json)
    client.send("DELETE", "admin", "reports", report_id)
    client.show({"deleted": report_id}, f"Deleted {report_id}.")
