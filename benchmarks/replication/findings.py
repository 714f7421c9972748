"""The papers' claims, each as a test of the measurements."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean

from benchmarks.replication import published
from benchmarks.replication.measured import Measured, percent_gain
from benchmarks.replication.published import ENHANCERS, LOW_SNRS, NOISES
from benchmarks.replication.signals import Signals
from core.verification.methods import Enhancer

SPEECH_LIKE = {"babble", "canteen"}


@dataclass(frozen=True)
class Finding:
    claim: str
    held: bool
    evidence: str

    @property
    def verdict(self) -> str:
        if re.search(r"\bnan\b", self.evidence):  # a gain over a baseline that made no errors
            return "too few trials"
        return "held" if self.held else "**did not**"


def _named(values: Mapping[str, float] | Mapping[Enhancer, float], form: str = "+.0f") -> str:
    return ", ".join(f"{name} {value:{form}}" for name, value in values.items())


def _listed(values: Iterable[float], form: str = "+.1f") -> str:
    return ", ".join(f"{value:{form}}" for value in values)


def thomsen(measured: Measured, signals: Signals) -> list[Finding]:
    gains = {snr: {e: measured.mean_gain(e, snr) for e in ENHANCERS} for snr in published.SNRS}
    best = {snr: max(row, key=row.__getitem__) for snr, row in gains.items()}
    least = {e: min(gains[snr][e] for snr in LOW_SNRS) for e in ENHANCERS}
    beaten = [
        f"{noise} {snr} dB"
        for noise in NOISES
        for snr in (0, 5)
        if noise != "babble"
        and min(published.COLUMNS, key=lambda e: measured.eer(e, noise, snr)) != "nnsc_basic"
    ]
    in_noise = {e: fmean(measured.mean_eer(e, s) for s in published.SNRS[:-1]) for e in ENHANCERS}
    by_noise = {n: fmean(measured.gain("nnsc_basic", n, snr) for snr in LOW_SNRS) for n in NOISES}
    similarity, distortion = signals.similarity(), signals.distortion
    return [
        Finding(
            "Every enhancer helps at 0 to 10 dB",
            all(gain > 0 for gain in least.values()),
            f"Least gain, %: {_named(least)}",
        ),
        Finding(
            "NNSC gains the most at 0 to 10 dB",
            all(best[snr] == "nnsc_basic" for snr in LOW_SNRS),
            "Best gain, %: "
            + _named({f"{best[snr]} at {snr} dB": gains[snr][best[snr]] for snr in LOW_SNRS}),
        ),
        Finding(
            "NNSC gains 27% or more at 0 to 10 dB",
            least["nnsc_basic"] >= 26.5,
            f"At 0, 5 and 10 dB, %: {_listed(gains[snr]['nnsc_basic'] for snr in LOW_SNRS)}",
        ),
        Finding(
            "At 0 and 5 dB NNSC is best in every noise but babble",
            not beaten,
            f"Beaten in {', '.join(beaten)}" if beaten else "Best in all eight",
        ),
        Finding(
            "At 15 and 20 dB subtraction and Wiener beat MMSE and NNSC",
            all(
                min(row["ssub"], row["wiener"]) > max(row["mmse"], row["nnsc_basic"])
                for row in (gains[15], gains[20])
            ),
            f"Gain at 15 dB, %: {_named(gains[15])}; at 20 dB: {_named(gains[20])}",
        ),
        Finding(
            "Only Wiener does no harm to clean speech",
            [e for e in ENHANCERS if gains[None][e] >= 0] == ["wiener"],
            f"Gain, %: {_named(gains[None])}",
        ),
        Finding(
            "MMSE is the worst enhancer overall",
            max(in_noise, key=in_noise.__getitem__) == "mmse",
            f"Mean EER in noise, %: {_named(in_noise, '.1f')}",
        ),
        Finding(
            "The babble and canteen dictionaries are the most like the speakers'",
            set(sorted(similarity, key=similarity.__getitem__)[-2:]) == SPEECH_LIKE,
            f"Cosine of the mean atoms: {_named(similarity, '.2f')}",
        ),
        Finding(
            "NNSC gains least in those two noises",
            set(sorted(by_noise, key=by_noise.__getitem__)[:2]) == SPEECH_LIKE,
            f"Mean gain at 0 to 10 dB, %: {_named(by_noise)}",
        ),
        Finding(
            "In fan noise at 0 dB NNSC distorts speech less than subtraction and MMSE",
            distortion["nnsc_basic"] < min(distortion["ssub"], distortion["mmse"]),
            f"Log-spectral distance from clean, dB: {_named(distortion, '.1f')}",
        ),
    ]


def padilla(measured: Measured, signals: Signals) -> list[Finding]:
    none, hard, soft = map(measured.subtraction_eers, published.SUBTRACTION_COLUMNS)
    gaps = _differences(signals.feature_snrs["soft_ss"], signals.feature_snrs["hard_ss"])
    gain = percent_gain(fmean(soft), fmean(none))
    helps = [snr < published.HARD_HELPS_BELOW for snr in published.SUBTRACTION_SNRS]
    return [
        Finding(
            "Soft subtraction gives a higher feature SNR than hard, at every SNR",
            min(gaps) > 0,
            f"Soft less hard, dB: {_listed(gaps, '+.2f')}",
        ),
        Finding(
            "That gap is about 2 dB (taken as 1 to 3)",
            abs(fmean(gaps) - published.FEATURE_SNR_GAP) <= 1,
            f"Mean {fmean(gaps):+.2f} dB",
        ),
        Finding(
            "Soft subtraction lowers the EER at every SNR",
            max(_differences(soft, none)) < 0,
            f"Soft less none, points: {_listed(_differences(soft, none))}",
        ),
        Finding(
            "It does so by 21% or more overall",
            gain >= published.SOFT_RELATIVE_GAIN - 0.5,
            f"Gain in the mean EER: {gain:+.0f}%",
        ),
        Finding(
            "Soft beats hard at every SNR",
            max(_differences(soft, hard)) < 0,
            f"Soft less hard, points: {_listed(_differences(soft, hard))}",
        ),
        Finding(
            "Hard subtraction helps below 14 dB and harms above",
            [change < 0 for change in _differences(hard, none)] == helps,
            f"Hard less none, points: {_listed(_differences(hard, none))}",
        ),
    ]


def _differences(these: list[float], those: list[float]) -> list[float]:
    return [this - that for this, that in zip(these, those, strict=True)]
