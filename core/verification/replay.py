"""Recognising a recording that has been heard before.

One speaker's takes of a phrase have much the same spectrogram, but never the same phases. So a
fingerprint keeps the place and phase of a take's strongest harmonics, which outlast noise and
codecs, and a replay is a recording in which those phases recur under one common delay.

Fingerprints are stored and cannot be derived again, so `_PEAK`, `PEAKS`, the band and the framing
are part of the stored format. `python -m benchmarks.replay` measures the error rates.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from core.features.recording import Recording
from core.units import TINY, Array

PEAKS = 160
THRESHOLD = 0.6

_PEAK = np.dtype([("frame", "<u2"), ("bin", "u1"), ("phase", "u1")])
_LOW, _HIGH = 11, 108  # the bins that a telephone line passes
_PHASES = 256
_UNDO_PHASE = np.exp(-2j * np.pi * np.arange(_PHASES) / _PHASES).astype(np.complex64)
_TILT = np.sqrt(np.arange(_LOW, _HIGH, dtype=np.float32))  # higher harmonics tell takes apart

_GUIDES = slice(0, 64, 2)  # 32 of the strongest peaks: their votes of 0 to 7 sum within a byte
_OVERHANG = 48  # frames of a known take's speech that may have been cut off either end
_ABSTAINERS = 4  # counted with the voters, so that a few lucky ones cannot win
_CANDIDATES = 8
_STRETCHES = 8


def fingerprint(recording: Recording) -> bytes:
    """The speech's strongest spectral peaks, strongest first; empty if it has too few."""
    below, power, above = (recording.power[:, _LOW + step : _HIGH + step] for step in (-1, 0, 1))
    is_peak = (power > below) & (power >= above) & recording.speech[:, None]
    frames, bins = np.divmod(np.flatnonzero(is_peak), _HIGH - _LOW)
    if len(frames) < PEAKS:
        return b""
    strongest = np.argsort(-power[frames, bins] * _TILT[bins])[:PEAKS]
    frames, bins = frames[strongest], bins[strongest]

    peaks = np.empty(PEAKS, _PEAK)
    peaks["frame"], peaks["bin"] = frames - frames.min(), bins
    turns = np.angle(recording.spectra[frames, _LOW + bins]) / (2 * np.pi)
    peaks["phase"] = np.round(turns * _PHASES) % _PHASES
    return peaks.tobytes()


def is_replay(recording: Recording, known: Sequence[bytes]) -> bool:
    """Whether the recording holds any of the takes that gave the `known` fingerprints."""
    return similarity(recording, known) >= THRESHOLD


def similarity(recording: Recording, known: Sequence[bytes]) -> float:
    """To the nearest known take: 1 for a copy, about 0.15 for a new take of the same words."""
    peaks = np.frombuffer(b"".join(known), _PEAK).reshape(-1, PEAKS)
    if not len(peaks):
        return 0.0
    takes, lags = _likeliest_places(recording, peaks)
    agreement, frames = _best_agreement(recording.spectra[:, _LOW:_HIGH], peaks[takes], lags)
    if len(agreement) < PEAKS // 2:
        return 0.0

    # Two takes over one background agree wherever the background is the louder. They differ at the
    # strongest peaks, and throughout some syllable, so each of those has a third of the say.
    strongest = agreement[: PEAKS // 5].mean()
    stretches = np.array_split(agreement[np.argsort(frames)], _STRETCHES)
    worst = min(stretch.mean() for stretch in stretches)
    return float(agreement.sum() / PEAKS + strongest + worst) / 3


def _likeliest_places(recording: Recording, peaks: Array) -> tuple[Array, Array]:
    """The few takes, and their lags in frames, whose peaks best fit the recording's magnitudes."""
    shifted = [recording.power[:, _LOW + step : _HIGH + step] for step in (-2, -1, 0, 1, 2)]
    power = shifted.pop(2)
    surround = (sum(shifted) + power.mean(axis=0)) / 2
    salience = 7.99 * power / (power + surround + TINY)

    guides = peaks[:, _GUIDES]
    spans = guides["frame"].max(axis=1).astype(int)
    lag_count = max(len(power) - spans.min(), 0) + 2 * _OVERHANG
    padded = np.zeros((_HIGH - _LOW, lag_count + spans.max()), np.uint8)
    padded[:, _OVERHANG : _OVERHANG + len(power)] = salience.T
    at_every_lag = sliding_window_view(padded, lag_count, axis=1)
    votes = at_every_lag[guides["bin"].T, guides["frame"].T].sum(axis=0, dtype=np.uint8)

    # The mean vote of the guides inside the recording: by sums, whole takes outvote a trimmed one.
    inside = np.zeros(padded.shape[1], np.uint8)
    inside[_OVERHANG : _OVERHANG + len(power)] = 1
    voters = sliding_window_view(inside, lag_count)[guides["frame"].T].sum(axis=0, dtype=np.uint8)
    fit = votes / (voters + np.float32(_ABSTAINERS))

    takes = np.argsort(fit.max(axis=1))[-_CANDIDATES:]
    lags = fit[takes].argmax(axis=1) - _OVERHANG
    neighbours = np.arange(-1, 2)  # magnitudes change slowly, and may be a frame out
    return np.repeat(takes, len(neighbours)), np.add.outer(lags, neighbours).ravel()


def _best_agreement(spectra: Array, peaks: Array, lags: Array) -> tuple[Array, Array]:
    """For the best candidate's peaks within the recording: cosines of phase errors, and frames.

    A delay of part of a frame turns each bin in proportion to its frequency, so a transform over
    the bins tries all delays at once. A turn common to all bins, as from a filter, is forgiven.
    """
    frames = peaks["frame"] + lags[:, None]
    inside = (frames >= 0) & (frames < len(spectra))
    found = spectra[frames * inside, peaks["bin"]] * inside
    errors = found / (np.abs(found) + TINY) * _UNDO_PHASE[peaks["phase"]]

    by_bin = np.zeros((len(peaks), _PHASES), np.complex64)
    np.add.at(by_bin, (np.arange(len(peaks))[:, None], peaks["bin"]), errors)
    by_delay = fft.fft(by_bin)
    best, delay = np.unravel_index(np.abs(by_delay).argmax(), by_delay.shape)

    undelayed = errors[best] * _UNDO_PHASE[peaks["bin"][best] * delay % _PHASES]
    agreement = np.cos(np.angle(undelayed) - np.angle(by_delay[best, delay]))
    return agreement[inside[best]], frames[best, inside[best]]
