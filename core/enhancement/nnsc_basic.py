"""Speaker-dependent non-negative sparse coding, exactly as Thomsen et al. published it."""

from collections.abc import Sequence

import numpy as np

from core.enhancement.interface import Dictionaries
from core.features.power_spectra import PowerSpectra
from core.features.recording import Recording
from core.numerics.sparse_coding import activations, learn_dictionary
from core.units import TINY, Array, Mask, Spectrogram

DEPENDS_ON_CLAIM = True
ATOMS = 64
SPEECH_SPARSITY = 0.001


def learn_speech_dictionary(takes: Sequence[Recording]) -> Array:
    speech = np.vstack([take.power[take.speech] for take in takes])
    return learn_dictionary(np.sqrt(speech), ATOMS, SPEECH_SPARSITY)


def separated(
    magnitudes: Spectrogram, speech: Array, noise: Array, sparsity: float
) -> tuple[Spectrogram, Spectrogram]:
    """The parts of the magnitudes that each dictionary explains (eqs. 5 and 6)."""
    weights = np.repeat(np.array([sparsity, 0], np.float32), [len(speech), len(noise)])
    code = activations(magnitudes, np.vstack([speech, noise]), weights)
    return code[:, : len(speech)] @ speech, code[:, len(speech) :] @ noise


def speech_gain(speech: Spectrogram, noise: Spectrogram) -> Spectrogram:
    """The share of each bin that is speech (eq. 7). Shapes: (frames, bins)."""
    gain: Spectrogram = speech / (speech + noise + TINY)  # TINY: both are zero in digital silence
    return gain


def enhance(recording: Recording, frames: Mask, dictionaries: Dictionaries) -> PowerSpectra:
    magnitudes = np.sqrt(recording.power[frames])
    speech, noise = separated(
        magnitudes, dictionaries.speech(), dictionaries.noise(), SPEECH_SPARSITY
    )
    return PowerSpectra(np.square(magnitudes * speech_gain(speech, noise)))
