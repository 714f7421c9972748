"""The trials that both papers call for, and their results by the papers' own coordinates."""

from collections.abc import Sequence
from statistics import fmean

from benchmarks.replication import published
from core.evaluation.corpora.conditions import Condition
from core.evaluation.reports.report import Result, relative_gain
from core.evaluation.runs import Task
from core.verification.methods import AUTO, Enhancer, Method, Scorer


def _method(enhancer: Enhancer, noise: str, scorer: Scorer = "ivector") -> Method:
    """The published system is told the noise type, on clean speech too."""
    return Method(enhancer, scorer, noise if enhancer == "nnsc_basic" else AUTO)


def _condition(noise: str, snr: int | None) -> Condition:
    return Condition() if snr is None else Condition(noise, float(snr))


def tasks() -> list[Task]:
    wanted: dict[Condition, list[Method]] = {}
    thomsen: tuple[Enhancer, ...] = (*published.COLUMNS, "nnsc")
    for noise in published.NOISES:
        for snr in published.SNRS:
            methods = wanted.setdefault(_condition(noise, snr), [])
            methods += [_method(enhancer, noise) for enhancer in thomsen]
    for snr in published.SUBTRACTION_SNRS:
        methods = wanted.setdefault(_condition("white", snr), [])
        methods += [Method(enhancer, "gmm_mel") for enhancer in published.SUBTRACTION_COLUMNS]
    return [Task(condition, tuple(dict.fromkeys(own))) for condition, own in wanted.items()]


class Measured:
    """Rates in percent, as the papers have them. A gain over a faultless baseline is NaN."""

    def __init__(self, results: Sequence[Result]) -> None:
        self._results = {
            (r.condition, r.enhancer, r.scorer, r.dictionary): r for r in results if not r.group
        }

    def result(
        self, enhancer: Enhancer, noise: str, snr: int | None, scorer: Scorer = "ivector"
    ) -> Result:
        dictionary = _method(enhancer, noise, scorer).noise
        return self._results[_condition(noise, snr).name, enhancer, scorer, dictionary]

    def eer(
        self, enhancer: Enhancer, noise: str, snr: int | None, scorer: Scorer = "ivector"
    ) -> float:
        eer = self.result(enhancer, noise, snr, scorer).eer
        return float("nan") if eer is None else 100 * eer

    def mean_eer(self, enhancer: Enhancer, snr: int | None) -> float:
        return fmean(self.eer(enhancer, noise, snr) for noise in published.NOISES)

    def gain(self, enhancer: Enhancer, noise: str, snr: int | None) -> float:
        return percent_gain(self.eer(enhancer, noise, snr), self.eer("none", noise, snr))

    def mean_gain(self, enhancer: Enhancer, snr: int | None) -> float:
        return fmean(self.gain(enhancer, noise, snr) for noise in published.NOISES)

    def gain_of_means(self, enhancer: Enhancer, snr: int | None) -> float:
        return percent_gain(self.mean_eer(enhancer, snr), self.mean_eer("none", snr))

    def subtraction_eers(self, enhancer: Enhancer) -> list[float]:
        return [self.eer(enhancer, "white", snr, "gmm_mel") for snr in published.SUBTRACTION_SNRS]


def percent_gain(eer: float, baseline: float) -> float:
    gain = relative_gain(eer, baseline)
    return float("nan") if gain is None else 100 * gain
