"""Padilla and Quatieri's subtraction from each |DFT|² bin, before the filters (eq. 12)."""

from core.enhancement.interface import Dictionaries
from core.enhancement.subtraction import subtracted
from core.features.power_spectra import PowerSpectra
from core.features.recording import Recording
from core.units import Mask

# The paper gives no value. This did best on the dev split, with `gmm_mel` in white noise.
EXCESS = 3.0


def enhance(recording: Recording, frames: Mask, _: Dictionaries) -> PowerSpectra:
    return PowerSpectra(subtracted(recording.power[frames], recording.noise, EXCESS))
