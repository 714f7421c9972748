from types import SimpleNamespace

import numpy as np
import pytest
from scipy import linalg, special, stats

from core.cache import Cache
from core.features.bandwidth import Band
from core.numerics.mixture import Mixture
from core.scoring import gmm, gmm_mel, ivector
from core.scoring.gmm import RELEVANCE
from core.scoring.ivector import Extractor
from core.training.em import train_mixture, train_variability
from core.units import unit_length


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


def utterance(frames):
    spectra = SimpleNamespace(frames=frames, cache=Cache())
    return SimpleNamespace(spectra=spectra, recording=SimpleNamespace(band=Band.WIDE))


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


def test_the_gmm_mel_score_is_the_log_likelihood_ratio_of_the_adapted_model(monkeypatch):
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

    monkeypatch.setattr(gmm_mel, "FEATURES", lambda spectra: spectra.frames)
    scorer = gmm_mel.GmmMel(background)
    scores = scorer.score(scorer.enrol([utterance(take)], []), utterance(probe))
    assert scores[""] == pytest.approx(own - others, abs=1e-3)


def test_the_gmm_scores_from_statistics_are_those_from_the_frames(monkeypatch):
    rng = np.random.default_rng(0)
    background = random_mixture(rng, components=1)  # so that every frame's component is known
    (mean,), deviation = background.means, np.sqrt(background.variances[0])
    take, probe = (draw(rng, background, count, 0.4) for count in (12, 7))

    def ratio(enrolled, frames):
        adapted = (enrolled.sum(axis=0) + RELEVANCE * mean) / (len(enrolled) + RELEVANCE)
        own, others = (stats.norm.logpdf(frames, at, deviation) for at in (adapted, mean))
        return (own - others).sum(axis=1).mean()

    def log_marginal(frames):
        covariance = np.eye(len(frames)) + 1 / RELEVANCE
        return stats.multivariate_normal.logpdf(
            ((frames - mean) / deviation).T, cov=covariance
        ).sum()

    monkeypatch.setitem(gmm.FEATURES, Band.WIDE, lambda spectra: spectra.frames)
    scorer = gmm.Gmm({Band.WIDE: background})
    scores = scorer.score(scorer.enrol([utterance(take)], []), utterance(probe))
    joint = log_marginal(np.vstack([take, probe])) - log_marginal(take) - log_marginal(probe)
    assert scores[""] == pytest.approx((ratio(take, probe) + ratio(probe, take)) / 2, abs=1e-3)
    assert scores["probe_self"] == pytest.approx(ratio(probe, probe), abs=1e-3)
    assert scores["joint"] == pytest.approx(joint / np.sqrt(12 * 7), abs=1e-3)


def test_an_ivector_is_the_posterior_mean_that_the_full_matrix_gives(engine, takes):
    arrays = engine.models.files.arrays("ivector.npz")
    background, variability = Mixture.from_arrays(arrays), arrays["variability"].astype(float)
    assert variability.shape == (64, 39, 400)
    frames = ivector.FEATURES(takes[0].unenhanced)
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
