"""The frame features of the statistical scorers."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft

from core.features.power_spectra import PowerSpectra
from core.numerics.spectra import mel_filters
from core.units import Array, Decibels, Hertz, power_ratio

ENERGY_VAD_RANGE: Decibels = 30.0
_FLOOR = 1e-7  # of the recording's loud level


@cache
def cosine_basis(bands: int, count: int) -> Array:
    """Takes log energies to cepstral coefficients 0 to `count` - 1."""
    basis: Array = fft.dct(np.eye(bands, dtype=np.float32), norm="ortho")[:, :count]
    return np.ascontiguousarray(basis)


def deltas(frames: Array) -> Array:
    """Half the change from the frame before to the frame after (32 ms)."""
    padded = np.concatenate([frames[:1], frames, frames[-1:]])
    change: Array = (padded[2:] - padded[:-2]) * 0.5
    return change


@dataclass(frozen=True)
class FrontEnd:
    bands: int
    edges: tuple[Hertz, Hertz]
    cepstra: int | None  # the first is the log-energy; None keeps the log filter energies
    derivatives: int

    def __call__(self, speech: PowerSpectra) -> Array:
        """The frames that pass an energy VAD, less their mean, which holds the microphone."""
        energies = speech.energies(mel_filters(self.bands, *self.edges)) + _FLOOR
        total = energies.sum(axis=1)
        orders = [np.log(energies)]
        if self.cepstra:
            orders[0] = orders[0] @ cosine_basis(self.bands, self.cepstra)
            orders[0][:, 0] = np.log(total)
        for _ in range(self.derivatives):
            orders.append(deltas(orders[-1]))
        frames: Array = np.hstack(orders)[total > total.max() * power_ratio(-ENERGY_VAD_RANGE)]
        frames -= frames.mean(axis=0)
        if self.cepstra:
            frames /= np.sqrt(np.square(frames).mean(axis=0)) + 1e-3
        return frames
