"""Runs a corpus's trials through the engine that `/verify` uses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from core.evaluation.corpora.conditions import Condition
from core.evaluation.corpora.corpus import Corpus
from core.evaluation.corpora.protocol import Protocol, Scenario
from core.evaluation.trial_loop import TrialLoop
from core.units import Array, Mask
from core.verification.decision import stricter_rates, strictest_rate
from core.verification.engine import Engine
from core.verification.methods import Method
from core.verification.trial import Trial


@dataclass(frozen=True)
class Trials:
    """Parallel arrays, one entry a trial."""

    kind: Array
    speaker: Array
    claimed: Array
    group: Array
    score: Array  # -inf if the enrolment was refused, or the probe inconclusive
    threshold: Array  # NaN if the enrolment was refused
    strictest_rate: Array  # the lowest of `rates` at which it is accepted; else infinite
    rates: Sequence[float]  # the false-accept rate in force, then the stricter ones

    @property
    def accepted(self) -> Mask:
        return np.isfinite(self.strictest_rate)


class Evaluator:
    def __init__(
        self,
        engine: Engine,
        corpus: Corpus,
        *,
        seed: int = 0,
        impostors: int | None = None,
        wrong_phrase: bool = True,
        takes: int | None = None,
    ) -> None:
        self._engine, self.takes = engine, takes
        self.protocol = Protocol(
            engine.models,
            corpus,
            noises=engine.noises,
            seed=seed,
            impostors=impostors,
            wrong_phrase=wrong_phrase,
        )
        self._loop = TrialLoop(
            self.protocol, lambda each: not engine.take_faults(each, [""] * len(each))
        )

    def run(
        self,
        condition: Condition,
        methods: Sequence[Method],
        advance: Callable[[], None] = lambda: None,
    ) -> dict[Method, Trials]:
        """`advance` is called after each probe, and may raise to cancel."""
        self._loop.forget_degraded_enrolments()
        labels = []
        rows: dict[Method, list[tuple[float, float, float]]] = {method: [] for method in methods}
        for take in self.protocol.corpus.probes:
            for label, trial in self._loop.trials(take, Scenario.of(condition, self.takes)):
                labels.append((label.kind, label.speaker, label.claimed, label.group))
                for method, own in rows.items():
                    own.append(self._row(trial, method))
            advance()
        kind, speaker, claimed, group = np.array(labels, str).reshape(-1, 4).T
        scored = {}
        for method, own in rows.items():
            score, threshold, strictest = np.array(own).reshape(-1, 3).T
            rates = stricter_rates(self._engine.policy(method))
            scored[method] = Trials(
                kind, speaker, claimed, group, score, threshold, strictest, rates
            )
        return scored

    def _row(self, trial: Trial | None, method: Method) -> tuple[float, float, float]:
        if trial is None:
            return -np.inf, np.nan, np.inf
        outcome = self._engine.decide(trial, method)
        if outcome.score is None or outcome.decision == "inconclusive":
            return -np.inf, outcome.threshold, np.inf
        if outcome.decision == "reject":
            return outcome.score, outcome.threshold, np.inf
        strictest = strictest_rate(outcome.evidence, self._engine.policy(method))
        return outcome.score, outcome.threshold, strictest
