"""Gaussian mixtures with diagonal covariances."""

import numpy as np

from core.units import Array, Arrays

_NEGLIGIBLE = -30.0  # below this, exponentials drift towards denormal floats, which are slow


class Mixture:
    def __init__(self, weights: Array, means: Array, variances: Array) -> None:
        self.weights, self.means, self.variances = weights, means, variances
        self._slopes = np.vstack([(means / variances).T, (-0.5 / variances).T])
        self._offsets = np.log(weights) - 0.5 * (
            np.log(2 * np.pi * variances) + means**2 / variances
        ).sum(axis=1)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Mixture:
        return cls(arrays["weights"], arrays["means"], arrays["variances"])

    def arrays(self) -> Arrays:
        return {"weights": self.weights, "means": self.means, "variances": self.variances}

    def log_joint(self, frames: Array) -> Array:
        """log p(frame, component), shape (frames, components)."""
        joint: Array = np.hstack([frames, frames * frames]) @ self._slopes
        joint += self._offsets
        return joint

    def posteriors(self, frames: Array, *, sharpness: float = 1.0) -> Array:
        """A `sharpness` below one spreads each frame over more components."""
        shares = self.log_joint(frames)
        shares -= shares.max(axis=1, keepdims=True)
        shares *= sharpness
        np.exp(np.maximum(shares, _NEGLIGIBLE, out=shares), out=shares)
        shares /= shares.sum(axis=1, keepdims=True)
        return shares

    def statistics(self, frames: Array, *, sharpness: float = 1.0) -> tuple[Array, Array]:
        """Each component's count of frames, and their summed offset from its mean."""
        posteriors = self.posteriors(frames, sharpness=sharpness)
        counts = posteriors.sum(axis=0)
        return counts, posteriors.T @ frames - counts[:, None] * self.means
