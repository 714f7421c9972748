"""Named arrays as bytes, in a format that cannot hold code."""

import numpy as np
from safetensors.numpy import load, save

from core.units import Arrays


def pack(arrays: Arrays) -> bytes:
    return save({name: np.asarray(array, order="C") for name, array in arrays.items()})


def unpack(data: bytes) -> Arrays:
    return load(data)
