"""i-vectors scored by cosine (Dehak et al., 2011; Thomsen et al., section 4.2)."""

from collections.abc import Sequence

import numpy as np

from core.features.cepstra import FrontEnd
from core.numerics.mixture import Mixture
from core.scoring.interface import Resources, Scorer, Scores, Use, Utterance
from core.units import Array, Arrays, unit_length

FEATURES = FrontEnd(bands=26, edges=(60.0, 7600.0), cepstra=13, derivatives=2)
_TOLERANCE = 0.02  # of the first residual; the cosine with the exact i-vector is then above 0.999
_MAX_STEPS = 50


class Extractor:
    """The posterior mean of w in "means = background means + T·w", for a standard normal w."""

    def __init__(self, background: Mixture, variability: Array) -> None:
        """`variability` is T in standard deviations, shape (components, features, rank)."""
        self._background = background
        self._deviations = np.sqrt(background.variances)
        self._variability = variability.reshape(-1, variability.shape[2]).astype(np.float32)
        self._diagonals = np.square(variability, dtype=np.float32).sum(axis=1)

    def __call__(self, frames: Array) -> Array:
        """Solves (I + TᵀNT)·w = TᵀF by conjugate gradients, so that matrix is never built."""
        counts, offsets = self._background.statistics(frames)
        counts = np.where(counts > 1e-6, counts, 0)
        row_counts = np.repeat(counts, offsets.shape[1])
        diagonal = 1 + counts @ self._diagonals
        residual = (offsets / self._deviations).ravel() @ self._variability
        ivector: Array = np.zeros_like(residual)
        direction = residual / diagonal
        size = residual @ direction
        enough = size * _TOLERANCE**2
        for _ in range(_MAX_STEPS):
            if size <= enough:
                break
            image = direction + (row_counts * (self._variability @ direction)) @ self._variability
            step = size / (direction @ image)
            ivector += step * direction
            residual -= step * image
            scaled = residual / diagonal
            size, last_size = residual @ scaled, size
            direction = scaled + (size / last_size) * direction
        return ivector


def load(resources: Resources) -> Scorer:
    arrays = resources.files.arrays("ivector.npz")
    return Ivector(Extractor(Mixture.from_arrays(arrays), arrays["variability"]))


class Ivector(Scorer):
    uses = Use.ENHANCED_FUSION

    def __init__(self, extractor: Extractor) -> None:
        self._extract = extractor

    def enrol(self, takes: Sequence[Utterance], copies: Sequence[Utterance]) -> Arrays:
        return {"ivector": unit_length(np.mean([*map(self._ivector, [*takes, *copies])], axis=0))}

    def score(self, enrolled: Arrays, probe: Utterance) -> Scores:
        return {"": float(enrolled["ivector"] @ self._ivector(probe))}

    def _ivector(self, utterance: Utterance) -> Array:
        spectra = utterance.spectra
        return spectra.cache.get(self, lambda: unit_length(self._extract(FEATURES(spectra))))
