import numpy as np
import pytest
from scipy.optimize import nnls

from core.enhancement.nnsc_basic import SPEECH_SPARSITY, learn_speech_dictionary
from core.numerics.sparse_coding import activations, learn_dictionary, objective
from core.units import unit_length


def planted(rng, atoms=8, bins=60, frames=400):
    dictionary = unit_length(rng.gamma(0.3, 1, (atoms, bins))).astype(np.float32)
    code = rng.gamma(2, 1, (frames, atoms)) * (rng.random((frames, atoms)) < 0.25)
    return dictionary, code.astype(np.float32)


def multiplicative_updates(spectra, atoms, sparsity, steps):
    """Thomsen et al.'s equation 6, as printed."""
    code = np.ones((len(spectra), len(atoms)))
    for _ in range(steps):
        code *= (spectra @ atoms.T) / (code @ atoms @ atoms.T + sparsity + 1e-30)
    return code


@pytest.mark.parametrize("seed", range(3))
def test_activations_recover_a_planted_code(seed):
    atoms, code = planted(np.random.default_rng(seed))
    assert activations(code @ atoms, atoms, 0.0) == pytest.approx(code, abs=0.15)


def test_activations_without_sparsity_are_non_negative_least_squares():
    rng = np.random.default_rng(0)
    atoms, _ = planted(rng)
    spectra = rng.random((20, 60), np.float32)
    exact = np.stack([nnls(atoms.T, frame)[0] for frame in spectra])
    assert activations(spectra, atoms, 0.0, steps=100) == pytest.approx(exact, abs=1e-3)


def test_activations_do_as_well_on_speech_as_500_of_the_papers_updates(engine, example, takes):
    probe = engine.analyse(example("alice-white-5db"))
    atoms = np.vstack([learn_speech_dictionary(takes), engine.noises.atoms("white", probe)])
    sparsity = np.repeat(np.float32([SPEECH_SPARSITY, 0]), 64)
    spectra = np.sqrt(probe.power[probe.scored])
    ours, literal = (
        objective(spectra, code, atoms, sparsity)
        for code in (
            activations(spectra, atoms, sparsity),
            multiplicative_updates(spectra, atoms, sparsity, 500),
        )
    )
    assert ours <= literal * 1.001


def test_learning_recovers_planted_atoms():
    atoms, code = planted(np.random.default_rng(1))
    learnt = learn_dictionary(code @ atoms, 12, 0.05, rounds=60)
    assert learnt.min() >= 0
    assert (atoms @ learnt.T).max(axis=1).min() > 0.95


@pytest.mark.parametrize("frames", [1, 5, 64])
def test_fewer_frames_than_atoms_still_give_a_dictionary(frames):
    spectra = np.random.default_rng(0).random((frames, 257), np.float32)
    atoms = learn_dictionary(spectra, 64, 0.001)
    residual = spectra - activations(spectra, atoms, 0.0, steps=200) @ atoms
    assert np.linalg.norm(residual) < 0.1 * np.linalg.norm(spectra)
