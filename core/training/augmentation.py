"""Endless degraded crops of background speech for the networks, mixed as mel energies.

Mixing there costs a fraction of mixing waveforms, which is what lets two CPU cores do the training.
Rooms do not add in that domain, so each speaker is convolved beforehand.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from core.audio.decoding import read_folder
from core.features.network_input import BAND_CENTRES, BANDS, CONTEXT_FRAMES, network_filters
from core.numerics.acoustics import (
    random_equaliser,
    reverberate,
    synthetic_room,
    synthetic_tones,
    telephone_gains,
)
from core.numerics.spectra import HOP, loud_level, power_of, stft, widen
from core.units import SAMPLE_RATE, TINY, Array, Samples, decibels, power_ratio

WARPS = (1.0, 0.9, 1.1)  # each makes every speaker a new one
ROOMS_PER_SPEAKER = 3
_FILTERS = network_filters()
# A band's speech-noise cross term averages out over its bins; a window makes neighbours alike.
_CROSS_SPREAD = np.minimum(1.2, 2 * np.sqrt((_FILTERS**2).sum(0)) / _FILTERS.sum(0))


def _mel(samples: Samples) -> Array:
    mel: Array = power_of(stft(samples)) @ _FILTERS
    return mel


def _speech_frames(mel: Array) -> Array:
    """Labels a fairly clean utterance by its energy above 150 Hz."""
    level = decibels(mel[:, BAND_CENTRES > 150].sum(axis=1))
    peak, floor = np.percentile(level, [97, 5])
    return np.asarray(level > max(peak - 30, min(floor + 6, peak - 18)))


def _joined(utterances: Sequence[Samples], rng: Generator) -> tuple[Samples, Array]:
    """One speaker's utterances at a like level with pauses between, and which frames are speech."""
    pieces, labels = [], []
    for utterance in utterances:
        mel = _mel(utterance)
        pause = int(rng.integers(8, 36))
        gain = np.sqrt(power_ratio(rng.uniform(-3, 3)) / loud_level(mel).item())
        pieces.append(np.pad(gain * utterance, (0, (len(mel) + pause) * HOP - len(utterance))))
        labels.append(np.pad(_speech_frames(mel), (0, pause)))
    return np.concatenate(pieces).astype(np.float32), np.concatenate(labels)


