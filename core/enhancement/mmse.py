"""MMSE noise tracking (Hendriks et al., 2010) and magnitude estimation under a gamma prior."""

from functools import cache

import numpy as np
from scipy import special

from core.enhancement.interface import Dictionaries
from core.features.power_spectra import PowerSpectra
from core.features.recording import Recording
from core.numerics.spectra import FRAME_RATE, WINDOW, istft, power_of, stft
from core.units import TINY, Array, Mask, Spectrogram, power_ratio

SHAPE = 0.6
MINIMUM_FRAMES = round(0.8 * FRAME_RATE)
_TABLE_SNRS = power_ratio(np.arange(-40, 51)).astype(float)
# The leading bits of a float32 are its logarithm in steps of under 1 dB, for one shift.
_SHIFT = np.array(21, np.int32)
_STEP_VALUES = ((np.arange(1020, dtype=np.int32) << 21) + (1 << 20)).view(np.float32)
_ROOT_WINDOW = np.sqrt(WINDOW)
_OLD, _NEW, _KEPT, _ZERO = (np.array(value, np.float32) for value in (0.98, 0.02, 0.8, 0))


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
    """By step: the noise update's weight, from ξ + 0.02; and the squared gain, from ξ and ζ."""
    steps = _STEP_VALUES.astype(float)
    weight = 0.2 * bias(np.clip(steps - 0.02, _TABLE_SNRS[0], _TABLE_SNRS[-1]))
    gain = np.stack([magnitude_gain(_TABLE_SNRS, posterior) for posterior in _TABLE_SNRS], axis=1)
    nearest = np.abs(np.log(steps[:, None] / _TABLE_SNRS)).argmin(axis=1)
    return weight.astype(np.float32), np.square(gain, dtype=np.float32)[np.ix_(nearest, nearest)]


def _step(ratio: Array) -> Array:
    return ratio.view(np.int32) >> _SHIFT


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
    """All in float32."""
    weight, squared_gain = _tables()
    clean = np.empty_like(power)
    previous = noise
    rows = zip(power, _NEW * power, _trailing_minimum(power), clean, strict=True)
    for frame, fresh, lowest, estimate in rows:
        carried = _OLD * previous + fresh
        # Under a maximum-likelihood SNR, the expected noise power comes down to this.
        expected = np.minimum(frame, noise)
        noise = np.maximum(_KEPT * noise + weight.take(_step(carried / noise)) * expected, lowest)
        prior = np.maximum(carried / noise - _NEW, _ZERO)
        previous = np.multiply(squared_gain[_step(prior), _step(frame / noise)], frame, estimate)
    return np.asarray(np.sqrt(clean / power))


def enhance(recording: Recording, frames: Mask, _: Dictionaries) -> PowerSpectra:
    spectra = stft(recording.samples, _ROOT_WINDOW)
    noise = recording.noise * float(WINDOW.sum() / (WINDOW @ WINDOW))
    spectra *= gains(power_of(spectra) + TINY, noise)
    return PowerSpectra(
        power_of(stft(istft(spectra, len(recording.samples), _ROOT_WINDOW))[frames])
    )
