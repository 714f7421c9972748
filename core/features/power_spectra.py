"""What an enhancer gives, and a scorer reads."""

from core.cache import Cache
from core.units import Array, Spectrogram


class PowerSpectra:
    """Enhanced or not. Scorers read them only through `energies`."""

    def __init__(self, power: Spectrogram) -> None:
        self._power = power
        self.cache = Cache()

    def energies(self, filters: Array) -> Array:
        """Shape (frames, bands), from filters of shape (bins, bands)."""
        energies: Array = self._power @ filters
        return energies

    def audible(self) -> Spectrogram:
        """The power spectra from which to make audio for listening."""
        return self._power
