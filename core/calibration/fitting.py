"""The one routine that calibrates a detector: fusion weights, then thresholds for each rate."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from core.calibration.detector import Detector, Fusion, ThresholdModel, Weights
from core.calibration.evidence import Evidence, Input, Term
from core.units import TINY, Array, Mask

RATES = (1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.05, 0.1)
CONFIDENCE = 0.95
# The terms that scale each score's weight in a fusion; all of them move its offset.
WEIGHT_TERMS: tuple[Term, ...] = ("constant", "noise", "telephone", "few_takes")
# These get no spread of their own: they have too few trials to show one.
_CENTRE_TERMS = ("short_probe", "medium_band", "echo_noise")
_TARGET_PRIOR = 0.01  # weights the fit towards the strict thresholds that are used
_CENTRE_QUANTILE, _EDGE_QUANTILE = 0.7, 0.98
_FUSION_RIDGE, _THRESHOLD_RIDGE = 4e-5, 1e-3

type Loss = Callable[[Array], tuple[Array, Array]]  # each trial's loss and slope, from a prediction


@dataclass(frozen=True)
class LabelledEvidence:
    is_target: bool
    evidence: Evidence
    group: str = ""
    speaker: str = ""


def fit_detector(
    trials: Sequence[LabelledEvidence],
    inputs: Sequence[Input],
    *,
    fused: bool,
    prior: Detector | None = None,
    sitting_shares: Mapping[Input, float] | None = None,
) -> Detector:
    """What the trials say nothing about stays as in `prior`.

    `sitting_shares` are for trials whose targets were recorded in the sitting of their takes.
    """
    sample = _Sample.of(trials)
    mains = [each.key() for each in inputs]
    keys = (
        [key for key in trials[0].evidence.scores if key.partition(".")[0] in mains]
        if fused
        else mains
    )
    columns = np.array([[each.evidence.scores[key] for key in keys] for each in trials])
    fusion, scores = None, columns[:, 0]
    if fused:
        for each, share in (sitting_shares or {}).items():
            own = [key.partition(".")[0] == each.key() for key in keys]
            columns[:, own] -= share * _target_lead(sample, columns[:, own])
        fusion, scores = _fit_fusion(sample, keys, columns, prior.fusion if prior else None)
    thresholds = _fit_thresholds(sample, scores, prior.thresholds if prior else None)
    return Detector(inputs=tuple(inputs), fusion=fusion, thresholds=thresholds)


@dataclass(frozen=True)
class _Sample:
    is_target: Mask
    weight: Array  # a group counts as the root of its number of speakers, however many its trials
    names: list[Term]
    terms: Array

    @classmethod
    def of(cls, trials: Sequence[LabelledEvidence]) -> _Sample:
        sizes = Counter((each.is_target, each.group) for each in trials)
        speakers = Counter(group for group, _ in {(each.group, each.speaker) for each in trials})
        return cls(
            np.array([each.is_target for each in trials]),
            np.array(
                [speakers[each.group] ** 0.5 / sizes[each.is_target, each.group] for each in trials]
            ),
            list(trials[0].evidence.quality.terms),
            np.array([list(each.evidence.quality.terms.values()) for each in trials]),
        )

    def columns(self, names: Sequence[Term]) -> Array:
        return self.terms[:, [self.names.index(name) for name in names]]


def _target_lead(sample: _Sample, scores: Array) -> Array:
    """The targets' mean lead over the rest, for each target trial; loud noise masks the sitting."""
    lead = scores[sample.is_target].mean(axis=0) - scores[~sample.is_target].mean(axis=0)
    return np.asarray(sample.is_target[:, None] * (1 - sample.columns(["loud_noise"])) * lead)


def _vector(weights: Weights, names: Sequence[Term]) -> Array:
    return np.array([weights[name] for name in names])


def _named(names: Sequence[Term], vector: Array) -> Weights:
    return {name: float(f"{value:.6g}") for name, value in zip(names, vector, strict=True)}


def _regress(design: Array, weight: Array, loss: Loss, start: Array, ridge: Array | float) -> Array:
    """Minimises the weighted mean loss, with a pull towards `start`."""
    share = weight / weight.sum()
    # The columns are correlated; with that taken out, a few dozen steps reach the minimum.
    gram = (design.T * share) @ design + np.diag(np.broadcast_to(ridge, start.shape) * 30 + 1e-6)
    basis = np.linalg.inv(np.linalg.cholesky(gram)).T

    def total(step: Array) -> tuple[float, Array]:
        change = basis @ step
        losses, slopes = loss(design @ (start + change))
        pull = ridge * change
        return share @ losses + pull @ change, ((share * slopes) @ design + 2 * pull) @ basis

    found = optimize.minimize(total, 0 * start, jac=True, method="L-BFGS-B", tol=1e-7)
    return np.asarray(start + basis @ found.x)


