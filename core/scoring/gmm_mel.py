"""Padilla and Quatieri's GMM-UBM on mel energies: a mean log-likelihood ratio (eqs. 4, 5)."""

from collections.abc import Sequence

import numpy as np

from core.features.cepstra import FrontEnd
from core.numerics.mixture import Mixture
from core.scoring.gmm import RELEVANCE
from core.scoring.interface import Resources, Scorer, Scores, Utterance
from core.units import Array, Arrays

FEATURES = FrontEnd(bands=24, edges=(60.0, 4000.0), cepstra=None, derivatives=0)
_MAX_EXPONENT = 30.0


def load(resources: Resources) -> Scorer:
    return GmmMel(Mixture.from_arrays(resources.files.arrays("gmm_mel.npz")))


class GmmMel(Scorer):
    def __init__(self, background: Mixture) -> None:
        self._background = background

    def enrol(self, takes: Sequence[Utterance], copies: Sequence[Utterance]) -> Arrays:
        frames = np.vstack([FEATURES(take.spectra) for take in takes])
        counts, offsets = self._background.statistics(frames)
        shifts = offsets / (counts[:, None] + RELEVANCE)
        slopes = shifts / self._background.variances
        # With only its mean moved, a component's log-density changes by a linear function.
        intercepts = -(slopes * (self._background.means + shifts / 2)).sum(axis=1)
        return {"slopes": slopes, "intercepts": intercepts}

    def score(self, enrolled: Arrays, probe: Utterance) -> Scores:
        frames, posteriors = probe.spectra.cache.get(self, lambda: self._aligned(probe))
        change = frames @ enrolled["slopes"].T
        change += enrolled["intercepts"]
        np.exp(np.clip(change, -_MAX_EXPONENT, _MAX_EXPONENT, out=change), out=change)
        return {"": float(np.log(np.vecdot(posteriors, change)).mean())}

    def _aligned(self, probe: Utterance) -> tuple[Array, Array]:
        frames = FEATURES(probe.spectra)
        return frames, self._background.posteriors(frames)
