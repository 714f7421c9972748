"""Repeats both papers' experiments, and writes their tables and figures.

python -m benchmarks.papers CORPUS --cache FOLDER [--probes 300] [--impostors 4]
"""

import argparse
import hashlib
import os
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter
from rich.progress import Progress

from benchmarks.replication import figures, page
from benchmarks.replication.measured import Measured, tasks
from benchmarks.replication.signals import analyse
from core.errors import SaysoError
from core.evaluation.corpora.corpus import Corpus
from core.evaluation.corpora.manifest import Selection, load_corpus
from core.evaluation.reports.report import Result
from core.evaluation.runs import Task, run_tasks
from core.evaluation.trials import Evaluator
from core.verification.engine import Engine
from core.verification.models import Models

RESULTS = TypeAdapter(list[Result])
IMAGES = "."


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="with the five noises in noise/")
    parser.add_argument("--split", default="test")
    parser.add_argument("--impostors", type=int, help="at most so many a probe (default: all)")
    parser.add_argument("--probes", type=int, help="at most so many (default: all)")
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    parser.add_argument("--models", type=Path, help="default: the bundled ones")
    parser.add_argument(
        "--cache",
        type=Path,
        required=True,
        help="keeps finished conditions; empty it when the code changes and the models do not",
    )
    parser.add_argument("--output", type=Path, default=Path("docs/papers/tables.md"))
    return parser.parse_args()


def sampled(corpus: Corpus, probes: int | None) -> Corpus:
    """Evenly spaced in the speakers' order, so that each keeps their share of the whole."""
    ordered = sorted(corpus.probes, key=lambda take: (take.group, take.speaker, take.phrase))
    count = min(probes or len(ordered), len(ordered))
    return replace(corpus, probes=tuple(ordered[n * len(ordered) // count] for n in range(count)))


@contextmanager
def open_evaluator(options: argparse.Namespace) -> Iterator[Evaluator]:
    corpus = sampled(load_corpus(options.corpus, Selection(options.split)), options.probes)
    yield Evaluator(
        Engine(Models(options.models)), corpus, impostors=options.impostors, wrong_phrase=False
    )


def results_of(options: argparse.Namespace, engine: Engine, corpus: Corpus) -> list[Result]:
    takes = [take.name for enrolment in corpus.enrolments for take in enrolment.takes]
    inputs = engine.model_version, options.impostors, takes, [take.name for take in corpus.probes]

    def cached(task: Task) -> Path:
        return Path(options.cache, hashlib.sha256(repr((inputs, task)).encode()).hexdigest()[:24])

    options.cache.mkdir(parents=True, exist_ok=True)
    remaining = [task for task in tasks() if not cached(task).exists()]
    with Progress() as progress:
        bar = progress.add_task("Probes", total=len(remaining) * len(corpus.probes))
        for task, results in run_tasks(
            partial(open_evaluator, options),
            remaining,
            processes=options.processes,
            advance=partial(progress.advance, bar),
        ):
            unfinished = cached(task).with_suffix(".part")
            unfinished.write_bytes(RESULTS.dump_json(results))
            unfinished.replace(cached(task))
            progress.console.print(f"Finished {task.condition.name}")
    return [r for task in tasks() for r in RESULTS.validate_json(cached(task).read_bytes())]


def method_text(options: argparse.Namespace, engine: Engine, corpus: Corpus, clean: Result) -> str:
    caps = {"probes": options.probes, "impostors": options.impostors}
    cap = "".join(f" --{name} {most}" for name, most in caps.items() if most)
    used = sampled(corpus, options.probes).probes
    which = "all" if len(used) == len(corpus.probes) else f"{len(used)}, evenly spaced, of"
    whom = f"at most {options.impostors}" if options.impostors else "all"
    prose = (
        f"Measured on {which} the {len(corpus.probes)} probes of the {options.split} split, "
        f"from {len({p.speaker for p in used})} "
        f"speakers, with models `{engine.model_version}`. Each probe is tried against its own "
        f"voiceprint and {whom} others of its phrase and group, which gives {clean.targets:,} "
        f"target and {clean.impostors:,} impostor trials a condition. This command writes the page:"
    )
    command = f"python -m benchmarks.papers CORPUS --split {options.split}{cap} --cache FOLDER"
    return f"{textwrap.fill(prose, 100)}\n\n```sh\n{command}\n```"


def main() -> None:
    options = parse_options()
    engine, corpus = (
        Engine(Models(options.models)),
        load_corpus(options.corpus, Selection(options.split)),
    )
    used = sampled(corpus, options.probes)
    signals = analyse(engine, used)
    measured = Measured(results_of(options, engine, used))
    method = method_text(options, engine, corpus, measured.result("none", "white", None))
    figures.draw(measured, signals, options.output.parent / IMAGES)
    text = page.markdown(measured, signals, method=method, images=IMAGES)
    options.output.write_text(text, encoding="utf-8")
    print(f"Wrote {options.output}")


if __name__ == "__main__":
    try:
        main()
    except SaysoError as error:
        raise SystemExit(error.detail) from error
