"""Finds a copy that was played aloud in a room.

Echoes scramble the phases, and bury most of the texture. But each sound arrives ahead of its own
echoes, so a trace of the texture is left where the level rises. No block shows it alone. Summed
over a whole take, in its own timing, it stands out from chance.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from core.units import TINY, Array, Spectrogram
from core.verification.replay import blocks
from core.verification.replay.blocks import KEPT_BINS

THRESHOLD = 6.0

_CANDIDATES = 2
_NEIGHBOURS = np.arange(-2, 2)  # echoes make a take seem to lie later than it does
_MIN_FOREGROUND_Z = 4.0
_MIN_FOREGROUND_LEAD = 1.2


def evidence(power: Spectrogram, texture: Array, takes: Sequence[Array], lags: Array) -> float:
    """The z-score of the best of the first few `takes`, which seem to lie at those lags."""
    levels = np.abs(uniform_filter1d(power[:, KEPT_BINS], 9)) + 1e-9
    earlier = np.pad(levels, ((3, 0), (0, 0)))
    texture = texture[:, KEPT_BINS]
    onsets = texture * np.square(levels / (levels + (earlier[:-3] + earlier[1:-2]) / 2))

    best = 0.0
    for take, lag in zip(takes[:_CANDIDATES], lags, strict=False):
        z = _z_scores(onsets, take, lag)
        place = z.argmax()
        if z[place] >= THRESHOLD:
            # Two takes over the very same background match too, but best where it is bare.
            speech = np.square(levels / (levels + 8 * np.quantile(levels, 0.3, axis=0)))
            foreground = _z_scores(onsets * speech, take, lag)[place]
            background = _z_scores(texture * (1 - speech) ** 4, take, lag)[place]
            if foreground < max(_MIN_FOREGROUND_Z, _MIN_FOREGROUND_LEAD * background):
                continue
        best = max(best, float(z[place]))
    return best


def _z_scores(texture: Array, take: Array, lag: int) -> Array:
    """Of the whole take, at each neighbouring lag and then halfway between them."""
    frames = blocks.frames_from(take["frame"]).ravel() + (lag + _NEIGHBOURS[:, None])
    inside = (frames >= 0) & (frames < len(texture))
    found = (texture[frames * inside] * inside[..., None]).reshape(len(frames), -1)
    found = np.concatenate([found, found[:-1] + found[1:]])
    z: Array = (
        found @ blocks.signs(take["texture"]).ravel() / (np.sqrt(np.vecdot(found, found)) + TINY)
    )
    return z
