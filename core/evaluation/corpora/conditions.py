"""The circumstances in which probes are heard, and how a clean take is put into them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from core.evaluation.corpora.corpus import Corpus
from core.numerics.acoustics import (
    add_noise,
    equalise,
    random_equaliser,
    reverberate,
    synthetic_room,
    telephone_gains,
)
from core.numerics.spectra import FREQUENCIES
from core.units import SAMPLE_RATE, Array, Decibels, Samples
from core.verification.pipeline import Pipeline

PAPER_NOISES = ("white", "babble", "canteen", "fan", "car")
SHARED_ENROLMENT_SNR: Decibels = 20.0  # at the least: enrolment refuses much more noise


@dataclass(frozen=True)
class Condition:
    noise: str | None = None
    snr: Decibels | None = None
    room: bool = False
    telephone: bool = False
    # Enrolments and probes pass through one room and one equaliser, over one background.
    shared: bool = False

    @property
    def name(self) -> str:
        words = [word for word in ("shared", "telephone", "room") if getattr(self, word)]
        if self.noise is not None:
            words.append(f"{self.noise} {self.snr:g} dB")
        return ", ".join(words) or "clean"


PAPER_GRID = (
    Condition(),
    *(Condition(noise, snr) for noise in PAPER_NOISES for snr in (0, 5, 10, 15, 20)),
)
STANDARD_GRID = (
    Condition(),
    Condition(room=True),
    *(Condition(noise, snr) for noise in PAPER_NOISES for snr in (0, 10)),
    Condition("canteen", 10, room=True),
)


class Degrader:
    def __init__(self, pipeline: Pipeline, corpus: Corpus) -> None:
        self._pipeline, self._corpus = pipeline, corpus

    def room(self, rng: Generator) -> Samples:
        rooms = self._corpus.rooms
        return rooms[rng.integers(len(rooms))] if rooms else synthetic_room(rng)

    def household(self, rng: Generator) -> tuple[Samples, Array]:
        """A room response and an equaliser's power response."""
        return self.room(rng), random_equaliser(rng, 1, len(FREQUENCIES), 3.0)[0]

    def __call__(
        self,
        samples: Samples,
        condition: Condition,
        rng: Generator,
        household: tuple[Samples, Array] | None,
    ) -> Samples:
        if household is not None:
            samples = equalise(reverberate(samples, household[0]), FREQUENCIES, household[1])
        elif condition.room:
            samples = reverberate(samples, self.room(rng))
        if condition.noise is not None and condition.snr is not None:
            samples = add_noise(samples, self._noise(condition.noise, rng), condition.snr, rng)
        return _telephoned(samples) if condition.telephone else samples

    def _noise(self, name: str, rng: Generator) -> Samples:
        if name in self._corpus.noises:
            return self._corpus.noises[name]
        return self._pipeline.synthetic_noise(name, 4 * SAMPLE_RATE, rng)


def _telephoned(samples: Samples) -> Samples:
    """Through a telephone's band, and 8-bit mu-law at 8 kHz."""
    gains = telephone_gains(FREQUENCIES)
    line = equalise(samples, FREQUENCIES, gains)[::2]
    line = 0.5 * line / max(np.abs(line).max(initial=0), 1e-9)
    steps = np.round(127 * np.log1p(255 * np.abs(line)) / np.log(256)) / 127
    received = np.zeros(len(samples), np.float32)
    received[::2] = 2 * np.sign(line) * np.expm1(steps * np.log(256)) / 255
    return equalise(received, FREQUENCIES, np.where(FREQUENCIES > 3400, gains, 1))
