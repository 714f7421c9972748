"""`sayso eer`."""

from typing import Annotated, Literal

import typer

from app.cli import filters
from app.cli.client import DEFAULT_URL, AsJson, Client, Columns, Json, Key, Url, given

commands = typer.Typer()

# For each breakdown, the fields that name one of its groups.
NAMED_BY = {
    "period": ("period",),
    "snr": ("min_snr", "max_snr"),
    "bandwidth": ("min_bandwidth_hz", "max_bandwidth_hz"),
    "phrase": ("phrase_id",),
    "key": ("key_id",),
    "rate": ("setting",),
    "model_version": ("model_version",),
}


def _percent(rate: float | None) -> str | None:
    return None if rate is None else f"{rate:.2%}"


def _group(by: str, figures: Json) -> str:
    ends = ("" if figures[name] is None else str(figures[name]) for name in NAMED_BY[by])
    return f"{by} {'..'.join(ends) or '-'}"


COLUMNS: Columns = {
    "Group": lambda row: row["group"],
    "Genuine": lambda row: row["genuine"],
    "Impostor": lambda row: row["impostor"],
    "Owners rejected": lambda row: _percent(row["false_reject_rate"]),
    "Impostors accepted": lambda row: _percent(row["false_accept_rate"]),
    "EER": lambda row: _percent(row["eer"]),
}


@commands.command()
def eer(
    phrase: filters.Phrase = None,
    key_id: filters.KeyId = None,
    false_accept_rate: filters.Rate = None,
    enhancer: Annotated[str | None, typer.Option(help="By default, the service's.")] = None,
    scorer: Annotated[str | None, typer.Option(help="By default, the service's.")] = None,
    model_version: Annotated[str | None, typer.Option(help="One version, or all.")] = None,
    since: filters.Since = None,
    until: filters.Until = None,
    time_zone: filters.TimeZone = "UTC",
    period: Literal["day", "week", "month"] = "month",
    as_csv: Annotated[bool, typer.Option("--csv", help="Print it as CSV.")] = False,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Show the error rates of the labelled attempts."""
    client = Client(url, key, as_json)
    query = given(phrase_id=phrase, key_id=key_id, false_accept_rate=false_accept_rate)
    query |= given(enhancer=enhancer, scorer=scorer, model_version=model_version)
    query |= given(since=since, until=until, time_zone=time_zone, period=period)
    if as_csv:
        typer.echo(client.send("GET", "admin", "eer", params=query | {"format": "csv"}), nl=False)
        return
    report = client.call("GET", "admin", "eer", params=query)
    if as_json:
        client.show(report)
        return
    rows = [report | {"group": "all"}]
    for by in NAMED_BY:
        if len(groups := report[f"by_{by}"]) > 1:
            rows += [group | {"group": _group(by, group)} for group in groups]
    client.show_all(rows, COLUMNS, "")
    for note in filter(None, [report["reason"], *report["notes"]]):
        typer.echo(note)
