"""The 20 ms analysis that spectral subtraction and the Wiener filter share."""

from collections.abc import Callable

import numpy as np

from core.features.power_spectra import PowerSpectra
from core.features.recording import Recording
from core.numerics.spectra import FREQUENCIES, WINDOW, istft, power_of, stft
from core.units import TINY, Array, Mask, Spectrogram

LENGTH = 320


def filtered(
    recording: Recording,
    frames: Mask,
    window: Array,
    gains: Callable[[Spectrogram, Array], Array],
) -> PowerSpectra:
    """Applies `gains(power, first noise estimate)` and keeps the noisy phase.

    The first estimate comes from the pauses, not as published from the opening 100 ms, which may
    be speech or digital silence.
    """
    spectra = stft(recording.samples, window)
    own_frequencies = np.linspace(0, FREQUENCIES[-1], spectra.shape[1])
    noise = np.interp(own_frequencies, FREQUENCIES, recording.noise).astype(np.float32)
    noise *= (window @ window) / (WINDOW @ WINDOW)
    spectra *= gains(power_of(spectra) + TINY, noise)
    return PowerSpectra(power_of(stft(istft(spectra, len(recording.samples), window))[frames]))
