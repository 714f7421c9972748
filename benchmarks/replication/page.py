"""Writes the page that sets our measurements beside the published ones."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from benchmarks.replication import findings, published
from benchmarks.replication.findings import Finding
from benchmarks.replication.measured import Measured
from benchmarks.replication.published import COLUMNS, ENHANCERS, NOISES, SNRS
from benchmarks.replication.signals import Signals
from core.enhancement import hard_ss, soft_ss
from core.enhancement.subtraction import FLOOR
from core.evaluation.reports.tables import snr_label
from core.verification.methods import Enhancer

WITH_DEFAULT: tuple[Enhancer, ...] = (*COLUMNS, "nnsc")

TEMPLATE = """\
# The two papers, repeated

Sayso implements Thomsen et al., *Speaker-dependent Dictionary-based Speech Enhancement for
Text-Dependent Speaker Verification*, and Padilla and Quatieri, *A Comparison of Soft and Hard
Spectral Subtraction for Speaker Verification*. Their corpora (RSR2015, TIMIT, TSID) are not freely
available, so these are their experiments on other speech: compare trends, not absolute rates.

{method}

Inconclusive trials and refused enrolments count as rejections,
and every impostor is enhanced with the claimed speaker's dictionary.
The 95% interval of an EER, resampled by speaker, is on average ±{margin:.1f} points.
Findings are judged on the point estimates, so a narrow verdict may be chance.

## Which findings held

Thomsen et al., where NNSC is `nnsc_basic`, told the noise type:

{thomsen_findings}

Padilla and Quatieri, in white noise at 5, 10, 15, 20 and 25 dB:

{padilla_findings}

## The default enhancer against the published one

`nnsc` finds the noise by itself (`noise=auto`); `nnsc_basic` is told it. Both use the `ivector`
scorer. Gains are in percent of the EER without enhancement: first the gain in the five noises' mean
EER, then the mean of each noise's gain, which the paper reports.

{default_gains}

## Thomsen et al.

Each cell is our figure, then the published one in brackets. `nnsc` is not in the paper.

### Table 1: mean gain in EER over no enhancement, %

{gains}

{eers}

### Figure 1: the dictionaries' mean atoms

