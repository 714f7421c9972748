"""Padilla and Quatieri's subtraction from the energies of a scorer's filter bank (eq. 13)."""

import numpy as np

from core.enhancement.interface import Dictionaries
from core.enhancement.subtraction import subtracted
from core.features.power_spectra import PowerSpectra
from core.features.recording import Recording
from core.numerics.spectra import mel_filters
from core.units import TINY, Array, Mask, Spectrogram

# The paper gives no value. This did best on the dev split, with `gmm_mel` in white noise.
EXCESS = 1.0


def enhance(recording: Recording, frames: Mask, _: Dictionaries) -> PowerSpectra:
    return _BandSubtracted(recording.power[frames], recording.noise)


class _BandSubtracted(PowerSpectra):
    def __init__(self, power: Spectrogram, noise: Array) -> None:
        super().__init__(power)
        self._noise = noise

    def energies(self, filters: Array) -> Array:
        return subtracted(super().energies(filters), self._noise @ filters, EXCESS)

    def audible(self) -> Spectrogram:
        """An approximation: each filter's gain, spread back over its bins."""
        filters = mel_filters(24, 0.0, 8000.0)
        gains = self.energies(filters) / (super().energies(filters) + TINY)
        return np.asarray(super().audible() * (gains @ filters.T))
