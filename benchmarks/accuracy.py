"""Error rates on a corpus's test split, of Sayso or of the peer on the same trials, as Markdown.

python -m benchmarks.accuracy CORPUS days [--encoder campplus | --peer campplus.onnx]
"""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.papers import sampled
from benchmarks.peer import Peer
from core.evaluation.corpora.conditions import CHANNEL_GRID, CLEAN, STANDARD_GRID, Condition
from core.evaluation.corpora.corpus import Corpus, Enrolment
from core.evaluation.corpora.manifest import AS_LISTED, Selection, load_corpus
from core.evaluation.corpora.protocol import Protocol, Scenario, Sitting
from core.evaluation.measuring import measure
from core.evaluation.metrics.error_rates import equal_error_rate
from core.evaluation.reports.tables import owners_accepted, percent
from core.evaluation.trials import Evaluator
from core.training.calibrate import ALL_METHODS
from core.training.calibration_corpus import NEAR_MISSES
from core.units import Array
from core.verification.engine import Engine
from core.verification.methods import ENHANCERS, SCORERS, Method
from core.verification.models import Models


@dataclass(frozen=True)
class Material:
    title: str = ""
    manifest: str = "phrases.csv"
    group: str | None = None
    selection: Selection = AS_LISTED
    takes: int | None = None


type Run = tuple[Material, Condition]

PHRASES, ONE_TAKE = Material(), Material("one take", takes=1)
SHARED = (Condition("canteen", 20, shared=True), Condition(shared=True, telephone=True))
SUITES: dict[str, list[Run]] = {
    "days": [
        (Material("reddots, one sitting", "sessions.csv", "reddots"), CLEAN),
        (Material("reddots, three", "sessions.csv", "reddots", Selection(sittings=3)), CLEAN),
        (Material("calls", "sessions.csv", "calls"), CLEAN),
    ],
    "standard": [(PHRASES, each) for each in STANDARD_GRID],
    "channels": [(PHRASES, each) for each in (*CHANNEL_GRID[1:], Condition(codec="amr"))],
    "shared": [*((PHRASES, each) for each in SHARED), (ONE_TAKE, CLEAN), (ONE_TAKE, SHARED[0])],
    "unseen": [(PHRASES, Condition(each, 5)) for each in ("cafe", "city", "vacuum", "music")],
    # Only the dev split has phrases that differ by one word.
    "near_misses": [
        (Material("dev", group="zh", selection=Selection("dev", near_misses=NEAR_MISSES)), CLEAN)
    ],
    "methods": [(PHRASES, each) for each in (CLEAN, Condition("white", 5), Condition("babble", 5))],
}


def corpus_of(material: Material, options: argparse.Namespace) -> Corpus:
    selection = replace(material.selection, split=material.selection.split or options.split)
    corpus = load_corpus(options.corpus / material.manifest, selection)
    probes = tuple(each for each in corpus.probes if material.group in (None, each.group))
    return sampled(replace(corpus, probes=probes), options.probes)


def evaluators(
    engine: Engine, options: argparse.Namespace
) -> Iterator[tuple[str, Evaluator, Condition]]:
    for material, runs in groupby(SUITES[options.suite], lambda run: run[0]):
        evaluator = Evaluator(
            engine,
            corpus_of(material, options),
            impostors=options.impostors,
            wrong_phrase=options.suite != "methods" and not options.voices_only,
            takes=material.takes,
        )
        for _, condition in runs:
            yield ", ".join(filter(None, [material.title, condition.name])), evaluator, condition


def sayso_rows(engine: Engine, options: argparse.Namespace) -> Iterator[Sequence[str]]:
    yield [
        "%",
        "Owners",
        "Impostors",
        "Worst group",
        "Wrong phrase",
        "Near miss",
        "Enrolment refused",
        "EER",
    ]
    for name, evaluator, condition in evaluators(engine, options):
        results = measure(condition, evaluator.run(condition, [Method()]))
        whole = results[0]
        yield [
            name,
            owners_accepted(whole.false_reject_rate, whole.false_reject_interval),
            percent(whole.false_accept_rate, whole.false_accept_interval),
            percent(max(each.false_accept_rate or 0 for each in results)),
            percent(whole.wrong_phrase_accept_rate),
            percent(whole.near_miss_accept_rate),
            percent(whole.enrolment_refused_rate),
            percent(whole.eer),
        ]


def method_rows(engine: Engine, options: argparse.Namespace) -> Iterator[Sequence[str]]:
    runs = [measure(at, each.run(at, ALL_METHODS)) for _, each, at in evaluators(engine, options)]
    results = [result for run in runs for result in run if result.group is None]

    def cell(enhancer: str, scorer: str) -> str:
        own = [each for each in results if (each.enhancer, each.scorer) == (enhancer, scorer)]
        eer = float(np.mean([each.eer or 0 for each in own]))
        return f"{percent(eer)} / {percent(max(each.false_accept_rate or 0 for each in own))}"

    yield ["Mean EER / most impostors accepted, %", *SCORERS]
    yield from ([name, *(cell(name, scorer) for scorer in SCORERS)] for name in ENHANCERS)


def peer_rows(engine: Engine, options: argparse.Namespace) -> Iterator[Sequence[str]]:
    peer = Peer(options.peer)

    @cache
    def enrolled(protocol: Protocol, enrolment: Enrolment, sitting: Sitting) -> Array:
        return peer.enrol(protocol.enrolment_audio(enrolment, sitting))

    yield ["%", "EER"]
    for name, evaluator, condition in evaluators(engine, options):
        protocol, sitting = evaluator.protocol, Scenario.of(condition, evaluator.takes).enrolment
        scores: dict[str, list[float]] = {"target": [], "impostor": []}
        for take in protocol.corpus.probes:
            meeting = next(protocol.meetings(take, condition))
            heard = peer.embed(meeting.samples)
            for kind, enrolment in meeting.claims:
                if kind in scores:
                    scores[kind].append(float(heard @ enrolled(protocol, enrolment, sitting)))
        yield [name, percent(equal_error_rate(*scores.values()))]


def print_table(rows: Iterable[Sequence[str]]) -> None:
    for number, row in enumerate(rows):
        print(
            f"| {' | '.join(row)} |" + ("" if number else "\n" + "|---" * len(row) + "|"),
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("suite", choices=SUITES, help="`methods` runs every enhancer and scorer")
    parser.add_argument("--split", default="test")
    parser.add_argument("--models", type=Path, help="as SAYSO_MODELS")
    parser.add_argument("--encoder", help="as SAYSO_ENCODER")
    parser.add_argument("--peer", type=Path, help="measure CAM++ alone, from benchmarks.peer")
    parser.add_argument("--probes", type=int, help="at most so many (default: all)")
    parser.add_argument("--impostors", type=int, help="at most so many a probe (default: all)")
    parser.add_argument("--voices-only", action="store_true", help="try no wrong phrases")
    options = parser.parse_args()
    engine = Engine(Models(options.models, encoder=options.encoder))
    print(f"Models {engine.model_version}, split {options.split}.\n")
    rows = peer_rows if options.peer else method_rows if options.suite == "methods" else sayso_rows
    with threadpool_limits(1):
        print_table(rows(engine, options))


if __name__ == "__main__":
    main()