![The mean atom of each noise dictionary and of the speakers' dictionaries]({images}/thomsen-1.png)

The speakers' curve is the mean of {probes} dictionaries.

### Figure 2: one recording in fan noise at 0 dB

![Spectrograms of one recording: clean, noisy, and after four enhancers]({images}/thomsen-2.png)

The distances among the findings are means over {probes} probes, on the bins within 40 dB of the
clean recording's peak, after matching levels.

## Padilla and Quatieri

Their results are figures without tables, so the published values here are those in their text.
They give no values for the excess and the floor of their equations 10 and 11: here the excess
is {soft_excess:g} for soft and {hard_excess:g} for hard, and the floor is {floor:g}.
Each did best on the dev split.

### Figure 1: the SNR of the mel energies

![Feature SNR against input SNR, for hard and soft subtraction]({images}/padilla-1.png)

The variance of a clean energy over the mean squared error of its estimate, averaged in dB over the
paper's 24 unit-energy filters and {probes} probes. The noise's mean spectrum is known. Soft owes
its lead to its larger excess: with an excess of 1 for both, hard is slightly ahead.

{feature_snrs}

### Figure 2: EER in white noise, with the `gmm_mel` scorer

![EER against SNR with no, hard and soft subtraction]({images}/padilla-2.png)

EERs are in percent, and changes in points. The paper enrols from minutes of speech and tests on
two minutes; here both are seconds, and the SNR is set over 8 kHz of bandwidth, not 4.

{subtraction}
"""


def markdown(measured: Measured, signals: Signals, *, method: str, images: str) -> str:
    intervals = [measured.result("none", n, snr).eer_interval for n in NOISES for snr in SNRS]
    return TEMPLATE.format(
        method=method,
        images=images,
        margin=fmean(50 * (bounds[1] - bounds[0]) for bounds in intervals if bounds),
        probes=signals.probes,
        soft_excess=soft_ss.EXCESS,
        hard_excess=hard_ss.EXCESS,
        floor=FLOOR,
        thomsen_findings=_findings(findings.thomsen(measured, signals)),
        padilla_findings=_findings(findings.padilla(measured, signals)),
        default_gains=_default_gains(measured),
        gains=_gains(measured),
        eers="\n\n".join(_eers(measured, noise) for noise in NOISES),
        feature_snrs=_feature_snrs(signals),
        subtraction=_subtraction(measured),
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _findings(found: list[Finding]) -> str:
    rows = ([each.claim, each.verdict, each.evidence] for each in found)
    return _table(["Finding", "Here", "Measured"], rows)


def _beside(ours: Iterable[float], theirs: Sequence[float]) -> list[str]:
    brackets = [*(f" ({value:.1f})" for value in theirs), ""]
    return [f"{value:.1f}{bracket}" for value, bracket in zip(ours, brackets, strict=True)]


def _default_gains(measured: Measured) -> str:
    both: tuple[Enhancer, ...] = ("nnsc", "nnsc_basic")
    rows = (
        [
            snr_label(snr),
            *(f"{measured.mean_eer(enhancer, snr):.1f}" for enhancer in (COLUMNS[0], *both)),
            *(
                f"{measured.gain_of_means(e, snr):.1f} / {measured.mean_gain(e, snr):.1f}"
                for e in both
            ),
        ]
        for snr in SNRS
    )
    eers = [f"Mean EER, `{enhancer}`" for enhancer in ("none", *both)]
    return _table(["SNR", *eers, *(f"Gain, `{e}`" for e in both)], rows)


def _gains(measured: Measured) -> str:
    rows = (
        [snr_label(snr), *_beside((measured.mean_gain(e, snr) for e in WITH_DEFAULT[1:]), theirs)]
        for snr, theirs in zip(SNRS, published.GAINS, strict=True)
    )
    return _table(["SNR", *(f"`{enhancer}`" for enhancer in (*ENHANCERS, "nnsc"))], rows)


def _eers(measured: Measured, noise: str) -> str:
    rows = (
        [snr_label(snr), *_beside((measured.eer(e, noise, snr) for e in WITH_DEFAULT), theirs)]
        for snr, theirs in zip(SNRS, published.EERS[noise], strict=True)
    )
    table = _table(["SNR", *(f"`{enhancer}`" for enhancer in WITH_DEFAULT)], rows)
    return f"### Table {NOISES.index(noise) + 2}: EER in {noise} noise, %\n\n{table}"


def _feature_snrs(signals: Signals) -> str:
    columns = signals.feature_snrs["hard_ss"], signals.feature_snrs["soft_ss"]
    gap = f"about {published.FEATURE_SNR_GAP:+g}"
    rows = (
        [snr_label(snr), f"{hard:.1f}", f"{soft:.1f}", f"{soft - hard:+.2f} ({gap})"]
        for snr, hard, soft in zip(published.SUBTRACTION_SNRS, *columns, strict=True)
    )
    return _table(["SNR", "`hard_ss`, dB", "`soft_ss`, dB", "Soft less hard (published)"], rows)


def _subtraction(measured: Measured) -> str:
    rows = (
        [
            snr_label(snr),
            *(f"{eer:.1f}" for eer in (none, hard, soft)),
            f"{hard - none:+.1f} ({their_hard})",
            f"{soft - none:+.1f} ({their_soft})",
        ]
        for snr, none, hard, soft, their_hard, their_soft in zip(
            published.SUBTRACTION_SNRS,
            *map(measured.subtraction_eers, published.SUBTRACTION_COLUMNS),
            published.HARD_CHANGES,
            published.SOFT_CHANGES,
            strict=True,
        )
    )
    names = [f"`{enhancer}`" for enhancer in published.SUBTRACTION_COLUMNS]
    return _table(["SNR", *names, "Hard's change (published)", "Soft's change (published)"], rows)
