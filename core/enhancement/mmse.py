"""MMSE noise tracking (Hendriks et al., 2010) and magnitude estimation under a gamma prior."""

from functools import cache

import numpy as np
from scipy import special

from core.enhancement import Dictionaries
from core.features import Speech
from core.recording import Recording
from core.spectra import FRAME_RATE, WINDOW, istft, power_of, stft
from core.units import TINY, Array, Mask, Spectrogram, power_ratio

SHAPE = 0.6
MINIMUM_FRAMES = round(0.8 * FRAME_RATE)
_LOWEST, _HIGHEST = -40, 50  # dB, of both tables, which have a step of 1 dB
_TABLE_SNRS = power_ratio(np.arange(_LOWEST, _HIGHEST + 1)).astype(float)
# The midpoints between table entries: a search among them finds the nearest entry.
_STEPS = power_ratio(np.arange(_LOWEST, _HIGHEST) + 0.5)
_ROOT_WINDOW = np.sqrt(WINDOW)
_ONE, _OLD, _NEW, _KEPT = (np.array(value, np.float32) for value in (1, 0.98, 0.02, 0.8))


def bias(prior: Array) -> Array:
    """Corrects the expected noise power, which rests on a maximum-likelihood SNR."""
    share = 1 / (1 + prior)
    return np.asarray(1 / ((1 + prior) * special.gammainc(2, share) + np.exp(-share)))


def magnitude_gain(prior: Array, posterior: float) -> Array:
    """M(s) / (√ζ·M(s-1)) for shape s; M(p) = ∫ aᵖ·exp(-a² - a·√(s(s+1)/ξ))·I₀(2a√ζ) da."""
    root = np.sqrt(posterior)
    slope = 2 * root - np.sqrt(SHAPE * (SHAPE + 1) / prior)[:, None]
    start = np.maximum(slope / 2 - 6, 0)
    end = np.where(slope < -4, 25 / np.maximum(-slope, 4), slope / 2 + 7)
    # Integrating over u = a^s removes the pole at zero.
    a = (start**SHAPE + (end**SHAPE - start**SHAPE) * (np.arange(96) + 0.5) / 96) ** (1 / SHAPE)
    exponent = a * (slope - a)
    density = np.exp(exponent - exponent.max(axis=1, keepdims=True)) * special.i0e(2 * a * root)
    return np.asarray((a * density).sum(axis=1) / density.sum(axis=1) / root)


@cache
def _tables() -> tuple[Array, Array]:
    gain = np.stack([magnitude_gain(_TABLE_SNRS, posterior) for posterior in _TABLE_SNRS], axis=1)
    return (0.2 * bias(_TABLE_SNRS)).astype(np.float32), np.square(gain, dtype=np.float32)


def _trailing_minimum(power: Spectrogram) -> Spectrogram:
    lowest, covered = power.copy(), 1
    while covered < MINIMUM_FRAMES:
        shift = min(covered, MINIMUM_FRAMES - covered)
        lowest[shift:] = np.minimum(lowest[shift:], lowest[:-shift])
        covered += shift
    # Until 0.8 s have passed the minimum may be speech, which would hold the estimate up.
    lowest[:MINIMUM_FRAMES] = power[:MINIMUM_FRAMES].min(axis=0)
    return lowest


def gains(power: Spectrogram, noise: Array) -> Array:
    weighted_bias, squared_gain = _tables()
    clean = np.empty_like(power)
    previous = noise
    for frame, lowest, estimate in zip(power, _trailing_minimum(power), clean, strict=True):
        carried = _OLD * previous + _NEW * frame
        posterior = frame / noise
        total = np.maximum(posterior, _ONE)  # one plus the maximum-likelihood SNR
        expected = (frame / total + (total - _ONE) * noise) / total
        prior = _STEPS.searchsorted(carried / noise - _NEW)
        noise = np.maximum(_KEPT * noise + weighted_bias.take(prior) * expected, lowest)
        prior = _STEPS.searchsorted(carried / noise - _NEW)
        gain = squared_gain[prior, _STEPS.searchsorted(frame / noise)]
        previous = np.multiply(gain, frame, out=estimate)
    return np.asarray(np.sqrt(clean / power))


def enhance(recording: Recording, frames: Mask, _: Dictionaries) -> Speech:
    spectra = stft(recording.samples, _ROOT_WINDOW)
    noise = recording.noise * float(WINDOW.sum() / (WINDOW @ WINDOW))
    spectra *= gains(power_of(spectra) + TINY, noise)
    return Speech(power_of(stft(istft(spectra, len(recording.samples), _ROOT_WINDOW))[frames]))
