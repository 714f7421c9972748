"""Commands that measure and calibrate, on the server itself and with its settings."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.server import existing_context
from core.errors import SaysoError
from core.verification.methods import AUTO, Method

commands = typer.Typer()

CORPUS_FORMS = "A CSV manifest, a folder of speaker/phrase/* recordings, or a zip of either."
MAX_PROCESSES_UNASKED = 4  # each makes its own voiceprints, and keeps its own copy of the speech


class Output(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    HTML = "html"


def _listed(help_text: str) -> Any:
    return typer.Option(help=f"{help_text} Repeat it, or separate by commas.")


@contextmanager
def _progress(description: str) -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=None)
        yield lambda more, total: bar.update(task, advance=more, total=total)


@commands.command()
def evaluate(
    call: typer.Context,
    corpus: Annotated[
        Path | None, typer.Argument(help=f"{CORPUS_FORMS} Without it: the enrolled speakers.")
    ] = None,
    enhancer: Annotated[list[str] | None, _listed("Default nnsc; none is always added.")] = None,
    scorer: Annotated[list[str] | None, _listed("Default fusion.")] = None,
    dictionary: Annotated[str, typer.Option(help="The noise dictionary, as in /verify.")] = AUTO,
    grid: Annotated[str, typer.Option(help="standard, paper, channels or clean.")] = "standard",
    noise: Annotated[list[str] | None, _listed("Noises to add, in place of --grid.")] = None,
    snr: Annotated[list[str] | None, _listed("Their SNRs in dB, in place of --grid.")] = None,
    room: Annotated[bool, typer.Option("--room", help="Also in a room.")] = False,
    telephone: Annotated[bool, typer.Option("--telephone", help="Also by telephone.")] = False,
    shared: Annotated[bool, typer.Option("--shared", help="Also on one shared device.")] = False,
    channel: Annotated[
        list[str] | None, _listed("Also through these: microphone, or a codec such as gsm or amr.")
    ] = None,
    sittings: Annotated[int | None, typer.Option(help="Enrol from so many first sessions.")] = None,
    near_miss: Annotated[list[str] | None, _listed("Phrases that differ by a word or two.")] = None,
    split: Annotated[str | None, typer.Option(help="Default: the only split, or test.")] = None,
    impostors: Annotated[int | None, typer.Option(help="At most so many for a probe.")] = None,
    seed: Annotated[int, typer.Option(help="For the noise, rooms and impostors.")] = 0,
    name: Annotated[str | None, typer.Option(help="The report's title.")] = None,
    form: Annotated[Output, typer.Option("--format", help="For standard output.")] = Output.TABLE,
    output: Annotated[
        list[Path] | None,
        typer.Option(dir_okay=False, help="Also write a .json, .csv or .html file. Repeatable."),
    ] = None,
    processes: Annotated[
        int | None, typer.Option(min=1, help="Default: one a core, and four at most.")
    ] = None,
) -> None:
    """Measure error rates on a corpus, and store the report."""
    from pydantic import ValidationError

    from app.cli.report_output import format_of, print_report
    from app.usecases.evaluation import local_evaluation
    from core.evaluation.plan import Plan
    from core.evaluation.reports.formats import FORMATS, render

    try:
        given = {field: call.params[field] for field in Plan.model_fields}
        plan = Plan.model_validate({k: v for k, v in given.items() if v is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        raise SaysoError("invalid_request", f"--{fault['loc'][0]}: {fault['msg']}") from None
    files = {path: format_of(path) for path in output or []}
    processes = processes or min(os.cpu_count() or 1, MAX_PROCESSES_UNASKED)
    with (
        existing_context(or_temporary=corpus is not None) as context,
        _progress("Scoring") as progress,
    ):
        report = local_evaluation.evaluate(
            context, corpus, plan, processes=processes, progress=progress
        )
    for path, file_form in files.items():
        path.write_bytes(render(report, file_form))
    if form is Output.TABLE:
        print_report(report)
    else:
        sys.stdout.buffer.write(render(report, FORMATS[form]))


@commands.command()
def calibrate(
    corpus: Annotated[
        Path | None, typer.Argument(help=f"{CORPUS_FORMS} Without it: the labelled attempts.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="Default: the only split, or dev.")] = None,
    methods: Annotated[
        str | None,
        typer.Option(help="Only these pairs, as in nnsc:fusion,*:ivector. Default: all."),
    ] = None,
    reset: Annotated[
        bool, typer.Option("--reset", help="Go back to the models' own calibration.")
    ] = False,
) -> None:
    """Refit fusion and thresholds on your own speakers.

    The result is stored in the database, and every replica uses it within a second.
    """
    if (reset and corpus) or ((split or methods) and not corpus):
        raise SaysoError(
            "invalid_request", "Give CORPUS (and its options), or --reset, or neither."
        )
    from app.settings import matching_methods
    from app.usecases.evaluation import calibration

    try:
        chosen = [Method(*pair) for pair in matching_methods(methods)] if methods else []
    except ValueError as error:
        raise SaysoError("invalid_request", f"--methods: {error}") from None
    with existing_context() as context, _progress("Calibrating") as progress:
        if corpus:
            version = calibration.from_corpus(context, corpus, split, chosen, progress)
        else:
            version = calibration.reset(context) if reset else calibration.from_attempts(context)
    typer.echo(f"The model version is now {version}.")


@commands.command()
def worker() -> None:
    """Run the tasks of queued evaluations. With PostgreSQL, any number of machines can."""
    from app.jobs.worker import work
    from app.settings import load_settings

    work(load_settings())
