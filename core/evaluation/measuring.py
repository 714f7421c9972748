"""Turns scored trials into a report's results."""

from collections.abc import Mapping
from typing import Any

import numpy as np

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
from core.evaluation.trials import Condition, Trials
from core.units import Array, Mask
from core.verification.methods import Method

DET_POINTS = 32
HISTOGRAM_BINS = 32
LIKELIHOOD_RATIO_SCORERS = ("fusion",)


def measure(condition: Condition, scored: Mapping[Method, Trials]) -> list[Result]:
    """For each method, a result for everyone, then one for each group if there are several."""
    unenhanced = {m.scorer: trials for m, trials in scored.items() if m.enhancer == BASELINE}
    results = []
    for method, trials in scored.items():
        baseline = None if method.enhancer == BASELINE else unenhanced.get(method.scorer)
        groups = np.unique(trials.group).tolist()
        for group in [None, *groups] if len(groups) > 1 else [None]:
            figures = _figures(trials, group, method.scorer in LIKELIHOOD_RATIO_SCORERS)
            baseline_eer = None if baseline is None else _eer(baseline, group)
            results.append(
                Result(
                    enhancer=method.enhancer,
                    scorer=method.scorer,
                    dictionary=method.noise,
                    condition=condition.name,
                    noise=condition.noise,
                    snr_db=condition.snr,
                    room=condition.room,
                    telephone=condition.telephone,
                    shared=condition.shared,
                    group=group,
                    baseline_eer=baseline_eer,
                    gain=relative_gain(figures["eer"], baseline_eer),
                    **figures,
                )
            )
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


def stricter(accepted_at: Mapping[float, Mask], targets: Mask, impostors: Mask) -> list[Stricter]:
    return [
        Stricter(
            setting=setting,
            false_accept_rate=share(accepted, impostors),
            false_reject_rate=share(~accepted, targets),
        )
        for setting, accepted in accepted_at.items()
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


def _figures(trials: Trials, group: str | None, calibrated: bool) -> dict[str, Any]:
    members = _members(trials, group)
    kind, scores, accepted = trials.kind[members], trials.score[members], trials.accepted[members]
    targets, impostors, reordered = kind == "target", kind == "impostor", kind == "reordered"
    wrong = reordered | (kind == "wrong_phrase")
    thresholds = trials.threshold[members & np.isfinite(trials.score)]
    accepted_at = {setting: passed[members] for setting, passed in trials.accepted_at.items()}
    resampling = SpeakerResampling(trials.speaker[members], trials.claimed[members])
    eer = _eer(trials, group)
    known, drawn = eer is not None, eer is not None and group is None
    both = scores[targets], scores[impostors]

    def interval(errors: Mask, among: Mask) -> Interval | None:
        return resampling.rate_interval(errors, among) if among.any() else None

    return {
        "targets": int(targets.sum()),
        "impostors": int(impostors.sum()),
        "wrong_phrases": int(wrong.sum()),
        "refused": int(np.isneginf(scores[~wrong]).sum()),
        "eer": eer,
        "eer_interval": resampling.eer_interval(scores, targets, impostors) if known else None,
        "min_dcf": error_rates.min_dcf(*both) if known else None,
        "cllr": error_rates.cllr(*both) if known and calibrated else None,
        "threshold": float(np.median(thresholds)) if thresholds.size else None,
        "false_accept_rate": share(accepted, impostors),
        "false_accept_interval": interval(accepted, impostors),
        "false_reject_rate": share(~accepted, targets),
        "false_reject_interval": interval(~accepted, targets),
        "wrong_phrase_accept_rate": share(accepted, wrong),
        "wrong_phrase_accept_interval": interval(accepted, wrong),
        "reordered_accept_rate": share(accepted, reordered),
        "stricter": stricter(accepted_at, targets, impostors),
        "det": det(*both) if drawn else None,
        "scores": _histograms(*both, scores[wrong]) if drawn else None,
    }


def _histograms(targets: Array, impostors: Array, wrong_phrases: Array) -> Histograms:
    kinds = [scores[np.isfinite(scores)] for scores in (targets, impostors, wrong_phrases)]
    edges = np.histogram_bin_edges(np.concatenate(kinds), HISTOGRAM_BINS)
    target, impostor, wrong_phrase = (np.histogram(scores, edges)[0].tolist() for scores in kinds)
    return Histograms(
        low=edges[0], high=edges[-1], target=target, impostor=impostor, wrong_phrase=wrong_phrase
    )
