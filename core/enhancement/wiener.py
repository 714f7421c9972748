"""The Wiener filter with a decision-directed a priori SNR (Scalart and Filho, 1996)."""

import numpy as np

from core.enhancement.interface import Dictionaries
from core.enhancement.short_frames import LENGTH, filtered
from core.features.power_spectra import PowerSpectra
from core.features.recording import Recording
from core.units import Array, Mask, Spectrogram

PAUSE_BELOW = 0.15  # the mean log-likelihood ratio of speech over a frame's bins
_WINDOW = np.hamming(LENGTH).astype(np.float32)
# As arrays, which NumPy combines with a row faster than it does Python floats.
_ONE, _OLD, _NEW = (np.array(value, np.float32) for value in (1, 0.98, 0.02))
_LEAST = np.array(1e-9, np.float32)  # for zero: a long run of zeros would end in denormal floats


def gains(power: Spectrogram, noise: Array) -> Array:
    shares = np.empty_like(power)
    previous = ones = np.ones_like(noise)
    for frame, share in zip(power, shares, strict=True):
        posterior = frame / noise
        prior = _OLD * previous + _NEW * np.maximum(posterior - _ONE, _LEAST)
        total = prior + _ONE
        previous = np.divide(prior, total, out=share) * posterior
        if (previous - np.log(total)).dot(ones) < PAUSE_BELOW * len(ones):
            noise = _OLD * noise + _NEW * frame
    return np.sqrt(shares)


def enhance(recording: Recording, frames: Mask, _: Dictionaries) -> PowerSpectra:
    return filtered(recording, frames, _WINDOW, gains)
