"""Padilla and Quatieri's generalised subtraction (eqs. 10 and 11)."""

import numpy as np

from core.units import Array

FLOOR = 0.02


def subtracted(power: Array, noise: Array, excess: float) -> Array:
    remainder: Array = np.maximum(power - excess * noise, FLOOR * noise)
    return remainder
