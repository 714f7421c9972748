"""`sayso keys`."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from app.cli.client import DEFAULT_URL, AsJson, Client, Columns, Json, Key, Url, given
from app.cli.terminal import add_group, local_time

commands = typer.Typer()
keys = add_group(commands, "keys", "List, create and revoke API keys.")


def _state(key: Json) -> str:
    if key["revoked_at"]:
        return "revoked"
    expired = key["expires_at"] and datetime.fromisoformat(key["expires_at"]) < datetime.now(UTC)
    return "expired" if expired else "valid"


COLUMNS: Columns = {
    "Id": lambda key: key["id"],
    "Name": lambda key: key["name"],
    "Scopes": lambda key: ",".join(key["scopes"]),
    "Made": lambda key: local_time(key["created_at"]),
    "Expires": lambda key: local_time(key["expires_at"]),
    "State": _state,
}


@keys.command("list")
def list_keys(url: Url = DEFAULT_URL, key: Key = None, as_json: AsJson = False) -> None:
    """List the keys, without their secrets (the default)."""
    client = Client(url, key, as_json)
    client.show_all(list(client.every("admin", "keys")), COLUMNS, "No stored keys.")


@keys.command()
def create(
    name: Annotated[str, typer.Argument(help="What the key is for.")],
    scope: Annotated[
        list[str],
        typer.Option(
            help="verify, enroll, learn, manage, support, label, metrics or admin. Repeatable."
        ),
    ],
    expires: Annotated[
        str | None, typer.Option(help="A date or a time; UTC unless it says.")
    ] = None,
    max_false_accept_rate: Annotated[
        float | None, typer.Option(help="The loosest rate that it may ask for.")
    ] = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Make a key, and print it this once."""
    client = Client(url, key, as_json)
    scopes = [part.strip() for each in scope for part in each.split(",")]
    limits = given(expires_at=expires, max_false_accept_rate=max_false_accept_rate)
    made = client.call("POST", "admin", "keys", json={"name": name, "scopes": scopes, **limits})
    client.show(made, made["key"])


@keys.command()
def revoke(
    key_id: Annotated[str, typer.Argument(metavar="ID", help="As `sayso keys` lists it.")],
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Revoke a key, at once and in every replica."""
    client = Client(url, key, as_json)
    client.send("DELETE", "admin", "keys", key_id)
    client.show({"revoked": key_id}, f"Revoked {key_id}.")
