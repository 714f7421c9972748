"""Non-negative sparse coding: minimise ½‖X - HD‖² + Σ λ·H over H ≥ 0 (Thomsen et al., eq. 3).

X holds a magnitude spectrum in each row, and D an atom of unit length in each row. With either
factor fixed the problem is convex, so ADMM on the Gram matrix reaches the optimum that the paper's
multiplicative updates approach, in far fewer steps.
"""

import numpy as np
from scipy.linalg import lapack

from core.units import TINY, Array, unit_length

_RELAXATION = 1.8


def _descend(gram: Array, linear: Array, state: Array, stiffness: float, steps: int) -> Array:
    """Over-relaxed ADMM for min ½ x·gram·x - linear·x over x ≥ 0, for every row of `linear`.

    It is written on one variable: the solution is max(state, 0), and the scaled dual the rest.
    """
    identity = np.eye(len(gram), dtype=np.float32)
    factor, _ = lapack.spotrf(gram + stiffness * identity)
    root, _ = lapack.strtri(factor)
    inverse = root @ root.T
    pull = linear @ (_RELAXATION * inverse)
    reflect = _RELAXATION * (stiffness * inverse - 0.5 * identity)
    for _ in range(steps):
        moved = np.abs(state) @ reflect
        moved += pull
        state *= 1 - _RELAXATION / 2
        state += moved
    return state


def activations(spectra: Array, atoms: Array, sparsity: Array | float, *, steps: int = 20) -> Array:
    """H for fixed atoms (eq. 6), shape (frames, atoms). `sparsity` may differ by atom."""
    linear = spectra @ atoms.T - sparsity
    return np.maximum(_descend(atoms @ atoms.T, linear, np.zeros_like(linear), 0.5, steps), 0)


def learn_dictionary(spectra: Array, size: int, sparsity: float, *, rounds: int = 20) -> Array:
    """D by alternating between the two factors (eq. 4), from evenly spaced frames."""
    frames = np.linspace(0, len(spectra) - 1, size).round().astype(int)
    # The ripple keeps atoms apart when there are fewer frames than atoms.
    ripple = np.random.default_rng(0).uniform(0.9, 1.1, (size, spectra.shape[1]))
    atoms = unit_length((spectra[frames] * ripple).astype(np.float32) + TINY)
    code_state, atom_state = np.zeros((len(spectra), size), np.float32), atoms.T.copy()
    for _ in range(rounds):
        code_state = _descend(atoms @ atoms.T, spectra @ atoms.T - sparsity, code_state, 0.3, 4)
        code = np.maximum(code_state, 0)
        # Solving for atoms scaled by their use lets one stiffness suit the rare and the common.
        use = np.sqrt(np.square(code).sum(axis=0)) + 1e-4
        code /= use
        atom_state = _descend(code.T @ code, spectra.T @ code, atom_state * use, 0.3, 3) / use
        lengths = np.sqrt(np.square(np.maximum(atom_state, 0)).sum(axis=0)) + 1e-6
        atom_state /= lengths
        code_state *= lengths
        atoms = np.maximum(atom_state, 0).T
    return np.ascontiguousarray(atoms)


def objective(spectra: Array, code: Array, atoms: Array, sparsity: Array | float) -> float:
    return float(0.5 * np.square(spectra - code @ atoms).sum() + (sparsity * code).sum())
