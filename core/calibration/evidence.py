"""What a trial yields before any calibration: scores, and measures of its conditions."""

from functools import cached_property
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from core.features.bandwidth import Band
from core.features.quality import QUIET
from core.units import Decibels, Seconds

type Term = Literal[
    "constant",
    "noise",
    "quiet",
    "loud_noise",
    "overwhelming_noise",
    "enrolled_noise",
    "medium_band",
    "telephone",
    "enrolled_by_telephone",
    "telephone_noise",
    "echo",
    "echo_noise",
    "same_room",
    "few_takes",
    "short_phrase",
    "short_probe",
]


class Data(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Input(NamedTuple):
    """A scorer, on the speech as it came or as the method's enhancer gives it."""

    scorer: str
    enhanced: bool

    def key(self, score: str = "") -> str:
        """The name in the evidence of its main score, or of another."""
        return self.scorer + "_enhanced" * self.enhanced + (score and f".{score}")


class QualityMeasures(Data):
    band: Band  # that both sides share
    mel_snr_db: Decibels
    speech_seconds: Seconds
    clipped_share: float
    ends_in_speech: bool
    takes: int
    enrolled_mel_snr_db: Decibels
    enrolled_seconds: Seconds
    enrolled_narrowband: bool
    decay_lost_db: Decibels  # positive if the probe echoes more than the takes did
    resonance_similarity: float  # of the fine ripple that a room leaves on both mean spectra

    @cached_property
    def terms(self) -> dict[Term, float]:
        """What weights and thresholds vary with. All are bounded, so nothing is extrapolated."""
        noise = _ramp(self.mel_snr_db, 30, -5)
        telephone = float(self.band is Band.TELEPHONE)
        echo = _ramp(self.decay_lost_db, 0, 8)
        return {
            "constant": 1.0,
            "noise": noise,
            "quiet": float(self.mel_snr_db >= QUIET),
            "loud_noise": _ramp(self.mel_snr_db, 15, -5),
            "overwhelming_noise": _ramp(self.mel_snr_db, 3, -8),
            "enrolled_noise": _ramp(self.enrolled_mel_snr_db, 30, 2),
            "medium_band": float(self.band is Band.MEDIUM),
            "telephone": telephone,
            "enrolled_by_telephone": float(self.enrolled_narrowband),
            "telephone_noise": telephone * noise,
            "echo": echo,
            "echo_noise": echo * noise,
            "same_room": _ramp(self.resonance_similarity, 0.1, 0.5),
            "few_takes": self.takes**-0.5,
            "short_phrase": _ramp(self.enrolled_seconds, 2.0, 0.6),
            "short_probe": _ramp(self.speech_seconds / self.enrolled_seconds, 1.0, 0.5),
        }


class Evidence(Data):
    quality: QualityMeasures
    scores: dict[str, float]  # by `Input.key`; empty if there was too little speech


def _ramp(value: float, none: float, full: float) -> float:
    return min(max((value - none) / (full - none), 0.0), 1.0)
