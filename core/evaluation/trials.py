"""Runs a corpus's trials through the engine that `/verify` uses."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from core.errors import SaysoError
from core.evaluation.corpora.conditions import PAPER_GRID, STANDARD_GRID, Condition
from core.evaluation.corpora.corpus import Corpus, Enrolment
from core.evaluation.corpora.protocol import Protocol
from core.evaluation.strictness import stricter_settings, strictest_passed
from core.units import Array
from core.verification.decision import Outcome
from core.verification.engine import Engine
from core.verification.methods import Method
from core.verification.voiceprint import Voiceprint

__all__ = ["PAPER_GRID", "STANDARD_GRID", "Condition", "Evaluator", "Trials"]


@dataclass(frozen=True)
class Trials:
    """Parallel arrays, one entry a trial."""

    kind: Array
    speaker: Array
    claimed: Array
    group: Array
    score: Array  # -inf if the enrolment was refused, or the probe inconclusive
    threshold: Array
    accepted: Array
    accepted_at: Mapping[float, Array] = field(default_factory=dict)  # by false-accept rate


class Evaluator:
    def __init__(
        self,
        engine: Engine,
        corpus: Corpus,
        *,
        seed: int = 0,
        impostors: int | None = None,
        wrong_phrase: bool = True,
    ) -> None:
        self._engine, self._probes = engine, corpus.probes
        self.protocol = Protocol(
            engine, corpus, seed=seed, impostors=impostors, wrong_phrase=wrong_phrase
        )
        self._clean_voiceprints: dict[Enrolment, Voiceprint | None] = {}

    def run(
        self,
        condition: Condition,
        methods: Sequence[Method],
        advance: Callable[[], None] = lambda: None,
    ) -> dict[Method, Trials]:
        """`advance` is called after each probe, and may raise to cancel."""
        voiceprints = {} if condition.shared else self._clean_voiceprints
        labels: list[tuple[str, str, str, str]] = []
        results: dict[Method, list[tuple[float, float, float]]] = {method: [] for method in methods}
        for take in self._probes:
            for meeting in self.protocol.meetings(take, condition):
                probe = self._engine.analyse(meeting.samples)
                for kind, enrolment in meeting.claims:
                    if enrolment not in voiceprints:
                        voiceprints[enrolment] = self._enrol(enrolment, condition)
                    voiceprint = voiceprints[enrolment]
                    trial = self._engine.trial(probe, voiceprint) if voiceprint else None
                    labels.append((kind, take.speaker, enrolment.takes[0].speaker, take.group))
                    for method, rows in results.items():
                        outcome = self._engine.decide(trial, method) if trial else None
                        rows.append(self._row(method, outcome))
            advance()
        kinds, speakers, claimed, groups = np.array(labels, str).reshape(-1, 4).T
        scored = {}
        for method, rows in results.items():
            scores, thresholds, strictest = np.array(rows).reshape(-1, 3).T
            accepted_at = {at: strictest <= at for at in stricter_settings(self._engine, method)}
            scored[method] = Trials(
                kinds, speakers, claimed, groups, scores, thresholds, strictest <= 1, accepted_at
            )
        return scored

    def _enrol(self, enrolment: Enrolment, condition: Condition) -> Voiceprint | None:
        takes = partial(self.protocol.enrolment_takes, enrolment, condition)
        recordings = takes()  # an unreadable file is a fault of the corpus, and no refusal
        try:
            self._engine.check_takes(recordings, [take.name for take in enrolment.takes])
        except SaysoError:
            return None
        return self._engine.voiceprint(takes)

    def _row(self, method: Method, outcome: Outcome | None) -> tuple[float, float, float]:
        """The score, the threshold, and the lowest false-accept rate that still accepts."""
        if outcome is None:
            return -np.inf, np.nan, np.inf
        if outcome.score is None or outcome.decision == "inconclusive":
            return -np.inf, outcome.threshold, np.inf
        if outcome.decision == "reject":
            return outcome.score, outcome.threshold, np.inf
        strictest = strictest_passed(self._engine, method, outcome.evidence)
        return outcome.score, outcome.threshold, strictest
