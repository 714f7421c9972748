"""The command that builds a set of models."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from core.errors import SaysoError

commands = typer.Typer()


@commands.command()
def train(
    corpus: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="Laid out as docs/methods.md says.")
    ],
    output: Annotated[Path, typer.Option(file_okay=False, help="For SAYSO_MODELS.")] = Path(
        "models"
    ),
    seed: int = 0,
    encoder_steps: Annotated[int, typer.Option(min=1)] = 6500,
    vad_steps: Annotated[int, typer.Option("--vad-steps", "--listener-steps", min=1)] = 3500,
    encoder: Annotated[
        str | None, typer.Option(help="Also calibrate with this SAYSO_ENCODER.")
    ] = None,
) -> None:
    """Train every model, calibrate them on the dev split, and measure them on the test split.

    It takes hours on a CPU, and uses a GPU if there is one. Run it again to resume, or after
    deleting a file to remake it and all that depends on it. The folder is replaced at the end.
    """
    if not all(map(find_spec, ("torch", "onnx"))):
        raise SaysoError("missing_extra", 'Training needs PyTorch: pip install ".[train]"')
    from rich.console import Console
    from rich.progress import Progress

    from core.training.build import Builder, Recipe

    with Progress(console=Console(stderr=True)) as bar:

        def stage(title: str, steps: int) -> Callable[[], None]:
            task = bar.add_task(title, total=steps)
            return lambda: bar.advance(task)

        Builder(corpus, output, Recipe(seed, encoder_steps, vad_steps, encoder), stage).build()
    typer.echo(f"The models are in {output}. To use them, set SAYSO_MODELS to that folder.")
