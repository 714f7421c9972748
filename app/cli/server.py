"""Commands that run on the server itself, with its settings."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from app.usecases.callers import COMMAND_LINE
from core.errors import SaysoError

if TYPE_CHECKING:
    from app.runtime.context import Context

commands = typer.Typer()

DONE_BUT_DAMAGED = 3  # an exit status, so that a scheduled job does not pass unnoticed


@contextmanager
def existing_context(*, or_temporary: bool = False) -> Iterator[Context]:
    from app.runtime.context import open_context, open_existing_context
    from app.settings import load_settings

    settings = load_settings()
    with ExitStack() as stack:
        try:
            context = stack.enter_context(open_existing_context(settings))
        except SaysoError as error:
            if not (or_temporary and error.code == "no_installation"):
                raise
            typer.echo("Sayso has no data here, so the result will not be stored.", err=True)
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="sayso-")))
            temporary = settings.model_copy(update={"data_dir": folder, "database_url": None})
            context = stack.enter_context(open_context(temporary))
        yield context


def _report_damage(rows: list[str], consequence: str) -> None:
    if rows:
        typer.echo(f"These rows cannot be decrypted. {consequence}", err=True)
        typer.echo("\n".join(f"  {row}" for row in rows), err=True)
        raise typer.Exit(DONE_BUT_DAMAGED)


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
    with existing_context() as context:
        typer.echo(keys.create_key(context, COMMAND_LINE, request).key)


@commands.command()
def sign_in_link(
    url: Annotated[
        str | None,
        typer.Option(
            envvar="SAYSO_URL",
            help="Where a browser finds the service. By default, where it last listened.",
        ),
    ] = None,
) -> None:
    """Print a one-time link that signs in to the console."""
    from app.usecases.admin import keys

    with existing_context() as context:
        typer.echo(keys.create_sign_in_link(context, url))


@commands.command()
def rotate_key(
    hand_over: Annotated[
        bool,
        typer.Option(
            help="Pass the new key to running processes. If someone who has the old key could "
            "write to the database, stop the service and turn this off."
        ),
    ] = True,
) -> None:
    """Encrypt all data with a new key, while the service runs.

    A key from SAYSO_ENCRYPTION_KEY is replaced by SAYSO_NEW_ENCRYPTION_KEY; a generated one, by
    another. If interrupted, run it again.
    """
    from app.usecases.admin.rotation import rotate

    with existing_context() as context, _working("Encrypting with the new key"):
        done = rotate(context, COMMAND_LINE, hand_over=hand_over)
    typer.echo(f"Moved {done.rows} rows from key {done.old_id} to key {done.new_id}.")
    if done.retired_file:
        typer.echo(
            f"Copy the new key, {context.settings.encryption_key_file}, to a safe place now."
        )
        typer.echo(f"Older backups need {done.retired_file}; move it to where you keep keys.")
    else:
        typer.echo("Copy the new key, SAYSO_NEW_ENCRYPTION_KEY, to a safe place now.")
        typer.echo("Set SAYSO_ENCRYPTION_KEY to the new key everywhere before the next restart.")
        typer.echo("Keep the old key for as long as you keep older backups.")
    _report_damage(done.damaged, "Parts and fingerprints were deleted; for a take, enrol again.")


@commands.command()
def compact() -> None:
    """Rewrite the database's files without any remains of erased people.

    Logins may get 503 meanwhile, and it needs free space of twice the database's size.
    """
    from app.usecases.admin import upkeep

    with existing_context() as context, _working("Compacting"):
        upkeep.compact(context)


@commands.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file to write.")]) -> None:
    """Copy the data to one file, while the service runs."""
    from app.usecases.admin.backups import back_up

    with existing_context() as context, _working("Backing up"):
        done = back_up(context, COMMAND_LINE, file)
    needs = " and the one whose id is ".join(done.key_ids)
    typer.echo(f"Wrote {done.speakers} speakers to {file}.")
    typer.echo(f"It needs the encryption key whose id is {needs}; keep that apart.")
    _report_damage(done.damaged, "A restore will leave them out, and with a take its enrolment.")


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
    keep_keys: Annotated[
        bool,
        typer.Option(
            "--keep-keys",
            help="Leave the backup's API keys valid in a new database. For a move, when no key "
            "has been revoked since the backup.",
        ),
    ] = False,
) -> None:
    """Put a backup's data in place of the current data.

    Over live data it undoes no erasure, replacement, suspension or revocation.
    """
    from app.settings import load_settings
    from app.usecases.admin import backups

    with _working("Restoring"):
        restored = backups.restore(
            load_settings(), COMMAND_LINE, file, key_file, replace=replace, keep_keys=keep_keys
        )
    done = restored.outcome
    erased = (
        f"; left out {done.erased} erased since" if done.erased or not done.unknown_since else ""
    )
    typer.echo(f"Restored {done.speakers} speakers{erased}.")
    if done.newer:
        typer.echo(f"Left out {done.newer} enrolments that have been replaced or changed since.")
    if done.later:
        typer.echo(f"Removed {done.later} later enrolments. Their speakers' records stay.")
    if done.unknown_since:
        typer.echo(
            "This database cannot know what followed the backup, made at "
            f"{done.unknown_since:%Y-%m-%d %H:%M} UTC. From your own records, repeat any later "
            "erasure, replaced enrolment, dropped take, suspension or revocation."
        )
    if done.revoked_keys:
        typer.echo(
            f"Its {done.revoked_keys} API keys may have been revoked since, so they are now. "
            "Make new ones with `sayso create-key`."
        )
    if restored.admin_key_file:
        typer.echo(f"A new admin key is in {restored.admin_key_file}.")
    _report_damage(restored.damaged, "They were left out, and with a take its enrolment.")
