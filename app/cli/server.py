"""Commands that run on the server itself, with its settings."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.usecases.callers import COMMAND_LINE
from core.errors import SaysoError

if TYPE_CHECKING:
    from app.runtime.context import Context

commands = typer.Typer()


def opened_context() -> AbstractContextManager[Context]:
    from app.runtime.context import open_context
    from app.settings import load_settings

    return open_context(load_settings())


def _working(message: str) -> AbstractContextManager[object]:
    from rich.console import Console

    return Console(stderr=True).status(message)


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes; one for each core.")] = 1,
) -> None:
    """Run the service."""
    from app import server

    server.serve(host, port, workers)


@commands.command()
def create_key(
    name: Annotated[str, typer.Option(help="What the key is for.")] = "admin",
    scope: Annotated[
        list[str] | None,
        typer.Option(help="verify, enroll, manage, metrics or admin (the default). Repeatable."),
    ] = None,
) -> None:
    """Make an API key on the server, with no other key."""
    from pydantic import ValidationError

    from app.usecases.admin import keys

    try:
        request = keys.KeyRequest.model_validate({"name": name, "scopes": scope or ["admin"]})
    except ValidationError as error:
        fault = error.errors()[0]
        raise SaysoError("invalid_request", f"{fault['loc'][0]}: {fault['msg']}") from None
    with opened_context() as context:
        typer.echo(keys.create_key(context, COMMAND_LINE, request).key)


@commands.command()
def sign_in_link(
    url: Annotated[
        str, typer.Option(envvar="SAYSO_URL", help="Where a browser finds the service.")
    ] = "http://127.0.0.1:8000",
) -> None:
    """Print a one-time link that signs in to the console."""
    from app.usecases.admin import keys

    with opened_context() as context:
        typer.echo(keys.create_sign_in_link(context, url))


@commands.command()
def rotate_key(
    hand_over: Annotated[
        bool,
        typer.Option(
            help="Pass the new key to running processes, encrypted with the old one. "
            "If the old key has leaked, stop the service and turn this off."
        ),
    ] = True,
) -> None:
    """Encrypt all data with a new key, while the service runs.

    A key from SAYSO_ENCRYPTION_KEY is replaced by SAYSO_NEW_ENCRYPTION_KEY; a generated one, by
    another. If interrupted, run it again.
    """
    from app.usecases.admin.rotation import rotate

    with opened_context() as context, _working("Encrypting with the new key"):
        done = rotate(context, COMMAND_LINE, hand_over=hand_over)
    typer.echo(f"Moved {done.rows} rows from key {done.old_id} to key {done.new_id}.")
    if done.retired_file:
        typer.echo(f"Older backups need {done.retired_file}; move it to where you keep keys.")
    else:
        typer.echo("Set SAYSO_ENCRYPTION_KEY to the new key everywhere before the next restart.")
        typer.echo("Keep the old key for as long as you keep older backups.")


@commands.command()
def compact() -> None:
    """Rewrite the database's files without any remains of erased people.

    Logins may get 503 meanwhile, and it needs free space of twice the database's size.
    """
    from app.usecases.admin import upkeep

    with opened_context() as context, _working("Compacting"):
        upkeep.compact(context)


@commands.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file to write.")]) -> None:
    """Copy the data to one file, while the service runs."""
    from app.usecases.admin.backups import back_up

    with opened_context() as context, _working("Backing up"):
        key_id = back_up(context, COMMAND_LINE, file)
    typer.echo(f"Wrote {file}. It needs the encryption key whose id is {key_id}; keep that apart.")


@commands.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="From `sayso backup`.")],
    key_file: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="The backup's encryption key, if not the current one."
        ),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Allow it over a database that has speakers.")
    ] = False,
) -> None:
    """Put a backup's data in place of the current data.

    People erased since the backup stay erased, and keys revoked since stay revoked.
    """
    from app.usecases.admin import backups

    with opened_context() as context, _working("Restoring"):
        done = backups.restore(context, COMMAND_LINE, file, key_file, replace=replace)
    typer.echo(f"Restored {done.speakers} speakers; left out {done.erased} erased since.")
