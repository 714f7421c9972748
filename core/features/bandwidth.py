"""How high a recording's speech reaches, and the bands in which two recordings are compared."""

from enum import IntEnum
from functools import cache

import numpy as np

from core.numerics.acoustics import telephone_gains
from core.numerics.spectra import FREQUENCIES, power_of
from core.units import TINY, Array, Decibels, Hertz, decibels

_SLICE_BINS = 8  # 250 Hz
_REFERENCE = slice(4, 13)  # the slices from 1 to 3.25 kHz, which every channel passes
_HALF = 16  # the first slice above 4 kHz
# Against the reference: what is fainter is empty, and so is what no more than matches faint noise.
_EMPTY: Decibels = -40.0
_FAINT_NOISE: Decibels = -22.0
_MIN_EXCESS: Decibels = 2.0
_FRAMES = 32
_MIRRORED, _CLICKING = 0.45, 0.9


class Band(IntEnum):
    """Each value is the lowest bandwidth, in hertz, that counts as that band."""

    TELEPHONE = 0
    MEDIUM = 5250
    WIDE = 7000

    @classmethod
    def of(cls, bandwidth: Hertz) -> Band:
        return max(band for band in cls if band <= bandwidth)

    @property
    def edges(self) -> tuple[Hertz, Hertz]:
        return {Band.TELEPHONE: (120.0, 3700.0), Band.MEDIUM: (60.0, 5000.0)}.get(
            self, (60.0, 7600.0)
        )


@cache
def band_gains(band: Band) -> Array:
    """The amplitude response that limits a recording to the band."""
    if band is Band.TELEPHONE:
        return np.sqrt(telephone_gains(FREQUENCIES))
    return np.interp(FREQUENCIES, [band.edges[1], band.edges[1] + 100], [1, 1e-6]).astype("f4")


def measure_bandwidth(spectra: Array, speech: Array, noise: Array) -> Hertz:
    """The top of the highest slice that holds speech, or noise loud enough to hide it.

    `spectra` are the speech frames, complex; `speech` and `noise` are mean power spectra.
    """
    heard, background = (_slices(power) for power in (speech, noise))
    level = decibels(heard / (heard[_REFERENCE].mean() + TINY))
    only_noise = (decibels(heard / background) < _MIN_EXCESS) & (level < _FAINT_NOISE)
    holds_speech = (level > _EMPTY) & ~only_noise
    if holds_speech[_HALF:].any() and _is_upsampled(spectra[:: len(spectra) // _FRAMES + 1]):
        holds_speech[_HALF:] = False
    top = np.flatnonzero(holds_speech).max(initial=0) + 1
    return float(FREQUENCIES[top * _SLICE_BINS])


def _slices(power: Array) -> Array:
    return np.asarray(power[:-1].reshape(-1, _SLICE_BINS).mean(axis=1))


def _is_upsampled(spectra: Array) -> bool:
    """Whether all above 4 kHz is what a poor resampler leaves of 8 kHz audio.

    Interpolation leaves a mirror image of the lower half. Resampling each packet alone leaves
    clicks at the joins, and a click's phase turns evenly from bin to bin.
    """
    upper, mirror = spectra[:, 144:224], spectra[:, 112:32:-1]
    turns = upper * mirror
    mirrored = np.abs((turns / (np.abs(turns) + TINY)).mean(axis=0)).mean()
    neighbours = np.abs((upper[:, 1:] * upper[:, :-1].conj()).sum(axis=1))
    clicking = np.median(neighbours / (power_of(upper).sum(axis=1) + TINY))
    return bool(mirrored > _MIRRORED or clicking > _CLICKING)
