"""A calibration is data: the detectors that were fitted on one set of models."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from core.calibration.detector import Detector
from core.calibration.evidence import Data, Input
from core.errors import SaysoError


@dataclass(frozen=True)
class Policy:
    """All that a decision needs besides the evidence."""

    speaker: Detector  # the method's: the right voice, saying the right words
    phrase: Detector  # the right words, given the right voice
    voice: Detector  # the right voice, whatever the words
    false_accept_rate: float

    @property
    def inputs(self) -> frozenset[Input]:
        return frozenset(self.speaker.inputs + self.phrase.inputs + self.voice.inputs)


class Calibration(Data):
    models: str  # the id of those that it was fitted on, without any added encoder
    encoder_signature: list[float]  # of the added encoder; empty without one
    pairs: dict[str, Detector]
    phrase: Detector
    voice: Detector
    # Takes that score below these against each other are plainly of other people or words.
    same_speaker: float
    same_phrase: float

    def with_pairs(self, pairs: Mapping[str, Detector]) -> Self:
        return self.model_copy(update={"pairs": {**self.pairs, **pairs}})

    def policy(self, pair: str, false_accept_rate: float) -> Policy:
        if pair not in self.pairs:
            raise SaysoError(
                "method_not_calibrated",
                f"{pair} has no threshold yet. Choose another, or run `sayso calibrate CORPUS`.",
            )
        self.pairs[pair].thresholds.margin(false_accept_rate)  # refuses a rate beyond the evidence
        return Policy(self.pairs[pair], self.phrase, self.voice, false_accept_rate)