def _fit_fusion(
    sample: _Sample, keys: Sequence[str], scores: Array, prior: Fusion | None
) -> tuple[Fusion, Array]:
    """Logistic regression, weighted so that its output is a log-likelihood ratio."""
    fixed, varying = len(sample.names), len(WEIGHT_TERMS)
    scaled = scores[:, :, None] * sample.columns(WEIGHT_TERMS)[:, None]
    design = np.hstack([sample.terms, scaled.reshape(len(scores), -1)])
    units = np.concatenate([np.ones(fixed), np.repeat(scores.std(axis=0) + TINY, varying)])
    # Offsets are nearly free, and a weight's changes with the conditions are held back the most.
    by_term = np.tile([1] + [3] * (varying - 1), len(keys))
    ridge = np.concatenate([np.full(fixed, 0.01), by_term]) * _FUSION_RIDGE
    start = np.zeros(len(units))
    if prior is not None:
        known = [_vector(prior.weights[key], WEIGHT_TERMS) for key in keys]
        start = np.concatenate([_vector(prior.offset, sample.names), *known]) * units
        ridge = np.full(len(units), _FUSION_RIDGE)
    is_target, weight = sample.is_target, sample.weight
    sign = np.where(is_target, 1, -1)
    weight = weight * np.where(
        is_target,
        _TARGET_PRIOR / weight[is_target].sum(),
        (1 - _TARGET_PRIOR) / weight[~is_target].sum(),
    )

    def loss(ratio: Array) -> tuple[Array, Array]:
        against = -sign * (ratio + special.logit(_TARGET_PRIOR))
        return np.logaddexp(0, against), -sign * special.expit(against)

    weights = _regress(design / units, weight, loss, start, ridge) / units
    by_key = zip(keys, weights[fixed:].reshape(-1, varying), strict=True)
    fusion = Fusion(
        offset=_named(sample.names, weights[:fixed]),
        weights={key: _named(WEIGHT_TERMS, each) for key, each in by_key},
    )
    return fusion, design @ weights


def _pinball(excess: Array, quantile: float) -> tuple[Array, Array]:
    """The smoothed loss whose minimum is a quantile, and its slope by the prediction."""
    losses = quantile * excess + 0.02 * np.logaddexp(0, -excess / 0.02)
    return losses, special.expit(-excess / 0.02) - quantile


def _fit_thresholds(sample: _Sample, scores: Array, prior: ThresholdModel | None) -> ThresholdModel:
    """Two quantile regressions line up all conditions' non-target scores, to share one tail."""
    nontarget = ~sample.is_target
    spread_names = [name for name in sample.names if name not in _CENTRE_TERMS]
    terms, spread_terms = sample.terms[nontarget], sample.columns(spread_names)[nontarget]
    weight, unit = sample.weight[nontarget], scores[nontarget].std()
    scaled = scores[nontarget] / unit
    log_unit = np.equal(spread_names, "constant") * np.log(unit)
    centre, log_spread = np.equal(sample.names, "constant") * scaled.mean(), 0 * log_unit
    if prior is not None:
        centre = _vector(prior.centre, sample.names) / unit
        log_spread = _vector(prior.log_spread, spread_names) - log_unit

    def centre_loss(at: Array) -> tuple[Array, Array]:
        return _pinball(scaled - at, _CENTRE_QUANTILE)

    centre = _regress(terms, weight, centre_loss, centre, _THRESHOLD_RIDGE)
    excess = scaled - terms @ centre

    def edge_loss(at: Array) -> tuple[Array, Array]:
        losses, slopes = _pinball(excess - np.exp(at), _EDGE_QUANTILE)
        return losses, slopes * np.exp(at)

    log_spread = _regress(spread_terms, weight, edge_loss, log_spread, _THRESHOLD_RIDGE)
    margins = supported_margins(excess / np.exp(spread_terms @ log_spread), weight)
    return ThresholdModel(
        centre=_named(sample.names, centre * unit),
        log_spread=_named(spread_names, log_spread + log_unit),
        rates=list(margins),
        margins=list(margins.values()),
    )


def supported_margins(margins: Array, weight: Array) -> dict[float, float]:
    """For each rate, the lowest margin whose error rate is below it with 95% confidence.

    The bound is Clopper and Pearson's, so it nears the measured rate as the trials grow.
    """
    count = len(margins)
    order = np.argsort(-margins)[: count // 5 + 1]
    errors = (np.cumsum(weight[order]) - weight[order]) / weight.mean()  # just above each margin
    bound = special.betaincinv(errors + 1, count - errors, CONFIDENCE)
    return {
        rate: round(float(margins[order[np.searchsorted(bound, rate, "right") - 1]]) + 1e-4, 5)
        for rate in RATES
        if bound[0] <= rate
    }
