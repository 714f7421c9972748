"""A report as rows of text, for the terminal and the page alike, and as CSV."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass

from core.evaluation.reports.report import Interval, OfMethod, Report, Result, grouped
from core.verification.methods import AUTO

MISSING = "\N{EN DASH}"
CURVES = ("stricter", "det", "scores")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    header: list[str]
    rows: list[list[str]]


def method_label(method: OfMethod) -> str:
    dictionary = "" if method.dictionary == AUTO else f" ({method.dictionary})"
    return f"{method.enhancer}{dictionary} + {method.scorer}"


def percent(rate: float | None, interval: Interval | None = None) -> str:
    if rate is None:
        return MISSING
    bounds = f" ({100 * interval[0]:.2f}\N{EN DASH}{100 * interval[1]:.2f})" if interval else ""
    return f"{100 * rate:.2f}{bounds}"


def owners_accepted(rejected: float | None, interval: Interval | None = None) -> str:
    return percent(
        None if rejected is None else 1 - rejected, interval and (1 - interval[1], 1 - interval[0])
    )


def signed_percent(gain: float | None) -> str:
    return MISSING if gain is None else f"{100 * gain:+.0f}"


def snr_label(snr: float | None) -> str:
    return "clean" if snr is None else f"{snr:g} dB"


def summary_table(report: Report) -> Table:
    return Table(
        "Means over the conditions",
        "In percent. Accepts are the service's decisions at the threshold in force; a refused "
        "enrolment or an inconclusive try is no accept. "
        "Gain is the share of the EER that enhancement removed.",
        [
            "Method",
            "Owners accepted",
            "Impostors accepted",
            "In the worst condition",
            "Wrong phrase accepted",
            "EER",
            "Gain",
        ],
        [
            [
                method_label(summary),
                owners_accepted(summary.false_reject_rate),
                percent(summary.false_accept_rate),
                percent(summary.worst_false_accept_rate),
                percent(summary.wrong_phrase_accept_rate),
                percent(summary.mean_eer),
                signed_percent(summary.gain),
            ]
            for summary in report.summary
        ],
    )


def gain_table(report: Report) -> Table:
    snrs = list(grouped(report.gains, lambda gain: gain.snr_db))
    rows = []
    for method, gains in grouped(report.gains, lambda gain: gain.method).items():
        cells = {
            gain.snr_db: f"{signed_percent(gain.mean_gain)} ({signed_percent(gain.gain_of_means)})"
            for gain in gains
        }
        rows.append([method_label(method), *(cells.get(snr, MISSING) for snr in snrs)])
    return Table(
        "Gain over no enhancement",
        "In percent of the EER; higher is better. The mean of each noise's gain, and in brackets "
        "the gain in the noises' mean EER.",
        ["Method", *map(snr_label, snrs)],
        rows,
    )


def stricter_table(report: Report) -> Table:
    return Table(
        "What a stricter threshold would cost",
        "The same trials under each SAYSO_FALSE_ACCEPT_RATE that the calibration supports. "
        "Means over the conditions, in percent.",
        ["Method", "Setting", "Owners accepted", "Impostors accepted"],
        [
            [
                method_label(summary),
                f"{each.setting:g}",
                owners_accepted(each.false_reject_rate),
                percent(each.false_accept_rate),
            ]
            for summary in report.summary
            if len(summary.stricter) > 1
            for each in summary.stricter
        ],
    )


def result_table(title: str, results: Sequence[Result], *, brief: bool = False) -> Table:
    """One method's results. The brief form fits a terminal."""
    header = ["Condition", "Owners accepted", "Impostors accepted", "Wrong phrase", "EER", "Gain"]
    more = ["Near miss", "Enrolment refused", "minDCF", "Cllr", "Targets", "Impostors", "Refused"]
    rows = [
        [
            result.condition + (f", group {result.group}" if result.group else ""),
            owners_accepted(
                result.false_reject_rate, None if brief else result.false_reject_interval
            ),
            percent(result.false_accept_rate, None if brief else result.false_accept_interval),
            percent(result.wrong_phrase_accept_rate),
            percent(result.eer, result.eer_interval),
            signed_percent(result.gain),
            percent(result.near_miss_accept_rate),
            percent(result.enrolment_refused_rate),
            *(MISSING if cost is None else f"{cost:.3f}" for cost in (result.min_dcf, result.cllr)),
            *(f"{count:,}" for count in (result.targets, result.impostors, result.refused)),
        ]
        for result in results
    ]
    caption = "Rates in percent, with 95% intervals resampled by speaker."
    width = len(header) + (0 if brief else len(more))
    return Table(title, caption, (header + more)[:width], [row[:width] for row in rows])


def to_csv(report: Report) -> str:
    """One row for each result, without its curves."""
    intervals = [name for name in Result.model_fields if name.endswith("_interval")]
    plain = [name for name in Result.model_fields if name not in (*intervals, *CURVES)]
    bounds = [name.replace("interval", end) for name in intervals for end in ("low", "high")]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*plain, *bounds, "model_version"])
    for result in report.results:
        cells = [getattr(result, name) for name in plain]
        cells += [end for name in intervals for end in getattr(result, name) or (None, None)]
        writer.writerow(map(inert, [*cells, report.model_version]))
    return text.getvalue()


def inert(cell: object) -> object:
    """A leading apostrophe stops a spreadsheet from running a user's text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
