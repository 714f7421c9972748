"""Noise dictionaries: learning one, choosing one for a recording, and making noise from one."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from core.enhancement import AUTO
from core.errors import SaysoError
from core.features.network_input import network_filters
from core.features.recording import Recording
from core.numerics.sparse_coding import activations, learn_dictionary
from core.numerics.spectra import HOP, istft, power_of, stft
from core.units import TINY, Array, Samples, unit_length

ATOMS = 64
TRAINING_SPARSITY = 0.1


def learn_noise_dictionary(samples: Samples) -> Array:
    """Shape (atoms, bins), from noise at a mean frame power of one.

    Each atom's length is how much the noise uses it, which lets `synthesise` match its spectrum.
    """
    power = power_of(stft(samples - samples.mean()))
    magnitudes = np.sqrt(power / (power.sum(axis=1).mean() + TINY))
    atoms = learn_dictionary(magnitudes, ATOMS, TRAINING_SPARSITY, rounds=60)
    use: Array = activations(magnitudes, atoms, 0.0).mean(axis=0)[:, None] + 1e-4
    return atoms * use


def synthesise(dictionary: Array, length: int, rng: Generator) -> Samples:
    """Random noise with the dictionary's mean spectrum, whose atoms swell and fade."""
    frames = -(-length // HOP) + 1
    swells = rng.gamma(0.1, 10, (frames + 7, len(dictionary))).astype(np.float32)
    code = np.mean([swells[lag : lag + frames] for lag in range(8)], axis=0)
    phases = rng.standard_normal((frames, 2 * dictionary.shape[1]), np.float32).view(np.complex64)
    noise = istft(code @ dictionary * phases, length)
    return np.asarray(0.05 * noise / (noise.std() + TINY))


def _outline(power: Array) -> Array:
    return unit_length((power @ network_filters()) ** 0.25)


class NoiseLibrary:
    def __init__(self, dictionaries: Mapping[str, Array]) -> None:
        self.dictionaries = dict(dictionaries)
        self._atoms = {name: unit_length(atoms) for name, atoms in dictionaries.items()}
        means = np.stack([atoms.sum(axis=0) for atoms in dictionaries.values()])
        self._outlines = _outline(np.square(means))

    def require(self, name: str) -> None:
        if name not in self.dictionaries:
            raise SaysoError(
                "unknown_noise",
                f"There is no noise dictionary {name!r}. Use one of: {', '.join(self._atoms)}.",
            )

    def synthesise(self, name: str, length: int, rng: Generator) -> Samples:
        self.require(name)
        return synthesise(self.dictionaries[name], length, rng)

    def atoms(self, name: str, recording: Recording) -> Array:
        """The named dictionary; for `auto`, the one most like the recording's pauses."""
        if name == AUTO:
            name = list(self._atoms)[np.argmax(self._outlines @ _outline(recording.noise))]
        return self._atoms[name]
