"""Error rates on a corpus's test split, beside the peer's on the same trials, as Markdown.

python -m benchmarks.accuracy CORPUS standard --peer campplus.onnx --cache FOLDER
"""

import argparse
import hashlib
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from rich.progress import track

from benchmarks.papers import sampled
from benchmarks.peer import Peer
from core.evaluation.corpora.conditions import STANDARD_GRID, Condition
from core.evaluation.corpora.corpus import Corpus
from core.evaluation.corpora.manifest import load_corpus
from core.evaluation.corpora.protocol import Protocol
from core.evaluation.metrics.error_rates import equal_error_rate
from core.evaluation.reporting import write_bundled_report
from core.evaluation.trials import Evaluator, Trials
from core.units import Array, Samples, unit_length
from core.verification.engine import Engine
from core.verification.methods import ENHANCERS, SCORERS, Method

Value = TypeVar("Value")
Scored = Mapping[Condition, Mapping[Method, Trials]]

UNSEEN = ("cafe", "city", "vacuum", "music")
GRIDS = {
    "standard": STANDARD_GRID,
    "unseen": tuple(Condition(noise, snr) for noise in UNSEEN for snr in (0, 10)),
    "channels": (
        Condition(telephone=True),
        Condition("canteen", 10, telephone=True),
        Condition("canteen", 20, shared=True),
        Condition("fan", 10, shared=True),
        Condition(shared=True, telephone=True),
    ),
    "methods": (Condition(), Condition("white", 0), Condition("babble", 0), Condition("fan", 10)),
}
DEFAULT = Method()
VOICES = ("target", "impostor")
# Fusion computes these anyway.
PARTS = (Method("none", "encoder"), Method("none", "gmm"), Method("nnsc", "ivector"))
ALL_METHODS = tuple(Method(enhancer, scorer) for enhancer in ENHANCERS for scorer in SCORERS)


class Cache:
    """Finished work, so that a run resumes. Empty it when the code changes."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder

    def once(self, key: bytes, compute: Callable[[], Value]) -> Value:
        path = self._folder / hashlib.sha256(key).hexdigest()[:32]
        if not path.exists():
            path.with_suffix(".part").write_bytes(pickle.dumps(compute()))
            path.with_suffix(".part").replace(path)
        value: Value = pickle.loads(path.read_bytes())
        return value


def peer_scores(
    peer: Peer, cache: Cache, protocol: Protocol, corpus: Corpus, condition: Condition
) -> Array:
    """Of the target and impostor trials, in the evaluator's order."""

    def embed(samples: Samples) -> Array:
        return cache.once(samples.tobytes(), partial(peer.embed, samples))

    voiceprints = {
        each: unit_length(np.mean([*map(embed, protocol.enrolment_audio(each, condition))], axis=0))
        for each in corpus.enrolments
    }
    scores = []
    for take in corpus.probes:
        meeting = next(protocol.meetings(take, condition))
        heard = embed(meeting.samples)
        scores += [heard @ voiceprints[each] for kind, each in meeting.claims if kind in VOICES]
    return np.array(scores)


def rescored(trials: Trials, scores: Array) -> Trials:
    score = np.full(len(trials.score), np.nan)
    score[np.isin(trials.kind, VOICES)] = scores
    return replace(trials, score=score)


def eer(trials: Trials, among: Array | bool = True) -> float:
    return equal_error_rate(*(trials.score[among & (trials.kind == kind)] for kind in VOICES))


def accepted(trials: Trials, kind: str, group: str | None = None) -> float:
    among = (trials.kind == kind) & (group is None or trials.group == group)
    return float(trials.accepted[among].mean()) if among.any() else np.nan


