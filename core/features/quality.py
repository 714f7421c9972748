"""Measures of how good a recording is."""

from dataclasses import dataclass

import numpy as np

from core.features.bandwidth import Band
from core.features.network_input import BAND_CENTRES, network_filters
from core.numerics.acoustics import TELEPHONE_BAND
from core.units import Array, Decibels, Hertz, Mask, Samples, Seconds, decibels

QUIET: Decibels = 22.0  # the mel SNR of a quiet room
_CORE_BANDS = np.flatnonzero(
    (TELEPHONE_BAND[0] < BAND_CENTRES) & (TELEPHONE_BAND[1] > BAND_CENTRES)
)
_DECAY_BANDS = _CORE_BANDS[:40].reshape(5, 8)
_DECAY_FRAMES = 3


@dataclass(frozen=True)
class Quality:
    speech_seconds: Seconds
    snr_db: Decibels
    mel_snr_db: Decibels
    bandwidth_hz: Hertz | None  # None without speech
    decay_db: Decibels
    clipped_share: float
    ends_in_speech: bool  # at either end

    @property
    def band(self) -> Band:
        return Band.WIDE if self.bandwidth_hz is None else Band.of(self.bandwidth_hz)

    @property
    def narrowband(self) -> bool:
        return self.band is Band.TELEPHONE


def snr(speech: Array, noise: Array) -> Decibels:
    """From the mean power spectra of speech and pauses, as if pauses were a third of the whole."""
    excess = max(speech.sum() / noise.sum() - 1, 0)
    return round(float(np.clip(decibels(excess * 2 / 3), -20, 60)), 1)


def mel_snr(speech: Array, noise: Array) -> Decibels:
    """The SNR averaged over the mel bands of a telephone, which rumble leaves alone."""
    ratios = ((speech @ network_filters()) / (noise @ network_filters()))[_CORE_BANDS]
    return float(np.clip(decibels(np.maximum(ratios - 1, 0)), -10, 40).mean())


def decay(mel: Array, is_speech: Mask) -> Decibels:
    """How far the sharpest endings fall in 48 ms, which a room's echoes slow."""
    levels = decibels(mel[:, _DECAY_BANDS].sum(axis=2) + 1e-9)
    falls = (levels[:-_DECAY_FRAMES] - levels[_DECAY_FRAMES:])[is_speech[:-_DECAY_FRAMES]]
    return float(np.sort(falls, axis=None)[falls.size * 9 // 10]) if falls.size else 0.0


def clipped_share(spoken: Samples) -> float:
    heights = np.abs(spoken)
    return int(np.count_nonzero(heights > 0.95 * heights.max(initial=0))) / max(len(spoken), 1)
