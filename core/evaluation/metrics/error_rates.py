"""Error rates of a verifier, from its target and impostor scores.

A trial is accepted when its score reaches the threshold. A score of -inf stands for a refused or
inconclusive trial, which no threshold accepts.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from core.units import Array, Mask

type Interval = tuple[float, float]

CONFIDENCE = 0.95
RESAMPLES = 500
RESAMPLED_THRESHOLDS = 512
P_TARGET = 0.01


@dataclass(frozen=True)
class ErrorCurve:
    """The false-accept and false-reject rates at each threshold, lenient to strict."""

    thresholds: Array
    fpr: Array
    fnr: Array


def error_curve(target_scores: ArrayLike, impostor_scores: ArrayLike) -> ErrorCurve:
    """Every distinct operating point; the last, at +inf, rejects everyone."""
    targets, impostors = np.sort(target_scores), np.sort(impostor_scores)
    if not len(targets) or not len(impostors):
        raise ValueError("Error rates need at least one target and one impostor score.")
    scores = np.union1d(targets, impostors)
    thresholds = np.concatenate([scores[np.isfinite(scores)], [np.inf]])
    accepted = len(impostors) - np.searchsorted(impostors, thresholds)
    rejected = np.searchsorted(targets, thresholds)
    return ErrorCurve(thresholds, accepted / len(impostors), rejected / len(targets))


def equal_error_rate(target_scores: ArrayLike, impostor_scores: ArrayLike) -> float:
    """Where the two error rates meet, on straight lines between operating points.

    If more targets were refused than any threshold admits impostors, the rates never meet, and
    the result is the share of targets refused.
    """
    curve = error_curve(target_scores, impostor_scores)
    return float(_crossings(curve.fpr[:, None], curve.fnr[:, None])[0])


def min_dcf(
    target_scores: ArrayLike, impostor_scores: ArrayLike, *, p_target: float = P_TARGET
) -> float:
    """The least detection cost with unit costs, scaled so that ignoring the scores costs 1."""
    curve = error_curve(target_scores, impostor_scores)
    costs = p_target * curve.fnr + (1 - p_target) * curve.fpr
    return float(costs.min() / min(p_target, 1 - p_target))


def cllr(target_llrs: ArrayLike, impostor_llrs: ArrayLike) -> float:
    """The cost of natural-log likelihood ratios, in bits.

    A refused trial gave no evidence, so it costs one bit; as -inf it would make the mean infinite.
    """
    targets, impostors = (
        np.where(np.isneginf(np.asarray(llrs)), 0.0, llrs) for llrs in (target_llrs, impostor_llrs)
    )
    nats = np.logaddexp(0, -targets).mean() + np.logaddexp(0, impostors).mean()
    return float(nats / (2 * np.log(2)))


def det_points(target_scores: ArrayLike, impostor_scores: ArrayLike, count: int) -> ErrorCurve:
    """At most `count` true operating points, evenly spread along the curve as a DET plot has it."""
    curve = error_curve(target_scores, impostor_scores)
    edge = 0.5 / max(np.size(target_scores), np.size(impostor_scores))
    x, y = (special.ndtri(np.clip(rate, edge, 1 - edge)) for rate in (curve.fpr, curve.fnr))
    distance = y - x
    kept = np.unique(np.searchsorted(distance, np.linspace(distance[0], distance[-1], count)))
    return ErrorCurve(curve.thresholds[kept], curve.fpr[kept], curve.fnr[kept])


class SpeakerResampling:
    """Confidence intervals for a set of trials, from drawing its speakers with replacement.

    One person's trials resemble each other, so drawing trials would give too narrow an interval.
    A trial between two people counts as often as the product of their draws. Each method takes
    masks over the trials given here.
    """

    def __init__(self, speakers: Array, claimed: Array, *, seed: int = 0) -> None:
        people, numbers = np.unique(np.concatenate([speakers, claimed]), return_inverse=True)
        pairs, self._pair = np.unique(
            numbers[: len(speakers)] * len(people) + numbers[len(speakers) :], return_inverse=True
        )
        picks = np.random.default_rng(seed).integers(len(people), size=(RESAMPLES, len(people)))
        draws = np.array([np.bincount(row, minlength=len(people)) for row in picks], np.float32).T
        first, second = np.divmod(pairs, len(people))
        self._weights = draws[first]  # (pairs, resamples)
        self._weights[first != second] *= draws[second[first != second]]

    def eer_interval(self, scores: Array, targets: Mask, impostors: Mask) -> Interval:
        levels = _spread_levels(scores[targets])
        # Scores equal to a level get a bin of their own, so that ties stay ties.
        bins = np.searchsorted(levels, scores, "left") + np.searchsorted(levels, scores, "right")
        bins = np.where(np.isneginf(scores), 0, bins + 1)
        missed, stopped = (
            self._counts(bins, trials, 2 * len(levels) + 2).cumsum(axis=0)
            for trials in (targets, impostors)
        )
        usable = (missed[-1] > 0) & (stopped[-1] > 0)
        missed, stopped = missed[:, usable], stopped[:, usable]
        rates = _crossings(1 - stopped / stopped[-1], missed / missed[-1])
        return _interval(rates, int(min(targets.sum(), impostors.sum())))

    def rate_interval(self, errors: Mask, among: Mask) -> Interval:
        right, wrong = self._counts(errors.astype(int), among, 2)
        usable = right + wrong > 0
        return _interval(wrong[usable] / (right + wrong)[usable], int(among.sum()))

    def _counts(self, bins: Array, trials: Mask, size: int) -> Array:
        """How many of the trials fall in each bin, shape (size, resamples)."""
        table = sparse.coo_array(
            (np.ones(trials.sum(), np.float32), (bins[trials], self._pair[trials])),
            shape=(size, len(self._weights)),
        )
        return np.asarray(table @ self._weights, dtype=np.float64)


def _crossings(fpr: Array, fnr: Array) -> Array:
    """The equal error rate of each column; rows run from lenient to rejecting everyone."""
    gap = fnr - fpr
    columns = np.arange(gap.shape[1])
    after = np.argmax(gap >= 0, axis=0)
    before = np.maximum(after - 1, 0)
    rise = gap[after, columns] - gap[before, columns]
    back = np.divide(gap[after, columns], rise, out=np.zeros(len(columns)), where=rise > 0)
    rates: Array = fnr[after, columns] - back * (fnr[after, columns] - fnr[before, columns])
    return rates


def _spread_levels(target_scores: Array) -> Array:
    """The distinct target scores; of very many, a selection that is densest in the tails."""
    scores = np.sort(target_scores[np.isfinite(target_scores)])
    if len(scores) > RESAMPLED_THRESHOLDS:
        reach = -special.ndtri(0.5 / len(scores))
        shares = special.ndtr(np.linspace(-reach, reach, RESAMPLED_THRESHOLDS))
        scores = scores[(shares * len(scores)).astype(int)]
    return np.unique(scores)


def _interval(resampled: Array, trial_count: int) -> Interval:
    low, high = np.quantile(resampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    # Resampling cannot show an error that never happened: allow for the rate that could hide.
    hidden = 1 - (1 - CONFIDENCE) ** (1 / trial_count)
    return float(low), float(max(high, hidden))
