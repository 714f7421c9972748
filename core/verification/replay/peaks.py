"""A take's strongest harmonics, which outlast noise, codecs and echoes, and so show where it lies.

`PEAK`, `PEAKS`, the band and the framing are part of the stored format.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from core.features.recording import Recording
from core.units import TINY, Array, Spectrogram

PEAK = np.dtype([("frame", "<u2"), ("bin", "u1"), ("phase", "u1")])
PEAKS = 160
PHASES = 256
LOW, HIGH = 11, 108  # the bins that a telephone line passes

_TILT = np.sqrt(np.arange(LOW, HIGH, dtype=np.float32))  # higher harmonics tell takes apart
_GUIDES = slice(0, 64, 2)  # 32 of the strongest peaks: their votes of 0 to 7 sum within a byte
_OVERHANG = 48  # frames of a known take's speech that may have been cut off either end
_ABSTAINERS = 4  # counted with the voters, so that a few lucky ones cannot win
_CANDIDATES = 8


def strongest_peaks(recording: Recording) -> Array:
    """The speech's strongest spectral peaks, strongest first; empty if it has too few."""
    below, power, above = (recording.power[:, LOW + step : HIGH + step] for step in (-1, 0, 1))
    is_peak = (power > below) & (power >= above) & recording.speech[:, None]
    frames, bins = np.divmod(np.flatnonzero(is_peak), HIGH - LOW)
    if len(frames) < PEAKS:
        return np.empty(0, PEAK)
    strongest = np.argsort(-power[frames, bins] * _TILT[bins])[:PEAKS]
    frames, bins = frames[strongest], bins[strongest]

    peaks = np.empty(PEAKS, PEAK)
    peaks["frame"], peaks["bin"] = frames, bins
    turns = np.angle(recording.spectra[frames, LOW + bins]) / (2 * np.pi)
    peaks["phase"] = np.round(turns * PHASES) % PHASES
    return peaks


def likeliest_places(power: Spectrogram, peaks: Array) -> tuple[Array, Array]:
    """The few takes whose peaks best fit the magnitudes, best first, and their lags in frames.

    `peaks` has the shape (takes, PEAKS), and counts frames from each take's first peak.
    """
    shifted = [power[:, LOW + step : HIGH + step] for step in (-2, -1, 0, 1, 2)]
    power = shifted.pop(2)
    surround = (sum(shifted) + power.mean(axis=0)) / 2
    salience = 7.99 * power / (power + surround + TINY)

    guides = peaks[:, _GUIDES]
    spans = guides["frame"].max(axis=1).astype(int)
    lag_count = max(len(power) - spans.min(), 0) + 2 * _OVERHANG
    padded = np.zeros((HIGH - LOW, lag_count + spans.max()), np.uint8)
    padded[:, _OVERHANG : _OVERHANG + len(power)] = salience.T
    at_every_lag = sliding_window_view(padded, lag_count, axis=1)
    votes = at_every_lag[guides["bin"].T, guides["frame"].T].sum(axis=0, dtype=np.uint8)

    # The mean vote of the guides inside the recording: by sums, whole takes outvote a trimmed one.
    inside = np.zeros(padded.shape[1], np.uint8)
    inside[_OVERHANG : _OVERHANG + len(power)] = 1
    voters = sliding_window_view(inside, lag_count)[guides["frame"].T].sum(axis=0, dtype=np.uint8)
    fit = votes / (voters + np.float32(_ABSTAINERS))

    takes = np.argsort(-fit.max(axis=1))[:_CANDIDATES]
    return takes, fit[takes].argmax(axis=1) - _OVERHANG
