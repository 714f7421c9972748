"""What the two bundled networks hear: log-mel energies, relative to the recording's level."""

import numpy as np

from core.numerics.spectra import FREQUENCIES, loud_level, mel_filters
from core.units import Array

BANDS = 72
CONTEXT_FRAMES = 3  # kept on both sides of speech, for weak onsets and endings
INPUT_FLOOR = 1e-7
CLEAN_FLOOR = 1e-5  # the network does not try to recover anything fainter
_OFFSET, _SCALE = 8.0, 4.0  # bring the values near zero mean and unit spread


def network_filters(warp: float = 1.0) -> Array:
    return mel_filters(BANDS, 60.0, 7600.0, warp)


BAND_CENTRES = FREQUENCIES @ network_filters() / network_filters().sum(axis=0)


def compress(relative_mel: Array, floor: float) -> Array:
    compressed: Array = (np.log(relative_mel + floor) + _OFFSET) / _SCALE
    return compressed


def expand(compressed: Array) -> Array:
    """The inverse of `compress`, floor included."""
    relative_mel: Array = np.exp(compressed * _SCALE - _OFFSET)
    return relative_mel


def network_input(mel: Array) -> Array:
    """Shapes: (..., frames, BANDS)."""
    return compress(mel / loud_level(mel), INPUT_FLOOR)
