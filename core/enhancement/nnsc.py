"""Speaker-dependent sparse coding, tuned to the noise level and smoothed over time.

Speech atoms cost more to use as the noise gets louder, which stops them from explaining noise; it
does what dictionaries of several sizes chosen by SNR would. And activations are averaged over
three frames, which gives the context of stacked frames at no cost.
"""

import numpy as np

from core.enhancement.interface import Dictionaries
from core.enhancement.nnsc_basic import SPEECH_SPARSITY, separated, speech_gain
from core.features.power_spectra import PowerSpectra
from core.features.quality import QUIET
from core.features.recording import Recording
from core.numerics.spectra import FREQUENCIES
from core.units import Mask, Spectrogram

DEPENDS_ON_CLAIM = True
IDLE_FROM = QUIET  # there is nothing to remove, only to distort
SPARSITY_PER_NOISE = 0.1  # of the length of the noise's magnitude spectrum
_ABOVE_RUMBLE = FREQUENCIES >= 250


def sparsity_in(recording: Recording) -> float:
    noise = float(np.sqrt(recording.noise[_ABOVE_RUMBLE].sum()))
    return SPEECH_SPARSITY + SPARSITY_PER_NOISE * noise


def with_neighbours(spectra: Spectrogram) -> Spectrogram:
    """Each frame summed with the one before and the one after."""
    padded = np.concatenate([spectra[:1], spectra, spectra[-1:]])
    summed: Spectrogram = padded[:-2] + spectra + padded[2:]
    return summed


def enhance(recording: Recording, frames: Mask, dictionaries: Dictionaries) -> PowerSpectra:
    magnitudes = np.sqrt(recording.power[frames])
    parts = separated(
        magnitudes, dictionaries.speech(), dictionaries.noise(), sparsity_in(recording)
    )
    return PowerSpectra(np.square(magnitudes * speech_gain(*map(with_neighbours, parts))))
