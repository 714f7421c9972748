"""One recording, and what follows from it alone: its spectrogram, speech, noise and quality."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from core.features.network_input import BAND_CENTRES, CONTEXT_FRAMES, network_filters, network_input
from core.features.speech_detection import SpeechActivity, detect
from core.features.tidying import tidied
from core.numerics.acoustics import TELEPHONE_BAND, equalise, telephone_gains
from core.numerics.inference import Network
from core.numerics.spectra import (
    FRAME_RATE,
    FREQUENCIES,
    HOP,
    loud_level,
    power_of,
    stft,
    widen,
)
from core.units import TINY, Array, Decibels, Mask, Samples, Seconds, Spectrogram, decibels

Value = TypeVar("Value")

CLEAN: Decibels = 22.0  # the clarity of a quiet room
_MIN_NOISE_FRAMES = 6
_NARROWBAND_DROP: Decibels = -45.0
_TELEPHONE_GAINS = telephone_gains(FREQUENCIES)
_CLARITY_BANDS = (TELEPHONE_BAND[0] < BAND_CENTRES) & (TELEPHONE_BAND[1] > BAND_CENTRES)
_DECAY_BANDS = np.flatnonzero(_CLARITY_BANDS)[:40].reshape(5, 8)
_DECAY_FRAMES = 3


class Memo:
    """Keeps what is computed about an object on the object, so that both go together."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Any] = {}

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        # Not functools.cached_property: before Python 3.12 its lock is shared by all instances.
        if key not in self._kept:
            self._kept[key] = compute()
        value: Value = self._kept[key]
        return value


@dataclass(frozen=True)
class Quality:
    speech_seconds: Seconds
    snr_db: Decibels  # speech power over noise power, as if the pauses were a third of the whole
    narrowband: bool
    mel_snr_db: Decibels  # the SNR averaged over mel bands, which rumble below speech leaves alone
    decay_db: Decibels  # how far the sharpest endings fall in 48 ms, which a room's echoes slow


class Recording(Memo):
    """Mono audio, scaled so that the power spectra of its loudest frames sum to one on average.

    The sparsity weights of the dictionaries only mean something at that level.
    """

    def __init__(self, samples: Samples, hear: Callable[[Recording], SpeechActivity]) -> None:
        super().__init__()
        self._hear = hear
        self.spectra = stft(samples)  # complex, and not scaled
        power = power_of(self.spectra)
        level = loud_level(power).item()
        self.samples: Samples = samples * level**-0.5
        self.power: Spectrogram = power / level

    @classmethod
    def heard_by(cls, listener: Network, samples: Samples) -> Recording:
        def hear(recording: Recording) -> SpeechActivity:
            return detect(listener(network_input(recording.mel))[0], recording.mel)

        return cls(tidied(samples), hear)

    def degraded(self, samples: Samples) -> Recording:
        """A copy with other samples of the same length, whose speech is known to be in place."""
        hearing = self.hearing
        return Recording(samples, lambda _: hearing)

    @property
    def narrowed(self) -> Recording:
        """As a telephone line would pass it."""
        return self.once(
            "narrowed",
            lambda: Recording(equalise(self.samples, FREQUENCIES, _TELEPHONE_GAINS), self._hear),
        )

    @property
    def mel(self) -> Array:
        return self.once("mel", lambda: self.power @ network_filters())

    @property
    def hearing(self) -> SpeechActivity:
        return self.once("hearing", lambda: self._hear(self))

    @property
    def speech(self) -> Mask:
        return self.hearing.speech

    @property
    def scored(self) -> Mask:
        """The frames that scorers see: all the speech, and none of the long pauses."""
        return self.hearing.scored

    @property
    def spoken(self) -> Samples:
        """The samples of the scored frames, for encoders that take a waveform."""
        kept = np.repeat(self.scored, HOP)[HOP // 2 : HOP // 2 + len(self.samples)]
        spoken: Samples = self.samples[kept]
        return spoken

    @property
    def noise_frames(self) -> Spectrogram:
        """The pauses, wherever they are; with too few of those, the quietest frames."""

        def choose() -> Spectrogram:
            pauses = ~widen(self.speech, CONTEXT_FRAMES)
            if np.count_nonzero(pauses) >= _MIN_NOISE_FRAMES:
                return self.power[pauses]
            return self.power[np.argsort(self.power.sum(axis=1))[:_MIN_NOISE_FRAMES]]

        return self.once("noise_frames", choose)

    @property
    def noise(self) -> Array:
        """The noise's mean power spectrum."""
        return self.once("noise", lambda: np.asarray(self.noise_frames.mean(axis=0) + TINY))

    @property
    def quality(self) -> Quality:
        return self.once("quality", self._measure)

    def _measure(self) -> Quality:
        frames = int(np.count_nonzero(self.speech))
        heard = (self.speech.astype(np.float32) @ self.power) / max(frames, 1)
        snr = decibels(max(heard.sum() / self.noise.sum() - 1, 0) * 2 / 3)
        by_band = (heard @ network_filters()) / (self.noise @ network_filters())
        clarity = np.clip(decibels(np.maximum(by_band[_CLARITY_BANDS] - 1, 0)), -10, 40).mean()
        above = heard[FREQUENCIES > 4500].mean()
        within = heard[(FREQUENCIES > 1000) & (TELEPHONE_BAND[1] > FREQUENCIES)].mean()
        return Quality(
            speech_seconds=float(frames / FRAME_RATE),
            snr_db=round(float(np.clip(snr, -20, 60)), 1),
            narrowband=bool(frames and decibels(above / (within + TINY)) < _NARROWBAND_DROP),
            mel_snr_db=float(clarity),
            decay_db=self._decay(),
        )

    def _decay(self) -> Decibels:
        levels = decibels(self.mel[:, _DECAY_BANDS].sum(axis=2) + 1e-9)
        falls = (levels[:-_DECAY_FRAMES] - levels[_DECAY_FRAMES:])[self.speech[:-_DECAY_FRAMES]]
        return float(np.sort(falls, axis=None)[falls.size * 9 // 10]) if falls.size else 0.0
