"""`sayso attempts`, `label`, `counts`, `refusals` and `audit`."""

from typing import Annotated, Literal

import typer

from app.cli import filters
from app.cli.client import DEFAULT_URL, AsJson, Client, Columns, Json, Key, Url, given
from app.cli.terminal import add_group, local_time
from app.cli.voice import explained, outcome

commands = typer.Typer()
attempts = add_group(commands, "attempts", "List and show login attempts.")

AttemptId = Annotated[str, typer.Argument(metavar="ID", help="As `sayso attempts` lists it.")]

WHEN_AND_WHO: Columns = {
    "Time": lambda row: local_time(row["created_at"]),
    "Speaker": lambda row: row["speaker_id"],
    "Passphrase": lambda row: row["phrase_id"],
}
ATTEMPT_COLUMNS: Columns = {
    "Id": lambda attempt: attempt["attempt_id"],
    **WHEN_AND_WHO,
    "Decision": outcome,
    "Reference": lambda attempt: attempt["reference"],
    "Label": lambda attempt: attempt["label"],
}
REFUSAL_COLUMNS: Columns = {
    **WHEN_AND_WHO,
    "Error": lambda refusal: refusal["code"],
    "Reference": lambda refusal: refusal["reference"],
    "Request": lambda refusal: refusal["request_id"],
}
EVENT_COLUMNS: Columns = {
    **WHEN_AND_WHO,
    "Action": lambda event: event["action"],
    "Actor": lambda event: event["actor"],
    "Detail": lambda event: event["detail"] and " ".join(event["detail"].split()),
}


@attempts.command("list")
def list_attempts(
    speaker: filters.Speaker = None,
    phrase: filters.Phrase = None,
    reference: filters.Reference = None,
    decision: Annotated[str | None, typer.Option(help="accept, reject or inconclusive.")] = None,
    reason: Annotated[str | None, typer.Option(help="Such as replay.")] = None,
    label: Annotated[str | None, typer.Option(help="genuine, impostor or unlabelled.")] = None,
    key_id: filters.KeyId = None,
    false_accept_rate: filters.Rate = None,
    since: filters.Since = None,
    until: filters.Until = None,
    time_zone: filters.TimeZone = "UTC",
    limit: filters.Limit = 50,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List the newest attempts (the default)."""
    client = Client(url, key, as_json)
    query = given(speaker_id=speaker, phrase_id=phrase, reference=reference, key_id=key_id)
    query |= given(decision=decision, reason=reason, label=label)
    query |= given(false_accept_rate=false_accept_rate)
    query |= given(since=since, until=until, time_zone=time_zone)
    found = client.first(limit, "admin", "attempts", **query)
    client.show_all(found, ATTEMPT_COLUMNS, "No such attempts.")


@attempts.command()
def show(
    attempt_id: AttemptId, url: Url = DEFAULT_URL, key: Key = None, as_json: AsJson = False
) -> None:
    """Show one attempt, and the key that made it."""
    client = Client(url, key, as_json)
    attempt = client.call("GET", "admin", "attempts", attempt_id)
    facts = {title: cell(attempt) for title, cell in WHEN_AND_WHO.items()} | {
        "Reference": attempt["reference"],
        "Key": " ".join(filter(None, [attempt["key_id"], attempt["key_name"]])),
        "Label": attempt["label"],
    }
    known = (f"  {title}: {fact}" for title, fact in facts.items() if fact)
    client.show(attempt, *explained(attempt), *known)


@commands.command("label")
def label_attempt(
    attempt_id: AttemptId,
    label: Annotated[Literal["genuine", "impostor", "none"], typer.Argument()],
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Record who an attempt really was. `none` takes the label off."""
    client = Client(url, key, as_json)
    target = ("admin", "attempts", attempt_id, "label")
    if label == "none":
        client.send("DELETE", *target)
    else:
        client.send("PUT", *target, json={"label": label})
    reply = {"attempt_id": attempt_id, "label": None if label == "none" else label}
    client.show(reply, f"Labelled {attempt_id}: {label}.")


@commands.command()
def counts(
    speaker: filters.Speaker = None,
    phrase: filters.Phrase = None,
    key_id: filters.KeyId = None,
    since: filters.Since = None,
    until: filters.Until = None,
    time_zone: filters.TimeZone = "UTC",
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Count attempts by decision and reason."""
    client = Client(url, key, as_json)
    query = given(speaker_id=speaker, phrase_id=phrase, key_id=key_id)
    query |= given(since=since, until=until, time_zone=time_zone)
    counted = client.call("GET", "admin", "counts", params=query)

    def share(count: Json) -> str:
        return f"{count['attempts'] / counted['attempts']:.1%}"

    columns: Columns = {"Decision": outcome, "Attempts": lambda n: n["attempts"], "Share": share}
    client.show_all(counted["by_outcome"], columns, "No such attempts.")


@commands.command()
def refusals(
    speaker: filters.Speaker = None,
    reference: filters.Reference = None,
    code: Annotated[str | None, typer.Option(help="The error's, such as locked_out.")] = None,
    since: filters.Since = None,
    until: filters.Until = None,
    time_zone: filters.TimeZone = "UTC",
    limit: filters.Limit = 50,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List requests to verify that got an error."""
    client = Client(url, key, as_json)
    query = given(speaker_id=speaker, reference=reference, code=code)
    query |= given(since=since, until=until, time_zone=time_zone)
    found = client.first(limit, "admin", "refusals", **query)
    client.show_all(found, REFUSAL_COLUMNS, "No such refusals.")


@commands.command()
def audit(
    speaker: filters.Speaker = None,
    action: Annotated[str | None, typer.Option(help="Such as erase or unlock.")] = None,
    actor: Annotated[str | None, typer.Option(help="A key's id, or command-line.")] = None,
    subject: Annotated[str | None, typer.Option(help="Finds a speaker after erasure.")] = None,
    request_id: Annotated[str | None, typer.Option(help="A reply's X-Request-ID.")] = None,
    since: filters.Since = None,
    until: filters.Until = None,
    time_zone: filters.TimeZone = "UTC",
    limit: filters.Limit = 50,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List who changed, erased or exported what."""
    client = Client(url, key, as_json)
    query = given(speaker_id=speaker, action=action, actor=actor, subject=subject)
    query |= given(request_id=request_id, since=since, until=until, time_zone=time_zone)
    found = client.first(limit, "admin", "audit", **query)
    client.show_all(found, EVENT_COLUMNS, "No such events.")
