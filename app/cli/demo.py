"""`sayso demo`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from app.cli.terminal import print_table

commands = typer.Typer()

TITLES = ("Who tries as Alice", "SNR", "Score", "Threshold", "Decision")


@commands.command()
def demo(
    save: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="A folder for the noisy and the enhanced recordings."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the replies as JSON.")] = False,
) -> None:
    """Enrol and verify the example voices, in a scratch folder.

    It needs no running service, and reads none of the settings.
    """
    from rich.console import Console

    with Console(stderr=True).status("Enrolling Alice, then trying to log in as her"):
        from app.usecases.voice.demo import PASSPHRASE, run_demo

        tries = run_demo(save)
    if as_json:
        replies = [{"who": who, **reply.model_dump(mode="json")} for who, reply in tries.items()]
        typer.echo(json.dumps(replies, indent=2))
        return
    typer.echo(f'Alice enrolled with three takes of "{PASSPHRASE}"\n')
    rows = [
        (
            who,
            None if reply.quality.snr_db is None else f"{reply.quality.snr_db:.0f} dB",
            None if reply.score is None else f"{reply.score:.1f}",
            f"{reply.threshold:.1f}",
            ": ".join(filter(None, [reply.decision, reply.reason])),
        )
        for who, reply in tries.items()
    ]
    print_table(TITLES, rows)
    typer.echo("\nThese voices are synthetic. Try your own in the console of `sayso serve`.")
    if save:
        typer.echo(f"The noisy and the enhanced recordings are in {save}.")
