"""What a scorer is given, and what it declares."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag, auto
from typing import Self

from core.features.power_spectra import PowerSpectra
from core.features.recording import Recording
from core.numerics.model_files import ModelFiles
from core.units import Arrays

type Scores = dict[str, float]  # the main score under "", and any others under their own names


@dataclass(frozen=True)
class Utterance:
    recording: Recording  # limited to the band of the comparison
    spectra: PowerSpectra  # of its scored frames, perhaps enhanced

    @classmethod
    def unenhanced(cls, recording: Recording) -> Self:
        return cls(recording, recording.unenhanced)


@dataclass(frozen=True)
class Resources:
    files: ModelFiles
    encoder: str | None  # SAYSO_ENCODER


class Use(Flag):
    """What a calibration may use a scorer for."""

    ALONE = 0
    FUSION = auto()  # on the speech as it came
    ENHANCED_FUSION = auto()  # on the speech that the chosen enhancer gives
    PHRASE = auto()  # the passphrase check
    VOICE = auto()  # whether it is the right voice, whatever the words


class Scorer(ABC):
    version = 1  # raise it with any change to the arrays or the scores
    uses = Use.ALONE
    anticipates_noise = False  # whether it enrols from noisy copies of the takes too
    # How much of an owner's lead comes from sharing a sitting with the takes, as in most corpora.
    sitting_share = 0.0
    # Of a model from outside the folder: its digest, and an output that all its exports share.
    digest = ""
    signature: Sequence[float] = ()

    @abstractmethod
    def enrol(self, takes: Sequence[Utterance], copies: Sequence[Utterance]) -> Arrays:
        """The arrays to store."""

    @abstractmethod
    def score(self, enrolled: Arrays, probe: Utterance) -> Scores:
        """Higher for the same speaker. Keep work on the probe alone in `probe.spectra.cache`."""
