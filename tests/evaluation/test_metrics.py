import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.metrics import log_loss, roc_curve

from core.evaluation.metrics.error_rates import (
    SpeakerResampling,
    cllr,
    det_points,
    equal_error_rate,
    min_dcf,
)

tied_scores = st.lists(st.integers(-4, 4).map(float), min_size=1, max_size=30)
quick = settings(max_examples=100, derandomize=True, deadline=None)


def scikit_roc(targets, impostors):
    labels = [1] * len(targets) + [0] * len(impostors)
    fpr, tpr, _ = roc_curve(labels, [*targets, *impostors], drop_intermediate=False)
    return fpr, 1 - tpr


def scikit_eer(targets, impostors):
    fpr, fnr = scikit_roc(targets, impostors)
    steps = np.arange(len(fpr))
    step = optimize.brentq(lambda at: np.interp(at, steps, fpr - fnr), 0, steps[-1])
    return np.interp(step, steps, fpr)


@quick
@given(tied_scores, tied_scores)
def test_eer_agrees_with_scikit_learn_on_tied_scores(targets, impostors):
    expected = scikit_eer(targets, impostors)
    assert equal_error_rate(targets, impostors) == pytest.approx(expected, abs=1e-9)


@quick
@given(tied_scores, tied_scores)
def test_min_dcf_agrees_with_scikit_learn_on_tied_scores(targets, impostors):
    fpr, fnr = scikit_roc(targets, impostors)
    assert min_dcf(targets, impostors) == pytest.approx(np.min(fnr + 99 * fpr))


def test_eer_of_two_gaussians_is_the_known_value():
    rng = np.random.default_rng(0)
    measured = equal_error_rate(rng.normal(3, 1, 50_000), rng.normal(0, 1, 50_000))
    assert measured == pytest.approx(stats.norm.cdf(-1.5), abs=0.003)


@pytest.mark.parametrize(
    ("targets", "impostors", "expected"),
    [
        ([1, 1], [0, 0], 0),
        ([0, 0], [1, 1], 1),
        ([1, 1], [1, 1, 1], 0.5),
        ([-np.inf, 5, 5, 5], [0, 1, 2, 3], 0.25),
        ([-np.inf, 5, 5, 5], [-np.inf] * 4, 0.25),
        ([-np.inf], [-np.inf], 1),
    ],
)
def test_refused_targets_stay_errors_at_every_threshold(targets, impostors, expected):
    assert equal_error_rate(targets, impostors) == expected


def test_eer_needs_both_kinds_of_trial():
    with pytest.raises(ValueError, match="at least one"):
        equal_error_rate([1.0], [])


def test_cllr_is_the_balanced_log_loss_in_bits():
    rng = np.random.default_rng(0)
    targets, impostors = rng.normal(2, 2, 50), rng.normal(-2, 2, 200)
    expected = log_loss(
        [1] * 50 + [0] * 200,
        1 / (1 + np.exp(-np.concatenate([targets, impostors]))),
        sample_weight=[4] * 50 + [1] * 200,
    )
    assert cllr(targets, impostors) == pytest.approx(expected / np.log(2))
    assert cllr([-np.inf], [-np.inf]) == pytest.approx(1)


def test_det_points_are_few_and_true():
    rng = np.random.default_rng(0)
    targets, impostors = rng.normal(2, 1, 500).round(1), rng.normal(0, 1, 5000).round(1)
    curve = det_points(targets, impostors, 20)
    assert 15 <= len(curve.thresholds) <= 20
    for threshold, fpr, fnr in zip(curve.thresholds, curve.fpr, curve.fnr, strict=True):
        assert (fpr, fnr) == (np.mean(impostors >= threshold), np.mean(targets < threshold))


def simulated_trials(rng, people, repeats):
    """Each person has an offset of their own, so that their trials are not independent."""
    speakers = np.repeat(np.arange(people), 2 * repeats)
    targets = np.tile([True, False], people * repeats)
    others = (speakers + rng.integers(1, people, len(speakers))) % people
    claimed = np.where(targets, speakers, others)
    offsets = rng.normal(0, 0.8, (2, people))[targets.astype(int), claimed]
    return speakers, claimed, targets, 2 * targets + offsets + rng.normal(0, 0.6, len(speakers))


def test_intervals_cover_the_true_rate_although_a_speakers_trials_are_alike():
    rng = np.random.default_rng(0)
    truth, covered = stats.norm.cdf(-1), np.zeros(2)
    for _ in range(40):
        speakers, claimed, targets, scores = simulated_trials(rng, 30, 40)
        resampling = SpeakerResampling(speakers, claimed)
        intervals = [
            resampling.eer_interval(scores, targets, ~targets),
            resampling.rate_interval(scores < 1, targets),
        ]
        assert all(high - low < 0.3 for low, high in intervals)
        covered += [low <= truth <= high for low, high in intervals]
    assert (covered >= 34).all()


@quick
@given(tied_scores, tied_scores, st.integers(0, 3))
def test_resampling_one_speaker_gives_back_the_exact_eer(targets, impostors, refused):
    targets = targets + [-np.inf] * refused
    scores = np.array(targets + impostors)
    is_target = np.arange(len(scores)) < len(targets)
    same = np.zeros(len(scores))
    low, _ = SpeakerResampling(same, same).eer_interval(scores, is_target, ~is_target)
    assert low == pytest.approx(equal_error_rate(targets, impostors))


def test_no_errors_in_a_few_trials_is_not_reported_as_certainty():
    people = np.arange(30)
    everyone = np.ones(30, bool)
    low, high = SpeakerResampling(people, people).rate_interval(~everyone, everyone)
    assert (low, high) == (0, pytest.approx(0.095, abs=0.001))
