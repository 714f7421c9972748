"""A report's plots, as lines and ticks within the unit square, for the page to draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from core.evaluation.reports.report import Histograms, Result, grouped
from core.units import Array

DET_RANGE = (0.0005, 0.6)
DET_TICKS = (0.001, 0.01, 0.05, 0.2, 0.5)
TICKS = 5


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: Sequence[float]
    scale: float = 1  # of the ticks' labels: 100 for percent
    warp: Callable[[Array], Array] = np.asarray

    def place(self, values: ArrayLike) -> Array:
        low, high = self.warp(np.array([self.low, self.high]))
        places: Array = (self.warp(np.clip(values, self.low, self.high)) - low) / (high - low)
        return places

    def marks(self) -> list[tuple[float, str]]:
        labels = (f"{tick * self.scale + 0:.3g}" for tick in self.ticks)
        return list(zip(self.place(self.ticks).tolist(), labels, strict=True))


@dataclass(frozen=True)
class Line:
    name: str  # also its style on the page
    x: ArrayLike
    y: ArrayLike


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    lines: list[Line]
    dotted: bool = False

    def points(self, line: Line) -> list[tuple[float, float]]:
        return list(zip(self.x.place(line.x).tolist(), self.y.place(line.y).tolist(), strict=True))


def det_charts(results: Sequence[Result]) -> list[Chart]:
    """For one scorer: a chart for each condition, with a line for each enhancer."""
    x, y = (
        Axis(label, *DET_RANGE, DET_TICKS, scale=100, warp=special.ndtri)
        for label in ("Impostors accepted, %", "Owners rejected, %")
    )
    charts = []
    for condition, own in grouped(results, lambda result: result.condition).items():
        lines = [
            Line(result.enhancer, result.det.false_accept_rates, result.det.false_reject_rates)
            for result in own
            if result.det
        ]
        if lines:
            charts.append(Chart(condition, x, y, lines))
    return charts


def snr_charts(results: Sequence[Result]) -> list[Chart]:
    """For one scorer: a chart for each noise, all on the same axes."""
    noisy = [r for r in results if r.noise_only and r.snr_db is not None and r.eer is not None]
    if not noisy:
        return []
    snrs = sorted({result.snr_db or 0 for result in noisy})
    worst = max(0.01, *(result.eer or 0 for result in noisy)) * 1.1
    x = Axis("SNR, dB", snrs[0] - 2, snrs[-1] + 2, snrs)
    y = Axis("EER, %", 0, worst, _round_ticks(0, worst), scale=100)
    charts = []
    for noise, own in grouped(noisy, lambda result: result.noise).items():
        own.sort(key=lambda result: result.snr_db or 0)
        lines = [
            Line(enhancer, [r.snr_db or 0 for r in points], [r.eer or 0 for r in points])
            for enhancer, points in grouped(own, lambda result: result.enhancer).items()
        ]
        charts.append(Chart(str(noise), x, y, lines, dotted=True))
    return charts


def score_charts(results: Sequence[Result]) -> list[Chart]:
    """For one method: a chart for each condition, all on the same score axis."""
    drawn = [(result, result.scores) for result in results if result.scores]
    if not drawn:
        return []
    low, high = min(s.low for _, s in drawn), max(s.high for _, s in drawn)
    x = Axis("Score", low, high, _round_ticks(low, high))
    y = Axis("Trials, scaled to each peak", 0, 1.05, [])
    return [
        Chart(result.condition, x, y, _outlines(scores) + _threshold(result.threshold))
        for result, scores in drawn
    ]


def _outlines(scores: Histograms) -> list[Line]:
    kinds = {"impostor": scores.impostor, "wrong_phrase": scores.wrong_phrase}
    kinds["target"] = scores.target
    edges = np.repeat(np.linspace(scores.low, scores.high, len(scores.target) + 1), 2)
    return [
        Line(kind, edges, np.pad(np.repeat(counts, 2), 1) / max(counts))
        for kind, counts in kinds.items()
        if any(counts)
    ]


def _threshold(threshold: float | None) -> list[Line]:
    return [] if threshold is None else [Line("threshold", [threshold] * 2, [0, 1.05])]


def _round_ticks(low: float, high: float) -> list[float]:
    least = (high - low) / TICKS
    decade = 10 ** np.floor(np.log10(least))
    step = next(decade * multiple for multiple in (1, 2, 5, 10) if decade * multiple >= least)
    return [step * index for index in range(int(np.ceil(low / step)), int(high // step) + 1)]
