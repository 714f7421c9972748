"""Padilla and Quatieri's generalised subtraction (eqs. 10 and 11), before or after the filters."""

import numpy as np

from core.enhancement import Dictionaries
from core.features.cepstra import PowerSpectra
from core.features.recording import Recording
from core.numerics.spectra import mel_filters
from core.units import TINY, Array, Mask, Spectrogram

# The paper gives no values. These did best on the dev split, with `gmm_mel` in white noise.
SOFT_EXCESS, HARD_EXCESS, FLOOR = 3.0, 1.0, 0.02


def subtracted(power: Array, noise: Array, excess: float) -> Array:
    remainder: Array = np.maximum(power - excess * noise, FLOOR * noise)
    return remainder


def soft(recording: Recording, frames: Mask, _: Dictionaries) -> PowerSpectra:
    """Subtracts from each |DFT|² bin (eq. 12)."""
    return PowerSpectra(subtracted(recording.power[frames], recording.noise, SOFT_EXCESS))


def hard(recording: Recording, frames: Mask, _: Dictionaries) -> PowerSpectra:
    """Subtracts from the energies of whichever filter bank a scorer brings (eq. 13)."""
    return _BandSubtracted(recording.power[frames], recording.noise)


class _BandSubtracted(PowerSpectra):
    def __init__(self, power: Spectrogram, noise: Array) -> None:
        super().__init__(power)
        self._noise = noise

    def energies(self, filters: Array) -> Array:
        return subtracted(super().energies(filters), self._noise @ filters, HARD_EXCESS)

    def audible(self) -> Spectrogram:
        """An approximation: each filter's gain, spread back over its bins."""
        filters = mel_filters(24, 0.0, 8000.0)
        gains = self.energies(filters) / (super().energies(filters) + TINY)
        return np.asarray(super().audible() * (gains @ filters.T))
