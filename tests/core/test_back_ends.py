import numpy as np
import pytest
from scipy import linalg, special, stats

from core.features.cepstra import IVECTOR_FEATURES, unenhanced
from core.numerics.mixture import Mixture
from core.scoring.gmm import RELEVANCE, GmmBackEnd
from core.scoring.ivector import Extractor
from core.training.em import train_mixture, train_variability
from core.units import unit_length
from core.verification.model_set import read_arrays


def random_mixture(rng, components=4, features=5):
    parts = (
        rng.dirichlet(np.full(components, 20)),
        rng.normal(0, 3, (components, features)),
        rng.uniform(0.5, 2, (components, features)),
    )
    return Mixture(*(part.astype(np.float32) for part in parts))


def draw(rng, mixture, count, shifts=0):
    which = rng.choice(len(mixture.weights), count, p=mixture.weights / mixture.weights.sum())
    frames = rng.normal((mixture.means + shifts)[which], np.sqrt(mixture.variances[which]))
    return frames.astype(np.float32)


def naive_log_joint(mixture, means, frames):
    densities = stats.norm.logpdf(frames[:, None], means, np.sqrt(mixture.variances))
    return np.log(mixture.weights) + densities.sum(axis=2)


def test_a_mixture_gives_scipys_densities():
    rng = np.random.default_rng(0)
    mixture = random_mixture(rng)
    frames = draw(rng, mixture, 50)
    expected = naive_log_joint(mixture, mixture.means, frames)
    assert mixture.log_joint(frames) == pytest.approx(expected, abs=1e-3)


def test_em_recovers_a_planted_mixture():
    rng = np.random.default_rng(3)
    truth = random_mixture(rng, components=2)
    learnt = train_mixture(draw(rng, truth, 5000), 2, rng)
    order = [np.abs(learnt.means - mean).sum(axis=1).argmin() for mean in truth.means]
    assert learnt.means[order] == pytest.approx(truth.means, abs=0.15)
    assert learnt.variances[order] == pytest.approx(truth.variances, rel=0.15)
    assert learnt.weights[order] == pytest.approx(truth.weights, abs=0.03)


def test_the_gmm_score_is_the_log_likelihood_ratio_of_the_adapted_model():
    rng = np.random.default_rng(0)
    background = random_mixture(rng)
    shifts = rng.normal(0, 0.5, background.means.shape)
    take, probe = draw(rng, background, 200, shifts), draw(rng, background, 80, shifts)
    shares = special.softmax(naive_log_joint(background, background.means, take), axis=1)
    adapted = (shares.T @ take + RELEVANCE * background.means) / (
        shares.sum(axis=0)[:, None] + RELEVANCE
    )
    own, others = (
        special.logsumexp(naive_log_joint(background, means, probe), axis=1).mean()
        for means in (adapted, background.means)
    )

    class Frames:
        def __init__(self, frames):
            self.frames = frames

        def once(self, _, compute):
            return compute()

    back_end = GmmBackEnd(lambda speech: speech.frames, background)
    score = back_end.score(back_end.enrol([Frames(take)]), Frames(probe))
    assert score == pytest.approx(own - others, abs=1e-3)


def test_an_ivector_is_the_posterior_mean_that_the_full_matrix_gives(engine, takes):
    arrays = read_arrays(engine.models.folder / "ivector.npz")
    background, variability = Mixture.from_arrays(arrays), arrays["variability"].astype(float)
    assert variability.shape == (64, 39, 400)
    frames = IVECTOR_FEATURES(unenhanced(takes[0]))
    counts, offsets = background.statistics(frames)
    precision = np.eye(400) + sum(n * t.T @ t for n, t in zip(counts, variability, strict=True))
    projection = np.einsum("cfr,cf->r", variability, offsets / np.sqrt(background.variances))
    exact = np.linalg.solve(precision, projection)
    found = Extractor(background, arrays["variability"])(frames)
    assert unit_length(found) @ unit_length(exact) > 0.999


def test_em_recovers_a_planted_variability():
    rng = np.random.default_rng(0)
    background = random_mixture(rng)
    truth = rng.normal(0, 0.4, (*background.means.shape, 2))
    deviations = np.sqrt(background.variances)
    segments = [
        draw(rng, background, 100, deviations * (truth @ rng.standard_normal(2)))
        for _ in range(400)
    ]
    learnt = train_variability(background, segments, 2, rng, rounds=4).reshape(-1, 2)
    assert linalg.subspace_angles(learnt, truth.reshape(-1, 2)).max() < 0.1
    assert np.linalg.norm(learnt) == pytest.approx(np.linalg.norm(truth), rel=0.1)
