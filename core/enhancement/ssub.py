"""Spectral subtraction with over-subtraction by SNR (Berouti et al., 1979)."""

import math

import numpy as np

from core.enhancement.interface import Dictionaries
from core.enhancement.short_frames import LENGTH, filtered
from core.features.power_spectra import PowerSpectra
from core.features.recording import Recording
from core.numerics.spectra import hann
from core.units import Array, Decibels, Mask, Spectrogram

FLOOR = 0.002
PAUSE_BELOW: Decibels = 3.0
_WINDOW = hann(LENGTH)


def gains(power: Spectrogram, noise: Array) -> Array:
    noises = np.empty_like(power)
    snrs = []
    noise_total = float(noise.sum())
    for index, total in enumerate(power.sum(axis=1).tolist()):
        noises[index] = noise
        snrs.append(10 * math.log10(total / noise_total))
        if snrs[-1] < PAUSE_BELOW:
            noise = 0.9 * noise + 0.1 * power[index]
            noise_total = 0.9 * noise_total + 0.1 * total
    snr = np.array(snrs, np.float32)[:, None]
    excess = np.where(snr < -5, 5, np.maximum(4 - 0.15 * snr, 1))
    gain: Array = np.sqrt(np.maximum(power - excess * noises, FLOOR * noises) / power)
    return gain


def enhance(recording: Recording, frames: Mask, _: Dictionaries) -> PowerSpectra:
    return filtered(recording, frames, _WINDOW, gains)
