"""The quality of a voiceprint's takes, and how a probe compares with it."""

from collections.abc import Sequence

import numpy as np

from core.calibration.evidence import QualityMeasures
from core.features.bandwidth import Band
from core.features.recording import Recording
from core.numerics.spectra import mel_filters
from core.units import Array, Arrays, Decibels, decibels, unit_length

# For each band, the outline's filters: inside the edges, where no channel has begun to fall.
_OUTLINE_FILTERS = {
    Band.WIDE: mel_filters(16, 100.0, 6500.0),
    Band.MEDIUM: mel_filters(14, 100.0, 4800.0),
    Band.TELEPHONE: mel_filters(10, 300.0, 3400.0),
}


def summarise(takes: Sequence[Recording]) -> Arrays:
    """A row for each take."""
    qualities = [take.quality for take in takes]
    return {
        "band": np.array([quality.band for quality in qualities]),
        "mel_snr": np.array([quality.mel_snr_db for quality in qualities]),
        "decay": np.array([quality.decay_db for quality in qualities]),
        "seconds": np.array([quality.speech_seconds for quality in qualities]),
        "spectrum": np.stack([take.speech_spectrum for take in takes]),
        "noise": np.stack([take.noise for take in takes]),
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

    def distance(enrolled: Array, heard: Array) -> Decibels:
        return float(
            np.subtract(*decibels(np.stack([enrolled, heard]) @ _OUTLINE_FILTERS[band])).std()
        )

    spectrum = mean("spectrum")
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
        spectral_distance_db=distance(spectrum, probe.speech_spectrum),
        noise_distance_db=distance(mean("noise"), probe.noise),
        resonance_similarity=float(_ripple(spectrum) @ _ripple(probe.speech_spectrum)),
    )


def _ripple(spectrum: Array) -> Array:
    """From 1.2 to 3.4 kHz, where a voice's harmonics have averaged out."""
    levels = decibels(spectrum[36:112])
    return unit_length(levels[2:-2] - np.convolve(levels, np.full(5, 0.2), "valid"))