def table(heads: Sequence[str], rows: Iterable[tuple[str, Sequence[float]]]) -> str:
    lines = [heads, ["---"] * len(heads)]
    lines += [[name, *(f"{100 * rate:.2f}" for rate in rates)] for name, rates in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def by_condition(heads: Sequence[str], rows: Mapping[Condition, Sequence[float]]) -> str:
    named = [(condition.name, figures) for condition, figures in rows.items()]
    mean = np.mean([*rows.values()], axis=0).tolist()
    return table(heads, [*named, ("**Mean**", mean)])


def eer_table(scored: Scored, peer: Mapping[Condition, Array]) -> str:
    def figures(condition: Condition) -> list[float]:
        ours = scored[condition][DEFAULT]
        both = [ours, rescored(ours, peer[condition])] if peer else [ours]
        enrolled = ~np.isnan(ours.threshold)
        return [
            *(eer(trials, among) for among in (True, enrolled) for trials in both),
            *(eer(scored[condition][part]) for part in PARTS),
        ]

    names = ["Sayso", "CAM++"] if peer else ["Sayso"]
    heads = ["EER, %", *names, *(f"{name}, enrolled" for name in names)]
    heads += [f"`{part.scorer}`" for part in PARTS]
    return by_condition(heads, {condition: figures(condition) for condition in scored})


def accepted_table(scored: Scored) -> str:
    ours = {condition: methods[DEFAULT] for condition, methods in scored.items()}
    groups = sorted(set(next(iter(ours.values())).group))
    columns: dict[str, Callable[[Trials], float]] = {
        "Owners": partial(accepted, kind="target"),
        "Impostors": impostors_accepted,
        **{f"Impostors, `{g}`": partial(accepted, kind="impostor", group=g) for g in groups},
        "Other phrase": partial(accepted, kind="wrong_phrase"),
        "Reordered": partial(accepted, kind="reordered"),
    }
    rows = {at: [figure(trials) for figure in columns.values()] for at, trials in ours.items()}
    return by_condition(["Accepted, %", *columns], rows)


def by_method(scored: Scored, title: str, figure: Callable[[list[Trials]], float]) -> str:
    def of(method: Method) -> float:
        return figure([methods[method] for methods in scored.values()])

    rows = [(name, [of(Method(name, scorer)) for scorer in SCORERS]) for name in ENHANCERS]
    return table([title, *SCORERS], rows)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("grid", choices=GRIDS, help="`methods` runs every enhancer and scorer")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--split", default="test")
    parser.add_argument("--peer", type=Path, help="CAM++, from benchmarks.peer")
    parser.add_argument("--encoder", help="as SAYSO_ENCODER")
    parser.add_argument("--probes", type=int, help="at most so many (default: all)")
    parser.add_argument("--impostors", type=int, help="at most so many a probe (default: all)")
    parser.add_argument("--report", action="store_true", help="write the models' own report")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    engine, cache = Engine(encoder=options.encoder), Cache(options.cache)
    corpus = sampled(load_corpus(options.corpus, split=options.split), options.probes)
    every = options.grid == "methods"
    methods = ALL_METHODS if every else (DEFAULT, *PARTS)
    evaluator = Evaluator(engine, corpus, impostors=options.impostors, wrong_phrase=not every)
    inputs = engine.model_version, options.split, options.probes, options.impostors, methods
    scored = {
        each: cache.once(repr((inputs, each)).encode(), partial(evaluator.run, each, methods))
        for each in track(GRIDS[options.grid], "Sayso", transient=True)
    }
    peer = {}
    if options.peer:
        measure = partial(peer_scores, Peer(options.peer), cache, evaluator.protocol, corpus)
        peer = {each: measure(each) for each in track(scored, "The peer", transient=True)}
    kinds = next(iter(scored.values()))[DEFAULT].kind
    counts = ", ".join(f"{np.sum(kinds == kind)} {kind}" for kind in sorted(set(kinds)))
    print(f"Models {engine.model_version}. Trials a condition: {counts}. All figures in %.\n")
    print(eer_table(scored, peer), accepted_table(scored), sep="\n\n")
    if every:
        figures: dict[str, Callable[[list[Trials]], float]] = {
            "Mean EER": lambda runs: float(np.mean([*map(eer, runs)])),
            "Impostors accepted": lambda runs: float(np.mean([*map(impostors_accepted, runs)])),
            "The same, worst condition": lambda runs: max(map(impostors_accepted, runs)),
        }
        print(*(f"\n{by_method(scored, *figure)}" for figure in figures.items()), sep="\n")
    if options.report:
        write_bundled_report(engine, corpus, scored, impostors=options.impostors)


def impostors_accepted(trials: Trials) -> float:
    return accepted(trials, "impostor")


if __name__ == "__main__":
    main()
