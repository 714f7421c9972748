"""What an evaluation found. Rates are fractions, and intervals are 95%, resampled by speaker."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import datetime
from statistics import fmean
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

Source = Literal["bundled", "corpus", "upload", "enrolled"]
Figure = Annotated[float, AfterValidator(lambda value: round(value, 6))]
Interval = tuple[Figure, Figure]

BASELINE = "none"


class Det(BaseModel):
    """Points of the detection error trade-off, lenient to strict, from the score alone."""

    thresholds: list[Figure]
    false_accept_rates: list[Figure]
    false_reject_rates: list[Figure]


class Histograms(BaseModel):
    """Counts of scores in equal bins from `low` to `high`; refused trials have no score."""

    low: Figure
    high: Figure
    target: list[int]
    impostor: list[int]
    wrong_phrase: list[int]


class Stricter(BaseModel):
    """The same trials, decided again under one value of SAYSO_FALSE_ACCEPT_RATE."""

    setting: float
    false_accept_rate: Figure | None
    false_reject_rate: Figure | None


class OfMethod(BaseModel):
    model_config = ConfigDict(frozen=True)

    enhancer: str
    scorer: str
    dictionary: str = Field(description="The noise dictionary: `noise` in /verify.")

    @property
    def method(self) -> OfMethod:
        return OfMethod(enhancer=self.enhancer, scorer=self.scorer, dictionary=self.dictionary)


class Result(OfMethod):
    """One method in one condition. A rate is null where there were no trials to measure it on."""

    condition: str
    noise: str | None
    snr_db: float | None
    room: bool
    telephone: bool
    shared: bool
    channel: str | None = Field(default=None, description="A microphone, or a codec.")
    group: str | None = Field(description="Null for all groups together.")
    targets: int
    impostors: int
    wrong_phrases: int = Field(description="Other phrases, and the same words reordered.")
    refused: int = Field(description="Target and impostor trials that were inconclusive.")
    enrolment_refused_rate: Figure | None = Field(default=None, description="Of the target trials.")
    eer: Figure | None
    eer_interval: Interval | None
    baseline_eer: Figure | None = Field(description="The same scorer's, without enhancement.")
    gain: Figure | None = Field(description="The share of `baseline_eer` that enhancing removed.")
    min_dcf: Figure | None
    cllr: Figure | None = Field(description="Only where the score is a log-likelihood ratio.")
    threshold: Figure | None = Field(description="The median; it varies with SNR and bandwidth.")
    false_accept_rate: Figure | None
    false_accept_interval: Interval | None
    false_reject_rate: Figure | None
    false_reject_interval: Interval | None
    wrong_phrase_accept_rate: Figure | None
    wrong_phrase_accept_interval: Interval | None
    reordered_accept_rate: Figure | None
    near_miss_accept_rate: Figure | None = Field(
        default=None, description="With one word changed or lost."
    )
    stricter: list[Stricter] = Field(description="The setting in force comes first.")
    det: Det | None
    scores: Histograms | None

    @property
    def noise_only(self) -> bool:
        """Clean, or with noise added and nothing else."""
        return not (self.room or self.telephone or self.shared or self.channel)


class Summary(OfMethod):
    """One method's means over the conditions."""

    mean_eer: Figure | None
    gain: Figure | None
    false_accept_rate: Figure | None
    worst_false_accept_rate: Figure | None
    false_reject_rate: Figure | None
    wrong_phrase_accept_rate: Figure | None
    stricter: list[Stricter]


class Gain(OfMethod):
    """The relative gain over no enhancement at one SNR (Thomsen et al., table 1)."""

    snr_db: float | None = Field(description="Null for clean speech.")
    mean_gain: Figure | None = Field(description="The mean of each noise's gain.")
    gain_of_means: Figure | None = Field(description="The gain in the noises' mean EER.")


class Heading(BaseModel):
    """What a report is about, and its headline figures."""

    id: str
    name: str
    source: Source
    bundled: bool = Field(default=False, description="Shipped with the models; not measured here.")
    created_at: datetime
    model_version: str
    false_accept_rate: float = Field(description="The rate that the thresholds were set for.")
    speakers: int
    conditions: list[str] = []
    summary: list[Summary] = []


class Report(Heading):
    seed: int
    impostors_per_probe: int | None = Field(description="The cap, if there was one.")
    notes: list[str]
    gains: list[Gain] = []
    results: list[Result] = []

    def with_results(self, results: Sequence[Result]) -> Report:
        """This report with these results, and everything that follows from them."""
        shown = widest(results)
        by_method = grouped(shown, lambda result: result.method)
        return self.model_copy(
            update={
                "results": list(results),
                "conditions": list(grouped(results, lambda result: result.condition)),
                "summary": [_summary(method, own) for method, own in by_method.items()],
                "gains": [gain for own in by_method.values() for gain in _gains(own)],
            }
        )


def widest(results: Sequence[Result]) -> list[Result]:
    """The results for all groups together, unless a filter has left only one group's."""
    return [result for result in results if result.group is None] or list(results)


def grouped[Item, Key: Hashable](
    items: Iterable[Item], key: Callable[[Item], Key]
) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def relative_gain(eer: float | None, baseline: float | None) -> float | None:
    """Positive is better. Undefined where the baseline made no errors."""
    return None if eer is None or not baseline else 1 - eer / baseline


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _gain_of_means(results: list[Result]) -> float | None:
    return relative_gain(_mean(r.eer for r in results), _mean(r.baseline_eer for r in results))


def _summary(method: OfMethod, results: list[Result]) -> Summary:
    accepts = [r.false_accept_rate for r in results if r.false_accept_rate is not None]
    by_setting = grouped((each for r in results for each in r.stricter), lambda each: each.setting)
    return Summary(
        **method.model_dump(),
        mean_eer=_mean(result.eer for result in results),
        gain=_gain_of_means(results),
        false_accept_rate=_mean(accepts),
        worst_false_accept_rate=max(accepts, default=None),
        false_reject_rate=_mean(result.false_reject_rate for result in results),
        wrong_phrase_accept_rate=_mean(result.wrong_phrase_accept_rate for result in results),
        stricter=[
            Stricter(
                setting=setting,
                false_accept_rate=_mean(each.false_accept_rate for each in own),
                false_reject_rate=_mean(each.false_reject_rate for each in own),
            )
            for setting, own in by_setting.items()
        ],
    )


def _gains(results: list[Result]) -> list[Gain]:
    """For one method: from the lowest SNR to the highest, then clean."""
    compared = (r for r in results if r.noise_only and r.baseline_eer is not None)
    by_snr = grouped(compared, lambda result: result.snr_db)
    return [
        Gain(
            **results[0].method.model_dump(),
            snr_db=snr,
            mean_gain=_mean(result.gain for result in by_snr[snr]),
            gain_of_means=_gain_of_means(by_snr[snr]),
        )
        for snr in sorted(by_snr, key=lambda snr: (snr is None, snr))
    ]
