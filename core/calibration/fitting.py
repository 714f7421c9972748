"""The one routine that calibrates a detector: fusion weights, then thresholds for each rate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from core.calibration.detectors import (
    WEIGHT_TERMS,
    Detector,
    Evidence,
    Fusion,
    ThresholdModel,
    circumstance_terms,
)
from core.units import Array

RATES = (1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.05, 0.1)
CONFIDENCE = 0.95
_RIGHT_PRIOR = 0.1  # weights the fit towards the strict thresholds that are used
_CENTRE_QUANTILE, _EDGE_QUANTILE = 0.7, 0.98
_FUSION_RIDGE, _TAIL_RIDGE = 1e-4, 1e-3
_RESAMPLES = 200

Loss = Callable[[Array], tuple[Array, Array]]  # each trial's loss and its slope, from a prediction


@dataclass(frozen=True)
class Sample:
    """Trials that should and should not be accepted, as parallel arrays."""

    right: Array
    speaker: Array
    claimed: Array
    terms: Array
    columns: Mapping[str, Array]

    @classmethod
    def of(cls, trials: Sequence[tuple[bool, str, str, Evidence]]) -> Sample:
        right, speaker, claimed, evidence = zip(*trials, strict=True)
        return cls(
            np.array(right),
            np.array(speaker),
            np.array(claimed),
            np.array([circumstance_terms(each) for each in evidence]),
            {name: np.array([each[name] for each in evidence]) for name in evidence[0]},
        )


def _regress(design: Array, loss: Loss, start: Array, ridge: Array | float) -> Array:
    """Minimises the mean loss. What the trials say nothing about stays at `start`."""

    def total(weights: Array) -> tuple[float, Array]:
        losses, slopes = loss(design @ weights)
        pull = ridge * (weights - start)
        return losses.mean() + pull @ (weights - start), design.T @ slopes / len(slopes) + 2 * pull

    return np.asarray(optimize.minimize(total, start, jac=True, method="L-BFGS-B").x)


def _fit_fusion(sample: Sample, names: Sequence[str], prior: Fusion | None) -> tuple[Fusion, Array]:
    """Logistic regression, weighted so that its output is a log-likelihood ratio."""
    scores = np.stack([sample.columns[name] for name in names], axis=1)
    scaled = scores[:, :, None] * sample.terms[:, None, :WEIGHT_TERMS]
    design = np.hstack([sample.terms, scaled.reshape(len(scores), -1)])
    fixed = sample.terms.shape[1]
    units = np.concatenate([np.ones(fixed), np.repeat(scores.std(axis=0), WEIGHT_TERMS)])
    # Offsets are nearly free, and a weight's changes with circumstance are held back the most.
    ridge = np.concatenate([np.full(fixed, 0.01), np.tile([1, 3, 3], len(names))]) * _FUSION_RIDGE
    start = np.zeros(len(units))
    if prior is not None:
        start = np.concatenate([prior.offset, *(prior.weights[name] for name in names)]) * units
        ridge = np.full(len(units), _FUSION_RIDGE)
    sign, share = np.where(sample.right, 1, -1), sample.right.mean()
    worth = np.where(sample.right, _RIGHT_PRIOR / share, (1 - _RIGHT_PRIOR) / (1 - share))

    def loss(ratio: Array) -> tuple[Array, Array]:
        against = -sign * (ratio + special.logit(_RIGHT_PRIOR))
        return worth * np.logaddexp(0, against), -worth * sign * special.expit(against)

    weights = _regress(design / units, loss, start, ridge) / units
    by_name = zip(names, weights[fixed:].reshape(-1, WEIGHT_TERMS).tolist(), strict=True)
    return Fusion(offset=weights[:fixed].tolist(), weights=dict(by_name)), design @ weights


def _pinball(excess: Array, quantile: float) -> tuple[Array, Array]:
    """The smoothed loss whose minimum is a quantile, and its slope by the prediction."""
    losses = quantile * excess + 0.02 * np.logaddexp(0, -excess / 0.02)
    return losses, special.expit(-excess / 0.02) - quantile


def _fit_tail(sample: Sample, scores: Array, prior: ThresholdModel | None) -> ThresholdModel:
    """Two quantile regressions line up the wrong scores of all circumstances, to share one tail."""
    wrong = ~sample.right
    terms, unit = sample.terms[wrong], scores[wrong].std()
    # Short speech gets no spread of its own: the few such trials make it seem narrower than it is.
    spread_terms = terms[:, :-1]
    scaled, first = scores[wrong] / unit, np.eye(terms.shape[1])[0]
    centre, log_spread, log_unit = first * scaled.mean(), 0 * first[:-1], first[:-1] * np.log(unit)
    if prior is not None:
        centre, log_spread = np.array(prior.centre) / unit, prior.log_spread - log_unit

    def centre_loss(at: Array) -> tuple[Array, Array]:
        return _pinball(scaled - at, _CENTRE_QUANTILE)

    centre = _regress(terms, centre_loss, centre, _TAIL_RIDGE)
    excess = scaled - terms @ centre

    def edge_loss(at: Array) -> tuple[Array, Array]:
        losses, slopes = _pinball(excess - np.exp(at), _EDGE_QUANTILE)
        return losses, slopes * np.exp(at)

    log_spread = _regress(spread_terms, edge_loss, log_spread, _TAIL_RIDGE)
    margins = supported_margins(
        excess / np.exp(spread_terms @ log_spread), sample.speaker[wrong], sample.claimed[wrong]
    )
    return ThresholdModel(
        centre=(centre * unit).tolist(),
        log_spread=(log_spread + log_unit).tolist(),
        rates=list(margins),
        margins=list(margins.values()),
    )


def supported_margins(margins: Array, speaker: Array, claimed: Array) -> dict[float, float]:
    """For each rate, the lowest margin whose error rate is below it with 95% confidence.

    The bound is the higher of Clopper and Pearson's, which takes trials as independent, and one
    from resampling speakers, since a few like-sounding pairs make most of the errors.
    """
    count = len(margins)
    order = np.argsort(-margins)[: count // 5 + 1]
    errors = np.arange(len(order))  # at a threshold just above each margin in turn
    independent = special.betaincinv(errors + 1, count - errors, CONFIDENCE)
    people, indices = np.unique([speaker, claimed], return_inverse=True)
    one, other = indices.reshape(2, -1)
    rng = np.random.default_rng(0)
    resampled = []
    for draws in rng.multinomial(len(people), np.ones(len(people)) / len(people), _RESAMPLES):
        worth = draws[one] * np.where(one == other, 1, draws[other])
        resampled.append((np.cumsum(worth[order]) - worth[order]) / max(worth.sum(), 1))
    bound = np.maximum(independent, np.quantile(resampled, CONFIDENCE, axis=0))
    return {
        rate: float(margins[order[np.searchsorted(bound, rate, "right") - 1]]) + 1e-6
        for rate in RATES
        if bound[0] <= rate
    }


def fit_detector(sample: Sample, names: Sequence[str], prior: Detector | None = None) -> Detector:
    """Fuses the named scores if there are several, and finds the thresholds."""
    fusion, scores = None, sample.columns[names[0]]
    if len(names) > 1:
        fusion, scores = _fit_fusion(sample, names, prior.fusion if prior else None)
    return Detector(fusion=fusion, tail=_fit_tail(sample, scores, prior.tail if prior else None))
