"""What each part of `nnsc` and of `fusion` is worth on the dev split, as Markdown.

python -m benchmarks.ablation CORPUS nnsc|fusion
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.accuracy import table
from benchmarks.nnsc_variants import VARIANTS
from core.calibration.fitting import Sample, fit_detector
from core.evaluation.corpora.conditions import PAPER_NOISES, Condition
from core.evaluation.corpora.corpus import Corpus
from core.evaluation.corpora.manifest import load_corpus
from core.evaluation.corpora.protocol import Protocol
from core.evaluation.metrics.error_rates import equal_error_rate
from core.features.cepstra import unenhanced
from core.features.recording import Recording
from core.scoring.encoder import encode
from core.units import Array, Arrays
from core.verification.engine import Engine
from core.verification.methods import Method
from core.verification.voiceprint import Voiceprint

SNRS = (0, 10, None)
IMPOSTORS = {"nnsc": 3, "fusion": None}


@dataclass(frozen=True, eq=False)
class Claim:
    speaker: str
    takes: list[Recording]
    voiceprint: Voiceprint


@dataclass(frozen=True)
class Meeting:
    condition: Condition
    speaker: str
    probe: Recording
    claim: Claim


Rows = Iterator[tuple[str, Array]]  # a name, and a score for each meeting


def meetings_of(engine: Engine, corpus: Corpus, impostors: int | None) -> list[Meeting]:
    """Each probe is heard at each SNR, in one of the five noises by turns; one in three clean."""
    protocol = Protocol(engine, corpus, impostors=impostors, wrong_phrase=False)
    claims = {}
    for enrolment in corpus.enrolments:
        takes = protocol.enrolment_takes(enrolment, Condition())
        voiceprint = engine.voiceprint(partial(list, takes))
        claims[enrolment] = Claim(enrolment.takes[0].speaker, takes, voiceprint)
    meetings = []
    for snr in SNRS:
        for index, take in enumerate(corpus.probes[:: 3 if snr is None else 1]):
            condition = Condition() if snr is None else Condition(PAPER_NOISES[index % 5], snr)
            heard = next(protocol.meetings(take, condition))
            probe = engine.analyse(heard.samples)
            if probe.speech.any():
                meetings += [
                    Meeting(condition, take.speaker, probe, claims[each])
                    for _, each in heard.claims
                ]
    return meetings


def nnsc_rows(engine: Engine, meetings: Sequence[Meeting]) -> Rows:
    def scores(score: Callable[[Meeting], float]) -> Array:
        return np.array([*map(score, meetings)])

    def shipped(method: Method, each: Meeting) -> float:
        return engine.trial(each.probe, each.claim.voiceprint).scores(method)["ivector"]

    def varied(variant: str, each: Meeting) -> float:
        noise = engine.noises.atoms("auto", each.probe)
        enhanced = VARIANTS[variant](each.probe, each.claim.takes, noise)
        enrolled = each.claim.voiceprint.part("ivector")
        return engine.models.back_ends["ivector"].score(enrolled, enhanced)

    for name in ("none", "nnsc_basic"):
        yield f"`{name}`", scores(partial(shipped, Method(name, "ivector")))
    for variant in VARIANTS:
        yield variant, scores(partial(varied, variant))
    yield "`nnsc`", scores(partial(shipped, Method("nnsc", "ivector")))


def fusion_rows(engine: Engine, meetings: Sequence[Meeting]) -> Rows:
    @cache
    def without_copies(claim: Claim) -> Arrays:
        return engine.models.back_ends["encoder"].enrol([*map(unenhanced, claim.takes)])

    def cosines(enrolled: Callable[[Claim], Arrays]) -> Array:
        heard = [encode(engine.models.encoder, unenhanced(each.probe)) for each in meetings]
        claimed = [enrolled(each.claim)["embedding"] for each in meetings]
        return np.asarray(np.vecdot(claimed, [each.embedding for each in heard]))

    yield "The encoder's cosine", cosines(without_copies)
    yield "With noisy copies at enrolment", cosines(lambda claim: claim.voiceprint.part("encoder"))
    evidence = [engine.trial(m.probe, m.claim.voiceprint).evidence(Method()) for m in meetings]
    people = [(m.speaker == m.claim.speaker, m.speaker, m.claim.speaker) for m in meetings]
    sample = Sample.of([(*who, each) for who, each in zip(people, evidence, strict=True)])
    parts = list(engine.trial(meetings[0].probe, meetings[0].claim.voiceprint).scores(Method()))
    for part in parts:
        yield f"`{part}` alone", sample.columns[part]
    for left_out in [*parts, None]:
        fusion = fit_detector(sample, [part for part in parts if part != left_out]).fusion
        if fusion:
            name = f"Fusion without `{left_out}`" if left_out else "Fusion"
            yield name, np.array([*map(fusion, evidence)])


def mean_eers(meetings: Sequence[Meeting], scores: Array) -> list[float]:
    """At each SNR, over the noises."""
    own = np.array([each.speaker == each.claim.speaker for each in meetings])
    conditions = np.array([each.condition for each in meetings])
    eers = {
        condition: equal_error_rate(*(scores[(conditions == condition) & x] for x in (own, ~own)))
        for condition in set(conditions)
    }
    return [float(np.mean([eer for at, eer in eers.items() if at.snr == snr])) for snr in SNRS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("subject", choices=IMPOSTORS)
    options = parser.parse_args()
    engine, corpus = Engine(), load_corpus(options.corpus, split="dev", tuning=True)
    meetings = meetings_of(engine, corpus, IMPOSTORS[options.subject])
    rows = (nnsc_rows if options.subject == "nnsc" else fusion_rows)(engine, meetings)
    print(f"Models {engine.model_version}, {len(meetings)} trials.\n")
    heads = ["EER, %", "0 dB", "10 dB", "Clean"]
    print(table(heads, ((name, mean_eers(meetings, scores)) for name, scores in rows)))


if __name__ == "__main__":
    main()
