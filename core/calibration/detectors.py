"""Turns evidence into a score and a threshold. A calibration is data, from training/fitting.py."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, ConfigDict

from core.errors import SaysoError
from core.features.recording import CLEAN
from core.verification.methods import Method

Evidence = Mapping[str, float]


@dataclass(frozen=True)
class LabelledEvidence:
    method: Method
    genuine: bool
    speaker: str
    claimed: str
    evidence: Evidence


def _ramp(value: float, none: float, full: float) -> float:
    return min(max((value - none) / (full - none), 0.0), 1.0)


def circumstance_terms(evidence: Evidence) -> list[float]:
    """What weights and thresholds may vary with. All are bounded, so nothing is extrapolated."""
    clarity, narrow = evidence["clarity"], evidence["narrowband"]
    noisy = _ramp(clarity, 30, -5)
    echoing = _ramp(evidence["decay_lost"], 0, 8)  # more so than the enrolment
    return [
        1.0,
        noisy,
        narrow,
        float(clarity >= CLEAN),  # from where `nnsc` leaves the speech alone
        _ramp(clarity, 15, -5),
        _ramp(clarity, 3, -8),
        _ramp(evidence["enrolled_clarity"], 30, 12),
        evidence["enrolled_narrowband"],
        narrow * noisy,
        echoing,
        echoing * noisy,
        _ramp(evidence["speech_seconds"], 1.4, 0.5),
    ]


WEIGHT_TERMS = 3  # of those, the first few also scale each score's weight in a fusion


def _dot(weights: list[float], terms: list[float]) -> float:
    return sum(weight * term for weight, term in zip(weights, terms, strict=False))


class _Data(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Fusion(_Data):
    """A log-likelihood ratio that is linear in the scores."""

    offset: list[float]
    weights: dict[str, list[float]]

    def __call__(self, evidence: Evidence) -> float:
        terms = circumstance_terms(evidence)
        weighted = (_dot(weight, terms) * evidence[name] for name, weight in self.weights.items())
        return _dot(self.offset, terms) + sum(weighted)


class ThresholdModel(_Data):
    """Where the highest wrong scores lie: at centre + spread·margin, for each rate."""

    centre: list[float]
    log_spread: list[float]
    rates: list[float]  # rising; each is an upper confidence bound for its margin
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

    def threshold(self, evidence: Evidence, rate: float) -> float:
        terms = circumstance_terms(evidence)
        return _dot(self.centre, terms) + math.exp(_dot(self.log_spread, terms)) * self.margin(rate)


class Detector(_Data):
    fusion: Fusion | None  # None for a scorer whose own score is used
    tail: ThresholdModel

    def judge(self, evidence: Evidence, scorer: str, rate: float) -> tuple[float, float]:
        """The score, and the threshold that holds wrong accepts to `rate`."""
        threshold = self.tail.threshold(evidence, rate)
        if self.fusion is None:
            return evidence[scorer], threshold
        # However rarely impostors get there, a ratio that favours an impostor is no accept.
        return self.fusion(evidence), max(threshold, 0.0)


class Calibration(_Data):
    encoder_signature: list[float] | None  # of the added encoder, if any
    pairs: dict[str, Detector]
    phrase: Detector
    # Takes of one enrolment that are less alike than this are plainly of other people or words.
    same_voice: float
    same_phrase: float
