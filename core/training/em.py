"""Expectation-maximisation for the background mixtures and the total-variability matrix."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from scipy.linalg import lapack

from core.numerics.mixture import Mixture
from core.units import Array

_BATCH = 1024
_VARIANCE_FLOOR = 0.01  # of each feature's variance


def train_mixture(frames: Array, components: int, rng: Generator, *, rounds: int = 15) -> Mixture:
    overall = frames.var(axis=0)
    mixture = Mixture(
        np.full(components, 1 / components, np.float32),
        rng.choice(frames, components, replace=False),
        np.tile(overall, (components, 1)),
    )
    for _ in range(rounds):
        moments = np.zeros((components, 1 + 2 * len(overall)))
        for start in range(0, len(frames), _BATCH):
            batch = frames[start : start + _BATCH]
            powers = np.hstack([np.ones_like(batch[:, :1]), batch, batch * batch])
            moments += mixture.posteriors(batch).T @ powers
        counts = moments[:, :1]
        means, squares = np.hsplit((moments[:, 1:] / counts).astype(np.float32), 2)
        mixture = Mixture(
            (counts[:, 0] / counts.sum()).astype(np.float32),
            means,
            np.maximum(squares - means**2, _VARIANCE_FLOOR * overall),
        )
    return mixture


def _inverse(matrix: Array) -> Array:
    root, _ = lapack.strtri(lapack.spotrf(matrix)[0])
    inverse: Array = root @ root.T
    return inverse


def train_variability(
    background: Mixture,
    segments: Sequence[Array],
    rank: int,
    rng: Generator,
    *,
    rounds: int,
    advance: Callable[[], None] = lambda: None,
) -> Array:
    """T in units of standard deviations, shape (components, features, rank), by Kenny's EM."""
    statistics = [background.statistics(frames) for frames in segments]
    counts = np.stack([count for count, _ in statistics]).round(6)
    offsets = np.stack(
        [(offset / np.sqrt(background.variances)).ravel() for _, offset in statistics]
    )
    components, features = background.means.shape
    # Starting from the principal directions of the statistics saves most of the rounds.
    shifts = offsets / np.repeat(counts + 4, features, axis=1)
    basis = rng.standard_normal((components * features, rank), np.float32)
    for _ in range(3):
        basis, _ = np.linalg.qr(shifts.T @ (shifts @ basis))
    variability = (basis * (shifts @ basis).std(axis=0)).reshape(components, features, rank)
    identity = np.eye(rank, dtype=np.float32)
    for _ in range(rounds):
        grams = (variability.transpose(0, 2, 1) @ variability).reshape(components, -1)
        projections = offsets @ variability.reshape(-1, rank)
        ivectors = np.empty_like(projections)
        weighted, second_moment = np.zeros_like(grams), np.zeros(rank * rank, np.float32)
        for start in range(0, len(counts), 128):
            batch = counts[start : start + 128]
            moments = (batch @ grams).reshape(-1, rank, rank)
            for index, moment in enumerate(moments, start):
                covariance = _inverse(moment + identity)
                ivectors[index] = covariance @ projections[index]
                moment[:] = covariance + np.outer(ivectors[index], ivectors[index])
            weighted += batch.T @ moments.reshape(len(batch), -1)
            second_moment += moments.sum(axis=0).ravel()
        targets = (offsets.T @ ivectors).reshape(components, features, rank)
        variability = targets @ np.linalg.inv(weighted.reshape(components, rank, rank))
        # The minimum-divergence step: rescale so that the prior stays a standard normal.
        variability = variability @ np.linalg.cholesky(
            second_moment.reshape(rank, rank) / len(counts)
        )
        advance()
    # A rotation changes no cosine. This one makes the usual precision matrix diagonal.
    weighted_rows = (variability * np.sqrt(background.weights)[:, None, None]).reshape(-1, rank)
    return np.asarray(variability @ np.linalg.eigh(weighted_rows.T @ weighted_rows)[1])
