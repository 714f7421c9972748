"""The entry point, into which every module of commands is plugged."""

import sys
from typing import Annotated

import typer

from app import __version__
from app.cli import demo, evaluation, keys, live_eer, reports, server, speakers, trail, train, voice
from core.errors import SaysoError

USER_ERROR = 2

sayso = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # a plain traceback shows no local variables, and so no keys
    rich_markup_mode=None,  # importing Rich would double the time that --help takes
)
for module in (server, demo, voice, speakers, trail, live_eer, keys, reports, evaluation, train):
    sayso.add_typer(module.commands)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"sayso {__version__}")
        raise typer.Exit


@sayso.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Verifies a spoken passphrase, and keeps working in noise."""


def main() -> None:
    try:
        sayso(prog_name="sayso")
    except (SaysoError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(USER_ERROR)
