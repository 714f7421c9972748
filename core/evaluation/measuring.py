"""Turns scored trials into a report's results."""

from collections.abc import Mapping, Sequence

import numpy as np

from core.evaluation.corpora.conditions import Condition
from core.evaluation.metrics import error_rates
from core.evaluation.metrics.error_rates import Interval, SpeakerResampling
from core.evaluation.reports.report import (
    BASELINE,
    Det,
    Histograms,
    Result,
    Stricter,
    relative_gain,
)
from core.evaluation.trials import Trials
from core.units import Array, Mask
from core.verification.methods import FUSION, Method

DET_POINTS = 32
HISTOGRAM_BINS = 32


def measure(condition: Condition, scored: Mapping[Method, Trials]) -> list[Result]:
    """For each method, a result for everyone, then one for each group if there are several."""
    unenhanced = {m.scorer: trials for m, trials in scored.items() if m.enhancer == BASELINE}
    results = []
    for method, trials in scored.items():
        baseline = None if method.enhancer == BASELINE else unenhanced.get(method.scorer)
        groups = np.unique(trials.group).tolist()
        for group in [None, *groups] if len(groups) > 1 else [None]:
            baseline_eer = None if baseline is None else _eer(baseline, group)
            results.append(_result(method, condition, trials, group, baseline_eer))
    return results


def det(target_scores: Array, impostor_scores: Array, count: int = DET_POINTS) -> Det:
    curve = error_rates.det_points(target_scores, impostor_scores, count)
    finite = np.isfinite(curve.thresholds)  # JSON has no infinity
    return Det(
        thresholds=curve.thresholds[finite].tolist(),
        false_accept_rates=curve.fpr[finite].tolist(),
        false_reject_rates=curve.fnr[finite].tolist(),
    )


def share(errors: Mask, among: Mask) -> float | None:
    return float(errors[among].mean()) if among.any() else None


def stricter(
    rates: Sequence[float], strictest: Array, targets: Mask, impostors: Mask
) -> list[Stricter]:
    """`strictest` is each trial's `strictest_rate`."""
    return [
        Stricter(
            setting=rate,
            false_accept_rate=share(strictest <= rate, impostors),
            false_reject_rate=share(strictest > rate, targets),
        )
        for rate in rates
    ]


def _members(trials: Trials, group: str | None) -> Mask:
    return np.full(len(trials.score), True) if group is None else np.equal(trials.group, group)


def _eer(trials: Trials, group: str | None) -> float | None:
    members = _members(trials, group)
    targets, impostors = (
        trials.score[members & (trials.kind == kind)] for kind in ("target", "impostor")
    )
    return (
        error_rates.equal_error_rate(targets, impostors)
        if targets.size and impostors.size
        else None
    )


def _result(
    method: Method,
    condition: Condition,
    trials: Trials,
    group: str | None,
    baseline_eer: float | None,
) -> Result:
    members = _members(trials, group)
    kind, scores, accepted = trials.kind[members], trials.score[members], trials.accepted[members]
    targets, impostors, reordered = kind == "target", kind == "impostor", kind == "reordered"
    wrong = reordered | (kind == "wrong_phrase")
    thresholds = trials.threshold[members]
    resampling = SpeakerResampling(trials.speaker[members], trials.claimed[members])
    eer = _eer(trials, group)
    known, drawn = eer is not None, eer is not None and group is None
    both = scores[targets], scores[impostors]
    scored = np.isfinite(scores)

    def interval(errors: Mask, among: Mask) -> Interval | None:
        return resampling.rate_interval(errors, among) if among.any() else None

    return Result(
        enhancer=method.enhancer,
        scorer=method.scorer,
        dictionary=method.noise,
        condition=condition.name,
        noise=condition.noise,
        snr_db=condition.snr,
        room=condition.room,
        telephone=condition.telephone,
        shared=condition.shared,
        channel=condition.channel,
        group=group,
        targets=int(targets.sum()),
        impostors=int(impostors.sum()),
        wrong_phrases=int(wrong.sum()),
        refused=int((~scored & (targets | impostors)).sum()),
        enrolment_refused_rate=share(np.isnan(thresholds), targets),
        eer=eer,
        eer_interval=resampling.eer_interval(scores, targets, impostors) if known else None,
        baseline_eer=baseline_eer,
        gain=relative_gain(eer, baseline_eer),
        min_dcf=error_rates.min_dcf(*both) if known else None,
        cllr=error_rates.cllr(*both) if known and method.scorer == FUSION else None,
        threshold=float(np.median(thresholds[scored])) if scored.any() else None,
        false_accept_rate=share(accepted, impostors),
        false_accept_interval=interval(accepted, impostors),
        false_reject_rate=share(~accepted, targets),
        false_reject_interval=interval(~accepted, targets),
        wrong_phrase_accept_rate=share(accepted, wrong),
        wrong_phrase_accept_interval=interval(accepted, wrong),
        reordered_accept_rate=share(accepted, reordered),
        near_miss_accept_rate=share(accepted, kind == "near_miss"),
        stricter=stricter(trials.rates, trials.strictest_rate[members], targets, impostors),
        det=det(*both) if drawn else None,
        scores=_histograms(*both, scores[wrong]) if drawn else None,
    )


def _histograms(targets: Array, impostors: Array, wrong_phrases: Array) -> Histograms:
    kinds = [scores[np.isfinite(scores)] for scores in (targets, impostors, wrong_phrases)]
    edges = np.histogram_bin_edges(np.concatenate(kinds), HISTOGRAM_BINS)
    target, impostor, wrong_phrase = (np.histogram(scores, edges)[0].tolist() for scores in kinds)
    return Histograms(
        low=edges[0], high=edges[-1], target=target, impostor=impostor, wrong_phrase=wrong_phrase
    )
