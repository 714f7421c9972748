"""Learns a site's noise dictionary, and checks it before it is kept.

A dictionary that soaks up speech leaves only what the claimed speaker's atoms explain, which makes
anyone sound like that speaker. No real speech ships, so the example voices play the impostors.
benchmarks/noise_check.py compares the verdicts with what real impostors achieve.
"""

from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from core.audio.decoding import read_audio
from core.enhancement.noises import learn_noise_dictionary
from core.errors import SaysoError
from core.features.recording import Recording
from core.features.tidying import tidied
from core.numerics.acoustics import add_noise
from core.units import SAMPLE_RATE, Array, Samples, Seconds
from core.verification.engine import Engine
from core.verification.methods import Enhancer, Method

EXAMPLES = Path(__file__).parents[2] / "examples"
VOICES = ("alice", "bob", "carol")
MIN_NOISE: Seconds = 3.0
TAKES = 3
SNRS = (0, 10, 30)
DICTIONARY_ENHANCERS: tuple[Enhancer, ...] = ("nnsc", "nnsc_basic")
TOLERANCE = 0.04  # of the i-vector's cosine; less would refuse by chance


def learn_noise(engine: Engine, samples: Samples) -> Array:
    recording, sound = engine.analyse(samples), tidied(samples)  # a site's tones are its noise
    if (seconds := len(sound) / SAMPLE_RATE) < MIN_NOISE:
        raise SaysoError(
            "too_little_noise",
            f"The recording holds {seconds:.1f} s of sound and needs {MIN_NOISE:g} s. "
            "Record the site for half a minute.",
        )
    if _has_a_near_talker(recording):
        raise SaysoError(
            "mostly_speech",
            "Someone speaks close to the microphone in this recording. "
            "Record the site with nobody speaking nearby.",
        )
    return learn_noise_dictionary(sound)


def _has_a_near_talker(recording: Recording) -> bool:
    """A crowd counts as speech too, but for half of the time at most, and stands out less."""
    share, quality = recording.speech.mean(), recording.quality
    stands_out = quality.mel_snr_db > 10 or quality.snr_db > 8
    return bool((share > 0.2 and stands_out) or (share > 0.55 and quality.snr_db > 4))


def admits_more_impostors(engine: Engine, name: str, dictionary: Array, sound: Samples) -> bool:
    return NoiseCheck(engine).excess(name, dictionary, sound) > TOLERANCE


class NoiseCheck:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._takes = {
            voice: [
                engine.analyse(read_audio(EXAMPLES / f"{voice}-{n + 1}.wav")) for n in range(TAKES)
            ]
            for voice in VOICES
        }
        self._voiceprints = {
            voice: engine.voiceprint(partial(list, own)) for voice, own in self._takes.items()
        }
        rng = np.random.default_rng(0)
        bundled = [
            self._closeness(engine, noise, engine.synthetic_noise(noise, 10 * SAMPLE_RATE, rng), 0)
            for noise in engine.models.noises
        ]
        self._closest_bundled = np.max(bundled, axis=0)

    def excess(self, name: str, dictionary: Array, sound: Samples, seed: int = 0) -> float:
        """How much closer impostors come than with any bundled dictionary, at the worst SNR.

        They speak over the recording itself: noise synthesised from its atoms hides the harm.
        """
        own = self._engine
        engine = Engine(
            own.models,
            own.calibration,
            false_accept_rate=own.false_accept_rate,
            site_noises={name: dictionary},
        )
        return float(np.max(self._closeness(engine, name, sound, seed) - self._closest_bundled))

    def _closeness(self, engine: Engine, noise: str, sound: Samples, seed: int) -> Array:
        """The impostors' mean score less the threshold. Shape: (SNRs, enhancers)."""
        rng = np.random.default_rng(seed)
        methods = [Method(enhancer, "ivector", noise) for enhancer in DICTIONARY_ENHANCERS]
        margins: dict[int, list[list[float]]] = {snr: [] for snr in SNRS}
        for snr, voice, number in product(SNRS, VOICES, range(TAKES)):
            take = self._takes[voice][number]
            probe = take.degraded(add_noise(take.samples, sound, snr, rng))
            for claimed in sorted(set(VOICES) - {voice}):
                trial = engine.trial(probe, self._voiceprints[claimed])
                outcomes = [engine.decide(trial, method) for method in methods]
                margins[snr].append([(each.score or 0) - each.threshold for each in outcomes])
        return np.asarray(np.mean([*margins.values()], axis=1))
