"""The quality of a voiceprint's takes, and how a probe compares with it."""

from collections.abc import Sequence

import numpy as np

from core.calibration.evidence import QualityMeasures
from core.features.bandwidth import Band
from core.features.recording import Recording
from core.units import Array, Arrays, decibels, unit_length


def summarise(takes: Sequence[Recording]) -> Arrays:
    """A row for each take."""
    qualities = [take.quality for take in takes]
    return {
        "band": np.array([quality.band for quality in qualities]),
        "mel_snr": np.array([quality.mel_snr_db for quality in qualities]),
        "decay": np.array([quality.decay_db for quality in qualities]),
        "seconds": np.array([quality.speech_seconds for quality in qualities]),
        "spectrum": np.stack([take.speech_spectrum for take in takes]),
    }


def enrolled_band(summary: Arrays) -> Band:
    """The widest that half of the takes reach: one call must not narrow a whole voiceprint."""
    return Band(sorted(summary["band"].tolist())[len(summary["band"]) // 2])


def within_own_band(takes: Sequence[Recording], added: int) -> list[Recording]:
    """The last `added` takes, no wider than the rest, or they alone would be scored."""
    own = takes[: len(takes) - added]
    band = enrolled_band(summarise(own))
    return [
        *own,
        *(each.in_band(band) if each.quality.band > band else each for each in takes[len(own) :]),
    ]


def quality_measures(summary: Arrays, probe: Recording) -> QualityMeasures:
    quality, enrolled = probe.quality, enrolled_band(summary)
    band = min(quality.band, enrolled)
    used = summary["band"] >= band
    takes = int(np.count_nonzero(used))

    def mean(name: str) -> Array:
        return np.asarray(used @ summary[name] / takes)

    return QualityMeasures(
        band=band,
        mel_snr_db=quality.mel_snr_db,
        speech_seconds=quality.speech_seconds,
        clipped_share=quality.clipped_share,
        ends_in_speech=quality.ends_in_speech,
        takes=takes,
        enrolled_mel_snr_db=float(mean("mel_snr")),
        enrolled_seconds=float(mean("seconds")),
        enrolled_narrowband=enrolled is Band.TELEPHONE,
        decay_lost_db=float(mean("decay")) - quality.decay_db,
        resonance_similarity=float(_ripple(mean("spectrum")) @ _ripple(probe.speech_spectrum)),
    )


def _ripple(spectrum: Array) -> Array:
    """From 1.2 to 3.4 kHz, where a voice's harmonics have averaged out."""
    levels = decibels(spectrum[36:112])
    return unit_length(levels[2:-2] - np.convolve(levels, np.full(5, 0.2), "valid"))
