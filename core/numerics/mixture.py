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

    def posteriors(self, frames: Array) -> Array:
        return normalised(self.log_joint(frames))

    def statistics(self, frames: Array) -> tuple[Array, Array]:
        """Each component's count of frames, and their summed offset from its mean."""
        posteriors = self.posteriors(frames)
        counts = posteriors.sum(axis=0)
        return counts, posteriors.T @ frames - counts[:, None] * self.means


def normalised(log_joint: Array) -> Array:
    shares: Array = log_joint - log_joint.max(axis=1, keepdims=True)
    np.exp(np.maximum(shares, _NEGLIGIBLE, out=shares), out=shares)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares
