"""Turns evidence into a score, and a threshold for a false-accept rate."""

import math

import numpy as np

from core.calibration.evidence import Data, Evidence, Input, QualityMeasures, Term
from core.errors import SaysoError

type Weights = dict[Term, float]


def _weighted_sum(weights: Weights, quality: QualityMeasures) -> float:
    terms = quality.terms
    return sum([weight * terms[name] for name, weight in weights.items()])


class Fusion(Data):
    """A log-likelihood ratio that is linear in the scores."""

    offset: Weights
    weights: dict[str, Weights]  # by the scores' keys

    def __call__(self, evidence: Evidence) -> float:
        quality, scores = evidence.quality, evidence.scores
        weighted = [
            _weighted_sum(each, quality) * scores[key] for key, each in self.weights.items()
        ]
        return _weighted_sum(self.offset, quality) + sum(weighted)


class ThresholdModel(Data):
    """Where the highest non-target scores lie: at centre + spread·margin, for each rate."""

    centre: Weights
    log_spread: Weights
    rates: list[float]  # rising
    margins: list[float]

    def margin(self, rate: float) -> float:
        if not self.rates[0] <= rate <= self.rates[-1]:
            raise SaysoError(
                "unsupported_false_accept_rate",
                f"The calibration supports false-accept rates of {self.rates[0]:.2g} to "
                f"{self.rates[-1]:.2g}, and not {rate:g}. Choose one of those, or run "
                "`sayso calibrate` on more recordings.",
            )
        return float(np.interp(math.log(rate), np.log(self.rates), self.margins))

    def __call__(self, quality: QualityMeasures, rate: float) -> float:
        spread = math.exp(_weighted_sum(self.log_spread, quality))
        return _weighted_sum(self.centre, quality) + spread * self.margin(rate)


class Detector(Data):
    inputs: tuple[Input, ...]
    fusion: Fusion | None  # None where the one input's own score is used
    thresholds: ThresholdModel

    def score(self, evidence: Evidence) -> float:
        return self.fusion(evidence) if self.fusion else evidence.scores[self.inputs[0].key()]

    def threshold(self, quality: QualityMeasures, rate: float) -> float:
        threshold = self.thresholds(quality, rate)
        # Never accept a negative log-likelihood ratio.
        return max(threshold, 0.0) if self.fusion else threshold

    def parts(self, evidence: Evidence) -> dict[str, float]:
        """Each input's main score, under its scorer's name unless that is an input twice."""
        return {
            each.key()
            if Input(each.scorer, False) in self.inputs
            else each.scorer: evidence.scores[each.key()]
            for each in self.inputs
        }
