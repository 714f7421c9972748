"""A GMM-UBM: means adapted by MAP, scored by the mean frame log-likelihood ratio.

Reynolds et al. (2000); Padilla and Quatieri, eqs. 4 and 5.
"""

from collections.abc import Sequence

import numpy as np

from core.features.cepstra import FrontEnd, PowerSpectra
from core.numerics.mixture import Mixture, normalised
from core.units import Array, Arrays

RELEVANCE = 3.0  # low, since three takes give each component only a few frames
_LARGEST_EXPONENT = 30.0


class GmmBackEnd:
    def __init__(self, features: FrontEnd, background: Mixture) -> None:
        self._features, self._background = features, background

    def enrol(self, takes: Sequence[PowerSpectra]) -> Arrays:
        counts, offsets = self._background.statistics(np.vstack([*map(self._features, takes)]))
        shifts = offsets / (counts[:, None] + RELEVANCE)
        slopes = shifts / self._background.variances
        # With only its mean moved, a component's log-density changes by a linear function.
        intercepts = -(slopes * (self._background.means + shifts / 2)).sum(axis=1)
        return {"slopes": slopes, "intercepts": intercepts}

    def score(self, enrolled: Arrays, probe: PowerSpectra) -> float:
        frames, posteriors = probe.once(self, lambda: self._aligned(probe))
        change = frames @ enrolled["slopes"].T
        change += enrolled["intercepts"]
        np.exp(np.clip(change, -_LARGEST_EXPONENT, _LARGEST_EXPONENT, out=change), out=change)
        return float(np.log(np.einsum("fc,fc->f", posteriors, change)).mean())

    def _aligned(self, probe: PowerSpectra) -> tuple[Array, Array]:
        frames = self._features(probe)
        return frames, normalised(self._background.log_joint(frames))
