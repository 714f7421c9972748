"""Names for the quantities that signatures pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Seconds = float
type Decibels = float
type Hertz = float

type Array = NDArray[Any]
type Mask = NDArray[np.bool_]
type Samples = Array  # float32, mono, at SAMPLE_RATE
type Spectrogram = Array  # float32, (frames, bins)
type Arrays = dict[str, Array]

SAMPLE_RATE = 16_000
TINY = 1e-12


def decibels(power_ratio: Array | float) -> Array:
    return np.asarray(10 * np.log10(power_ratio + TINY))


def power_ratio(level: Array | Decibels) -> Array:
    return np.asarray(10 ** (level / 10), dtype=np.float32)


def unit_length(vectors: Array) -> Array:
    """Scales each vector on the last axis to length one."""
    lengths: Array = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    scaled: Array = vectors / (lengths + TINY)
    return scaled
