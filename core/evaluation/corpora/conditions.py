"""The conditions in which takes are heard, and how a clean take is put into them."""

from dataclasses import dataclass

from numpy.random import Generator

from core.audio.codecs import transcode
from core.enhancement.noises import NoiseLibrary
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

PAPER_NOISES = ("white", "babble", "canteen", "fan", "car")
MICROPHONE = "microphone"


@dataclass(frozen=True)
class Condition:
    noise: str | None = None
    snr: Decibels | None = None
    room: bool = False
    telephone: bool = False  # its band, and G.711 unless there is another codec
    # Enrolments and probes pass through one room and one equaliser, over one background.
    shared: bool = False
    microphone: bool = False
    codec: str | None = None
    handheld: bool = False  # the faint echoes around a device near the mouth

    @property
    def channel(self) -> str | None:
        return (
            ", ".join(filter(None, [MICROPHONE if self.microphone else None, self.codec])) or None
        )

    @property
    def name(self) -> str:
        flags = (
            word for word in ("shared", "telephone", "room", "handheld") if getattr(self, word)
        )
        noise = self.noise and f"{self.noise} {self.snr:g} dB"
        return ", ".join(filter(None, [*flags, self.channel, noise])) or "clean"


CLEAN = Condition()
PAPER_GRID = (
    CLEAN,
    *(Condition(noise, snr) for noise in PAPER_NOISES for snr in (0, 5, 10, 15, 20)),
)
STANDARD_GRID = (
    CLEAN,
    Condition(room=True),
    *(Condition(noise, snr) for noise in PAPER_NOISES for snr in (0, 10)),
    Condition("canteen", 10, room=True),
)
_USUAL_CODECS = ("g711", "gsm", "opus_8khz", "mp3_32kbit", "rate_12khz")
CHANNEL_GRID = (CLEAN, Condition(microphone=True), *(Condition(codec=c) for c in _USUAL_CODECS))

type Household = tuple[Samples, Array]  # a room response, and an equaliser's power response


class Degrader:
    def __init__(self, corpus: Corpus, noises: NoiseLibrary) -> None:
        self._corpus, self._noises = corpus, noises

    def household(self, rng: Generator) -> Household:
        return self._room(rng), _equaliser(rng)

    def __call__(
        self, samples: Samples, condition: Condition, rng: Generator, household: Household | None
    ) -> Samples:
        if household is not None:
            samples = equalise(reverberate(samples, household[0]), FREQUENCIES, household[1])
        elif condition.room:
            samples = reverberate(samples, self._room(rng))
        elif condition.handheld:
            samples = reverberate(samples, synthetic_room(rng, direct=rng.uniform(5, 20)))
        if condition.microphone:
            samples = self._through_microphone(samples, rng)
        if condition.noise is not None and condition.snr is not None:
            samples = add_noise(samples, self._noise(condition.noise, rng), condition.snr, rng)
        if condition.telephone:
            samples = equalise(samples, FREQUENCIES, telephone_gains(FREQUENCIES))
            return transcode(samples, condition.codec or "g711")
        return transcode(samples, condition.codec) if condition.codec else samples

    def _room(self, rng: Generator) -> Samples:
        rooms = self._corpus.rooms
        return rooms[rng.integers(len(rooms))] if rooms else synthetic_room(rng)

    def _through_microphone(self, samples: Samples, rng: Generator) -> Samples:
        if microphones := self._corpus.microphones:
            return reverberate(samples, microphones[rng.integers(len(microphones))])
        return equalise(samples, FREQUENCIES, _equaliser(rng))

    def _noise(self, name: str, rng: Generator) -> Samples:
        if name in self._corpus.noises:
            return self._corpus.noises[name]
        return self._noises.synthesise(name, 4 * SAMPLE_RATE, rng)


def _equaliser(rng: Generator) -> Array:
    gains: Array = random_equaliser(rng, 1, len(FREQUENCIES), 3.0)[0]
    return gains
