"""Times the sparse coder beside scikit-learn's solvers, each given the steps to do as well."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.decomposition import non_negative_factorization

from core.enhancement.nnsc_basic import ATOMS, SPEECH_SPARSITY
from core.numerics.sparse_coding import activations, learn_dictionary, objective
from core.units import Array, Seconds, Spectrogram, unit_length

STEPS = np.geomspace(4, 2048, 19).round().astype(int).tolist()


@dataclass(frozen=True)
class Race:
    ours: Seconds
    theirs: Seconds  # of the faster solver; at its most steps if it never does as well


def timed(work: Callable[[], object]) -> Seconds:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def race_activations(spectra: Spectrogram, atoms: Array) -> Race:
    def theirs(solver: str, steps: int) -> Array:
        return _factorise(spectra, solver, steps, H=atoms, update_H=False)[0]

    def cost(code: Array) -> float:
        return objective(spectra, code, atoms, SPEECH_SPARSITY)

    return _race(partial(activations, spectra, atoms, SPEECH_SPARSITY), theirs, cost)


def race_learning(spectra: Spectrogram) -> Race:
    def theirs(solver: str, steps: int) -> Array:
        return unit_length(_factorise(spectra, solver, steps, n_components=ATOMS)[1])

    def cost(atoms: Array) -> float:
        """With the best activations for these atoms, so that only the dictionary is judged."""
        code = activations(spectra, atoms, SPEECH_SPARSITY, steps=200)
        return objective(spectra, code, atoms, SPEECH_SPARSITY)

    return _race(partial(learn_dictionary, spectra, ATOMS, SPEECH_SPARSITY), theirs, cost)


def _factorise(spectra: Array, solver: str, steps: int, **options: object) -> tuple[Array, Array]:
    with warnings.catch_warnings(action="ignore"):  # it is stopped early on purpose
        code, atoms, _ = non_negative_factorization(
            spectra,
            solver=solver,
            max_iter=steps,
            tol=0,
            alpha_W=SPEECH_SPARSITY / spectra.shape[1],  # it multiplies by the number of bins
            alpha_H=0,
            l1_ratio=1,
            random_state=0,
            **options,
        )
    return code, atoms


def _race(
    ours: Callable[[], Array], theirs: Callable[[str, int], Array], cost: Callable[[Array], float]
) -> Race:
    goal, fastest = cost(ours()), np.inf
    for solver in ("cd", "mu"):
        for steps in STEPS:
            run = partial(theirs, solver, steps)
            seconds = timed(run)
            if seconds > fastest or cost(run()) <= goal:
                break
        fastest = min(fastest, seconds)
    return Race(min(timed(ours) for _ in range(3)), fastest)
