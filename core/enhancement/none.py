"""No enhancement: the baseline."""

from core.enhancement.interface import Dictionaries
from core.features.power_spectra import PowerSpectra
from core.features.recording import Recording
from core.units import Mask

IDLE_FROM = float("-inf")


def enhance(recording: Recording, frames: Mask, _: Dictionaries) -> PowerSpectra:
    return PowerSpectra(recording.power[frames])
