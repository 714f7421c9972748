"""Gathers every method's evidence on a corpus, in all the circumstances that thresholds cover."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from core.evaluation.corpora.conditions import Condition
from core.evaluation.corpora.corpus import Corpus, Enrolment, Take
from core.evaluation.corpora.protocol import Kind, Protocol
from core.verification.methods import ENHANCERS, SCORERS, Method
from core.verification.pipeline import Pipeline
from core.verification.voiceprint import Voiceprint

METHODS = tuple(Method(enhancer, scorer) for enhancer in ENHANCERS for scorer in SCORERS)


@dataclass(frozen=True)
class Observation:
    kind: Kind
    speaker: str
    claimed: str
    condition: Condition
    shared: dict[str, float]  # the circumstances, and the passphrase check's measures
    scores: dict[Method, dict[str, float]]  # for target and impostor trials only


def conditions_for(take: Take, noises: Sequence[str]) -> list[Condition]:
    """Four for each probe: quiet or mild, loud, over a telephone, and in a shared household."""
    rng = np.random.default_rng(zlib.crc32(take.name.encode()))

    def drawn(*snrs: float | None) -> Condition:
        snr = snrs[rng.integers(len(snrs))]
        noise = None if snr is None else noises[int(rng.integers(len(noises)))]
        return Condition(noise, snr, room=rng.random() < 0.25)

    # One background for a phrase, so that each enrolment is made once.
    background = noises[zlib.crc32(take.phrase.encode()) % len(noises)]
    households = [
        Condition(shared=True),
        Condition(shared=True, telephone=True),
        Condition(background, float(rng.choice([20, 20, 10, 5])), shared=True),
    ]
    return [
        drawn(None, None, 20, 15, 10),
        drawn(10, 5, 0, 0, -3),
        replace(drawn(None, None, 20, 10, 5, 0), telephone=True),
        households[rng.integers(len(households))],
    ]


def observe(
    pipeline: Pipeline,
    corpus: Corpus,
    advance: Callable[[], None],
    methods: Sequence[Method] = METHODS,
) -> Iterator[Observation]:
    protocol = Protocol(pipeline, corpus)
    noises = sorted(corpus.noises or pipeline.noise_names)
    voiceprints: dict[tuple[Enrolment, Condition | None], Voiceprint] = {}

    def voiceprint(enrolment: Enrolment, condition: Condition) -> Voiceprint:
        key = enrolment, replace(condition, snr=0) if condition.shared else None
        takes = partial(protocol.enrolment_takes, enrolment, condition)
        return voiceprints.setdefault(key, pipeline.voiceprint(takes))

    for take in corpus.probes:
        for condition in conditions_for(take, noises):
            for meeting in protocol.meetings(take, condition):
                probe = pipeline.analyse(meeting.samples)
                for kind, enrolment in meeting.claims:
                    # Another phrase's enrolment belongs to another household.
                    enrolled = Condition() if kind == "wrong_phrase" else condition
                    trial = pipeline.trial(probe, voiceprint(enrolment, enrolled))
                    if trial.has_speech:
                        scored = methods if kind in ("target", "impostor") else ()
                        yield Observation(
                            kind,
                            take.speaker,
                            enrolment.takes[0].speaker,
                            condition,
                            trial.circumstances() | trial.phrase(),
                            {method: trial.scores(method) for method in scored},
                        )
        advance()
