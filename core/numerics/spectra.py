"""Short-time spectra and mel filter banks."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from core.units import SAMPLE_RATE, TINY, Array, Hertz, Samples, Spectrogram

# Thomsen et al.'s framing, 32 ms and half overlapped, which every stage shares.
FRAME = 512
HOP = FRAME // 2
BINS = HOP + 1
FRAME_RATE = SAMPLE_RATE / HOP
FREQUENCIES = np.linspace(0, SAMPLE_RATE / 2, BINS)
LOUD_FRAMES = 24  # about one syllable


def hann(length: int) -> Array:
    return np.hanning(length + 1)[:-1].astype(np.float32)


WINDOW = hann(FRAME)


def stft(samples: Samples, window: Array = WINDOW) -> Array:
    """Complex spectra of half-overlapped frames; frame `t` is centred on sample `t * hop`."""
    hop = len(window) // 2
    padded = np.zeros((-(-len(samples) // hop) + 2) * hop, np.float32)
    padded[hop : hop + len(samples)] = samples
    spectra: Array = fft.rfft(sliding_window_view(padded, 2 * hop)[::hop] * window)
    return spectra


def istft(spectra: Array, length: int, window: Array = WINDOW) -> Samples:
    """The inverse of `stft`, by weighted overlap-add."""
    hop = len(window) // 2
    frames = fft.irfft(spectra) * window
    summed: Array = (frames[:-1, hop:] + frames[1:, :hop]) / (window[hop:] ** 2 + window[:hop] ** 2)
    return summed.ravel()[:length]


def power_of(spectra: Array) -> Spectrogram:
    power: Array = np.square(np.abs(spectra))
    return power


@cache
def mel_filters(bands: int, low: Hertz, high: Hertz, warp: float = 1.0) -> Array:
    """Triangular filters of height one, shape (bins, bands).

    `warp` scales the frequency axis, as a shorter or longer vocal tract would, and bends near the
    top so that the whole band stays covered.
    """
    edges = 700 * np.expm1(np.linspace(np.log1p(low / 700), np.log1p(high / 700), bands + 2))
    top = FREQUENCIES[-1]
    heard = np.interp(FREQUENCIES, [0, 0.7 * top, top], [0, 0.7 * top * warp, top])[:, None]
    rising = (heard - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - heard) / (edges[2:] - edges[1:-1])
    filters: Array = np.maximum(0, np.minimum(rising, falling)).astype(np.float32)
    return filters


def loud_level(power: Spectrogram) -> Array:
    """The mean power of the loudest frames, shape (..., 1, 1): a level that pauses leave alone."""
    totals = np.sort(power.sum(axis=-1), axis=-1)[..., -LOUD_FRAMES:]
    level: Array = totals.mean(axis=-1)[..., None, None] + TINY
    return level


def widen(mask: Array, frames: int) -> Array:
    """Extends each run of true values by `frames` on both sides."""
    return np.convolve(mask, np.ones(2 * frames + 1))[frames : frames + len(mask)] > 0
