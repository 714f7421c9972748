"""Single changes to `nnsc_basic`, for the ablation. `nnsc` keeps only some of them."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from core.enhancement.nnsc import sparsity_in, with_neighbours
from core.enhancement.nnsc_basic import ATOMS, SPEECH_SPARSITY, separated, speech_gain
from core.features.cepstra import PowerSpectra
from core.features.recording import Recording
from core.numerics.sparse_coding import learn_dictionary
from core.numerics.spectra import BINS
from core.units import Array, unit_length

OWN_ATOMS = 16


def _magnitudes(recording: Recording, lags: Sequence[int]) -> Array:
    return np.hstack([np.roll(np.sqrt(recording.power), lag, axis=0) for lag in lags])


def variant(
    probe: Recording,
    takes: Sequence[Recording],
    noise: Array,
    *,
    size_by_snr: bool = False,
    lags: tuple[int, ...] = (0,),
    own_atoms: bool = False,
    sparsity_by_snr: bool = False,
    smoothed: bool = False,
) -> PowerSpectra:
    size = ATOMS
    if size_by_snr:
        size = (16, 32, ATOMS)[np.searchsorted([5, 15], probe.quality.mel_snr_db)]

    def learn() -> Array:
        spoken = np.vstack([_magnitudes(take, lags)[take.speech] for take in takes])
        return learn_dictionary(spoken, size, SPEECH_SPARSITY)

    if own_atoms:
        learn_pauses = partial(learn_dictionary, np.sqrt(probe.noise_frames), OWN_ATOMS, 0.0)
        noise = np.vstack([noise, probe.once("own atoms", learn_pauses)])
    magnitudes = _magnitudes(probe, lags)[probe.scored]
    parts = separated(
        magnitudes,
        takes[0].once((size, lags), learn),
        unit_length(np.tile(noise, len(lags))),
        sparsity_in(probe) if sparsity_by_snr else SPEECH_SPARSITY,
    )
    gain = speech_gain(*map(with_neighbours, parts)) if smoothed else speech_gain(*parts)
    return PowerSpectra(np.square(magnitudes * gain)[:, :BINS])


_BOTH = partial(variant, sparsity_by_snr=True, smoothed=True)
VARIANTS: dict[str, Callable[[Recording, Sequence[Recording], Array], PowerSpectra]] = {
    "16, 32 or 64 atoms by SNR": partial(variant, size_by_snr=True),
    "Three stacked frames": partial(variant, lags=(0, -2, 2)),
    "Noise atoms from the recording": partial(variant, own_atoms=True),
    "Sparsity by noise level": partial(variant, sparsity_by_snr=True),
    "Smoothing over three frames": partial(variant, smoothed=True),
    "Sparsity and smoothing": _BOTH,
    "Those, and noise atoms from the recording": partial(_BOTH, own_atoms=True),
}
