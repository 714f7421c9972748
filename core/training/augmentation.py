"""Endless degraded crops of background speech for the networks, mixed as mel energies.

Mixing there costs a fraction of mixing waveforms, which is what lets a CPU do the training.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import fft

from core.audio.decoding import read_folder
from core.features.network_input import BAND_CENTRES, BANDS, CONTEXT_FRAMES, network_filters
from core.numerics.acoustics import random_equaliser, synthetic_tones, telephone_gains
from core.numerics.spectra import FRAME, power_of, stft, widen
from core.training.copies import WARPS, Copies, Copy
from core.units import SAMPLE_RATE, TINY, Array, Mask, Samples, power_ratio

TONES = 500  # of three seconds each
_COPY_CHANCES = {
    Copy.DRY: 0.26,
    Copy.MEASURED_ROOM: 0.14,
    Copy.SYNTHETIC_ROOM: 0.14,
    Copy.CLOSE_ROOM: 0.18,
    Copy.WIDEBAND_CODEC: 0.12,
    Copy.NARROWBAND_CODEC: 0.16,
}
_FILTERS = network_filters()
# A band's speech-noise cross term averages out over its bins; a window makes neighbours alike.
_CROSS_SPREAD = np.minimum(1.2, 2 * np.sqrt((_FILTERS**2).sum(0)) / _FILTERS.sum(0))


@dataclass(frozen=True)
class Crops:
    heard: Array  # (count, frames, BANDS)
    clean: Array  # the same speech and microphone, without noise, room or codec
    is_speech: Mask  # (count, frames)
    voice: Array  # (count,), one class for each speaker and warp


class CropSource:
    def __init__(self, corpus: Path, copies: Copies, seed: int) -> None:
        self._copies = copies
        self._spoken = np.flatnonzero(widen(copies.is_speech, CONTEXT_FRAMES))
        self._spoken_bounds = np.searchsorted(self._spoken, copies.bounds)
        chance = np.sqrt(np.diff(self._spoken_bounds))
        self._speaker_chance = chance / chance.sum()
        self._noises = _noise_families(corpus, np.random.default_rng(seed))
        self._microphones = _microphone_gains(corpus)
        self.voices = len(chance) * len(WARPS)

    def spoken(self, rng: Generator, count: int, frames: int) -> Crops:
        """Two spliced stretches of one speaker with the pauses cut out, as the encoder hears."""
        speaker, warp = self._voices(rng, count)
        first = self._spoken_bounds[speaker, None]
        length = self._spoken_bounds[speaker + 1, None] - first
        steps = np.arange(frames)
        jump = rng.integers(length) * (steps > rng.integers(frames, size=(count, 1)))
        rows = self._spoken[first + (rng.integers(length) + steps + jump) % length]
        present = np.ones(rows.shape, bool)
        return self._degraded(rng, speaker, warp, rows, present, tones=0.04)

    def with_pauses(self, rng: Generator, count: int, frames: int) -> Crops:
        """Unbroken stretches, some with long pauses and some with no speech at all."""
        speaker, warp = self._voices(rng, count)
        first, end = self._copies.bounds[speaker, None], self._copies.bounds[speaker + 1, None]
        rows = rng.integers(first - frames // 2, end - frames // 2) + np.arange(frames)
        present = (rows >= first) & (rows < end) & (rng.random((count, 1)) > 0.15)
        return self._degraded(
            rng, speaker, warp, np.clip(rows, first, end - 1), present, tones=0.25
        )

    def _voices(self, rng: Generator, count: int) -> tuple[Array, Array]:
        speaker = rng.choice(len(self._speaker_chance), count, p=self._speaker_chance)
        return speaker, rng.integers(len(WARPS), size=(count, 1))

    def _degraded(
        self, rng: Generator, speaker: Array, warp: Array, rows: Array, present: Mask, tones: float
    ) -> Crops:
        """`tones` is the share of noises that are beeps, key tones or tunes."""
        count, frames = rows.shape

        def sometimes(chance: float) -> Array:
            return rng.random((count, 1, 1)) < chance

        def between(low: float, high: float) -> Array:
            return rng.uniform(low, high, (count, 1, 1)).astype(np.float32)

        copy = rng.choice(list(_COPY_CHANCES), (count, 1), p=list(_COPY_CHANCES.values()))
        microphone = self._microphones[rng.integers(len(self._microphones), size=(count, 1))]
        colour = random_equaliser(rng, count, BANDS, 2.5)[:, None]
        colour = colour * np.where(
            sometimes(0.5) & (copy < Copy.WIDEBAND_CODEC)[..., None], microphone, 1
        )
        # Voices trail off, and phones move.
        colour = colour * power_ratio(between(-6, 6) * np.linspace(-1, 1, frames)[:, None])
        wet = self._copies.energies(copy, warp, rows) * colour
        dry = self._copies.energies(Copy.DRY, warp, rows) * colour
        noise = self._noise(rng, count, frames, tones)
        snr = np.where(sometimes(0.6), between(-3, 18), between(18, 50))
        noise *= (wet.mean(axis=(1, 2), keepdims=True) + 1e-6) / power_ratio(snr)
        # Wind, traffic and handling can be far louder than the speech, and all but below it.
        rumble = self._noise(rng, count, frames, 0) / (
            1 + (BAND_CENTRES / between(60, 220)) ** between(4, 8)
        )
        rumble *= wet.mean(axis=(1, 2), keepdims=True) / (
            rumble.mean(axis=(1, 2), keepdims=True) + TINY
        )
        noise += rumble * sometimes(0.15) * power_ratio(between(-8, 14))
        wet, dry = wet * present[..., None], dry * present[..., None]
        agreement = np.clip(rng.standard_normal(wet.shape, np.float32) * _CROSS_SPREAD, -1.9, 1.9)
        heard = wet + noise + np.sqrt(wet * noise) * agreement
        # Phones suppress steady noise, and ride their gain.
        steady = noise.mean(axis=1, keepdims=True) * sometimes(0.12) * between(1, 4)
        heard *= np.maximum(heard / (heard + steady + TINY), 0.15) ** 2
        heard *= (heard.sum(axis=2, keepdims=True) + TINY) ** -(sometimes(0.1) * between(0, 0.3))
        line = self._line(rng, narrow=(copy == Copy.NARROWBAND_CODEC)[..., None] | sometimes(0.04))
        level = (heard * line).mean(axis=(1, 2), keepdims=True) + TINY
        return Crops(
            heard=heard * (line / level),
            clean=dry * (line / level),
            is_speech=self._copies.is_speech[rows] & present,
            voice=speaker * len(WARPS) + warp[:, 0],
        )

    def _line(self, rng: Generator, narrow: Mask) -> Array:
        """A telephone's band where `narrow`, and for some of the rest a lower cut-off."""
        cut = rng.random(narrow.shape) < 0.15
        cut_off = np.where(narrow, 3900, np.where(cut, rng.uniform(3800, 7400, narrow.shape), 8000))
        filtered = narrow & (rng.random(narrow.shape) < 0.85)
        gains = np.where(filtered, telephone_gains(BAND_CENTRES), cut_off > BAND_CENTRES)
        return gains.astype(np.float32)

    def _noise(self, rng: Generator, count: int, frames: int, tones: float) -> Array:
        """Recorded noises, tones and crowds of background speakers, recoloured, at unit power."""
        chances = [*np.array([0.37, 0.2, 0.21]) * (1 - tones), tones, 0.22 * (1 - tones)]
        steps = np.arange(frames)

        def one() -> Array:
            family = rng.choice(len(chances), p=chances)
            if family < len(self._noises):
                source = self._noises[family]
                picked = source[rng.integers(len(source) - frames) + steps[:: rng.choice([1, -1])]]
            else:
                starts = rng.integers(
                    self._copies.bounds[-1] - frames, size=(rng.integers(4, 12), 1)
                )
                talkers = self._copies.energies(int(rng.integers(4)), 0, starts + steps)
                picked = (talkers / (talkers.mean(axis=(1, 2), keepdims=True) + TINY)).sum(axis=0)
            return np.asarray(picked / (picked.mean() + TINY))

        noise = np.stack([one() + one() if rng.random() < 0.2 else one() for _ in range(count)])
        noise *= random_equaliser(rng, count, BANDS, 3.0)[:, None]
        return np.asarray(noise / (noise.mean(axis=(1, 2), keepdims=True) + TINY))


def _mel(samples: Samples) -> Array:
    mel: Array = power_of(stft(samples / (samples.std() + TINY))) @ _FILTERS
    return mel


def _noise_families(corpus: Path, rng: Generator) -> list[Array]:
    named = read_folder(corpus / "noise" / "train").values()
    extra = read_folder(corpus / "noise" / "extra").values()
    tones = [synthetic_tones(rng, 3 * SAMPLE_RATE) for _ in range(TONES)]
    long_first = sorted(extra, key=len, reverse=True)
    families = [list(named), long_first[: len(long_first) // 12 + 1], long_first, tones]
    return [np.concatenate([*map(_mel, family)]) for family in families]


def _microphone_gains(corpus: Path) -> Array:
    """Each measured microphone's power response in the mel bands, at a mean of one."""
    responses = read_folder(corpus / "microphones" / "train").values()
    power = np.stack([power_of(fft.rfft(response, 4 * FRAME))[::4] for response in responses])
    gains = power @ _FILTERS / _FILTERS.sum(axis=0)
    return np.asarray(gains / gains.mean(axis=1, keepdims=True), np.float32)