def _noise_families(corpus: Path, rng: Generator) -> list[Array]:
    named = read_folder(corpus / "noise" / "train").values()
    extra = read_folder(corpus / "noise" / "extra").values()
    tones = [synthetic_tones(rng, 3 * SAMPLE_RATE) for _ in range(150)]
    long_first = sorted(extra, key=len, reverse=True)
    families = [list(named), long_first[: len(long_first) // 12 + 1], long_first, tones]
    return [np.concatenate([_mel(noise / noise.std()) for noise in family]) for family in families]


@dataclass(frozen=True)
class Crops:
    heard: Array  # (count, frames, BANDS)
    clean: Array  # the same speech and channel, without noise or room
    is_speech: Array  # (count, frames)
    voice: Array  # (count,), one class for each speaker and warp


class CropSource:
    def __init__(self, corpus: Path, speakers: Sequence[Sequence[Samples]], seed: int) -> None:
        rng = np.random.default_rng(seed)
        rooms = list(read_folder(corpus / "rooms" / "train").values())
        streams = [_joined(utterances, rng) for utterances in speakers]
        self._is_speech = np.concatenate([labels for _, labels in streams])
        self._bounds = np.cumsum([0] + [len(labels) for _, labels in streams])
        self._mel = np.empty((1 + ROOMS_PER_SPEAKER, len(WARPS), self._bounds[-1], BANDS), "f4")
        for (dry, labels), start in zip(streams, self._bounds, strict=False):
            for version, store in enumerate(self._mel):
                room = rooms[rng.integers(len(rooms))] if version % 2 else synthetic_room(rng)
                power = power_of(stft(reverberate(dry, room) if version else dry))[:-1]
                power *= len(labels) / (power.sum() + TINY)
                for warp, warped in zip(WARPS, store, strict=True):
                    warped[start : start + len(labels)] = power @ network_filters(warp)
        self._spoken = np.flatnonzero(widen(self._is_speech, CONTEXT_FRAMES))
        self._spoken_bounds = np.searchsorted(self._spoken, self._bounds)
        chance = np.sqrt(np.diff(self._spoken_bounds))
        self._speaker_chance = chance / chance.sum()
        self._noises = _noise_families(corpus, rng)
        self.voices = len(speakers) * len(WARPS)

    def spoken(self, rng: Generator, count: int, frames: int) -> Crops:
        """Two spliced stretches of one speaker with the pauses cut out, as the encoder hears."""
        speaker = rng.choice(len(self._speaker_chance), count, p=self._speaker_chance)
        first = self._spoken_bounds[speaker, None]
        length = self._spoken_bounds[speaker + 1, None] - first
        steps = np.arange(frames)
        jump = rng.integers(length) * (steps > rng.integers(frames, size=(count, 1)))
        rows = self._spoken[first + (rng.integers(length) + steps + jump) % length]
        return self._degraded(rng, speaker, rows, np.ones(rows.shape, bool))

    def with_pauses(self, rng: Generator, count: int, frames: int) -> Crops:
        """Unbroken stretches, some with long pauses and some with no speech at all."""
        speaker = rng.choice(len(self._speaker_chance), count, p=self._speaker_chance)
        first, end = self._bounds[speaker, None], self._bounds[speaker + 1, None]
        rows = rng.integers(first - frames // 2, end - frames // 2) + np.arange(frames)
        present = (rows >= first) & (rows < end) & (rng.random((count, 1)) > 0.12)
        return self._degraded(rng, speaker, np.clip(rows, first, end - 1), present)

    def _degraded(self, rng: Generator, speaker: Array, rows: Array, present: Array) -> Crops:
        count, frames = rows.shape

        def sometimes(chance: float) -> Array:
            return rng.random((count, 1, 1)) < chance

        warp = rng.integers(len(WARPS), size=(count, 1))
        room = rng.integers(1, len(self._mel), size=(count, 1)) * sometimes(0.35)[:, 0]
        colour = random_equaliser(rng, count, BANDS, 2.5)[:, None]
        wet, dry = self._mel[room, warp, rows] * colour, self._mel[0, warp, rows] * colour
        snr = np.where(
            sometimes(0.7), rng.uniform(-3, 20, (count, 1, 1)), rng.uniform(20, 60, (count, 1, 1))
        )
        noise = self._noise(rng, count, frames)
        noise *= (wet.mean(axis=(1, 2), keepdims=True) + 1e-4) / power_ratio(snr)
        wet, dry = wet * present[..., None], dry * present[..., None]
        agreement = np.clip(rng.standard_normal(wet.shape, np.float32) * _CROSS_SPREAD, -1.9, 1.9)
        line = np.where(sometimes(0.07), telephone_gains(BAND_CENTRES), np.float32(1))
        cut_off = rng.choice([3800, 3800, 5200, 6800], (count, 1, 1))
        line = line * ~(sometimes(0.08) & (cut_off < BAND_CENTRES))
        return Crops(
            heard=(wet + noise + np.sqrt(wet * noise) * agreement) * line,
            clean=dry * line,
            is_speech=self._is_speech[rows] & present,
            voice=speaker * len(WARPS) + warp[:, 0],
        )

    def _noise(self, rng: Generator, count: int, frames: int) -> Array:
        """Recorded noises, tones and crowds of background speakers, recoloured, at unit power."""
        steps = np.arange(frames)

        def stretch(source: Array) -> Array:
            picked: Array = source[
                rng.integers(len(source) - frames) + steps[:: rng.choice([1, -1])]
            ]
            return np.asarray(picked / (picked.mean() + TINY))

        def one() -> Array:
            family = rng.choice(5, p=[0.36, 0.2, 0.2, 0.03, 0.21])
            if family < len(self._noises):
                return stretch(self._noises[family])
            crowd = self._mel[rng.integers(len(self._mel)), 0]
            return np.asarray(np.mean([stretch(crowd) for _ in range(rng.integers(4, 12))], axis=0))

        noise = np.stack([one() + one() if rng.random() < 0.2 else one() for _ in range(count)])
        noise *= random_equaliser(rng, count, BANDS, 3.0)[:, None]
        return np.asarray(noise / (noise.mean(axis=(1, 2), keepdims=True) + TINY))
