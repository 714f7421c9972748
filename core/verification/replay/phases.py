"""Finds an unedited copy by its phases, even under loud noise or a harsh codec.

One speaker's takes of a phrase have much the same spectrogram, but never the same phases. So a copy
is a recording in which the phases of a take's peaks recur under one common delay. Any change of
timing or pitch scrambles them.
"""

import numpy as np
from scipy import fft

from core.units import TINY, Array
from core.verification.replay.peaks import HIGH, LOW, PEAKS, PHASES

THRESHOLD = 0.6

_UNDO_PHASE = np.exp(-2j * np.pi * np.arange(PHASES) / PHASES).astype(np.complex64)
_NEIGHBOURS = np.arange(-1, 2)  # magnitudes change slowly, so a lag may be a frame out
_STRETCHES = 8


def similarity(spectra: Array, peaks: Array, lags: Array) -> float:
    """To the nearest of a few takes: 1 for a copy, about 0.15 for a new take of the same words.

    `peaks` has the shape (takes, PEAKS), and `lags` says where each take seems to lie.
    """
    nearby = np.add.outer(lags, _NEIGHBOURS).ravel()
    peaks = np.repeat(peaks, len(_NEIGHBOURS), axis=0)
    agreement, frames = _best_agreement(spectra[:, LOW:HIGH], peaks, nearby)
    if len(agreement) < PEAKS // 2:
        return 0.0

    # Two takes over one background agree wherever the background is the louder. They differ at the
    # strongest peaks, and throughout some syllable, so each of those has a third of the say.
    strongest = agreement[: PEAKS // 5].mean()
    stretches = np.array_split(agreement[np.argsort(frames)], _STRETCHES)
    worst = min(stretch.mean() for stretch in stretches)
    return float(agreement.sum() / PEAKS + strongest + worst) / 3


def _best_agreement(spectra: Array, peaks: Array, lags: Array) -> tuple[Array, Array]:
    """For the best candidate's peaks within the recording: cosines of phase errors, and frames.

    A delay of part of a frame turns each bin in proportion to its frequency, so a transform over
    the bins tries all delays at once. A turn common to all bins, as from a filter, is forgiven.
    """
    frames = peaks["frame"] + lags[:, None]
    inside = (frames >= 0) & (frames < len(spectra))
    found = spectra[frames * inside, peaks["bin"]] * inside
    errors = found / (np.abs(found) + TINY) * _UNDO_PHASE[peaks["phase"]]

    by_bin = np.zeros((len(peaks), PHASES), np.complex64)
    np.add.at(by_bin, (np.arange(len(peaks))[:, None], peaks["bin"]), errors)
    by_delay = fft.fft(by_bin)
    best, delay = np.unravel_index(np.abs(by_delay).argmax(), by_delay.shape)

    undelayed = errors[best] * _UNDO_PHASE[peaks["bin"][best] * delay % PHASES]
    agreement = np.cos(np.angle(undelayed) - np.angle(by_delay[best, delay]))
    return agreement[inside[best]], frames[best, inside[best]]
