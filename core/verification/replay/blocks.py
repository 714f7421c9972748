"""What a fingerprint keeps of each 128 ms of speech, so as to find it again after editing.

The *texture* is the spectrum's detail from bin to bin and from frame to frame, less the formants
and the regular comb of the harmonics, which all takes of a phrase share. What remains comes from
breath and jitter. It is never the same twice, yet editors carry it over.

The *flutter* is how four broad bands waver against each other, faster than syllables do. It tells
takes apart less surely, but a change of pitch leaves it alone.

Only the signs of both are kept, so no level and no spectral envelope. Everything here is part of
the stored format.
"""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from core.numerics.spectra import FREQUENCIES
from core.units import TINY, Array, Mask, Spectrogram

FRAMES = 8
BINS = 128  # up to 4 kHz
KEPT_BINS = np.arange(6, 102)  # 190 to 3,160 Hz
MAX_BLOCKS = 48  # ten digits fit

_BAND_EDGES = [200, 400, 750, 1400, 2400, 3600]  # of triangles that overlap by half
_BANDS = np.array(
    [np.interp(FREQUENCIES[:BINS], _BAND_EDGES, row) for row in np.eye(len(_BAND_EDGES))[1:-1]],
    np.float32,
)
_REACH = 4  # frames: a block's flutter reaches into its neighbours
_FLUTTER_FRAMES = np.arange(-_REACH, FRAMES + _REACH)

BLOCK = np.dtype(
    [
        ("frame", "<i2"),
        ("flutter", "u1", len(_FLUTTER_FRAMES) * len(_BANDS) // 8),
        ("texture", "u1", (FRAMES, len(KEPT_BINS) // 8)),
    ]
)


def blocks_of(power: Spectrogram, speech: Mask) -> Array:
    """Blocks that tile the speech; of a long recording, the loudest."""
    tiling: list[int] = []
    for frame in np.flatnonzero(speech[: 1 - FRAMES]).tolist():
        if not tiling or frame >= tiling[-1] + FRAMES:
            tiling.append(frame)
    starts = np.array(tiling, int)
    starts = starts[np.argsort(-power[frames_from(starts)].sum(axis=(1, 2)))[:MAX_BLOCKS]]

    blocks = np.empty(len(starts), BLOCK)
    blocks["frame"] = starts
    blocks["flutter"] = np.packbits(flutter_around(flutter(power), starts) > 0, axis=-1)
    blocks["texture"] = np.packbits(texture(power)[:, KEPT_BINS][frames_from(starts)] > 0, axis=-1)
    return blocks


def frames_from(starts: Array) -> Array:
    return starts[..., None] + np.arange(FRAMES)


def texture(power: Spectrogram) -> Array:
    """Shape (frames, BINS)."""
    levels = np.log(power[:, :BINS] + 1e-9)
    detail = np.clip(levels - uniform_filter1d(levels, 7), -1.5, 1.5)
    # The comb is a few tall peaks in the cepstrum. This cuts them down to below the rest.
    cepstra = fft.rfft(detail)
    energy = np.square(np.abs(cepstra))
    usual = energy.mean(axis=1, keepdims=True) + TINY
    detail = fft.irfft(cepstra * (np.sqrt(usual) / (energy + usual)))
    # What lasts is shared too: a held vowel, a hum, the colour of a microphone.
    fleeting: Array = detail - uniform_filter1d(detail, 5, axis=0)
    return fleeting


def band_power(power: Spectrogram) -> Array:
    by_band: Array = power[:, :BINS] @ _BANDS.T
    return by_band


def flutter(power: Spectrogram) -> Array:
    """Shape (frames, bands), from -1 to 1."""
    levels = band_power(power) ** 0.25
    trend = uniform_filter1d(levels, 5, axis=0)
    swing = np.tanh(8 * (levels - trend) / (trend + 0.1 * levels.max() + TINY))
    contrast: Array = np.tanh(2 * (swing - 0.7 * swing.mean(axis=1, keepdims=True)))
    return contrast


def flutter_around(flutter: Array, starts: Array) -> Array:
    """One row for each block that starts at those frames."""
    around: Array = flutter.take(starts[:, None] + _FLUTTER_FRAMES, axis=0, mode="clip")
    return around.reshape(len(starts), len(_FLUTTER_FRAMES) * len(_BANDS))


def own_flutter(blocks: Array) -> Array:
    """The stored signs within the blocks themselves. Shape (blocks, FRAMES, bands)."""
    around = signs(blocks["flutter"]).reshape(-1, len(_FLUTTER_FRAMES), len(_BANDS))
    return around[:, _REACH:-_REACH]


def signs(packed: Array) -> Array:
    """Stored bits as 1 and -1."""
    return (2 * np.unpackbits(packed, axis=-1).view(np.int8) - 1).astype(np.float32)
