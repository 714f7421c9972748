"""Takes out of the samples what would mislead their analysis."""

import numpy as np

from core.numerics.spectra import FRAME, HOP
from core.units import TINY, Samples

_KNOCK_FRAMES, _KNOCK_RATIO = 16, 3.0  # briefer than a syllable, and louder than speech gets


def tidied(samples: Samples) -> Samples:
    """Without a DC offset, digital silence or loud knocks.

    Silence, from a recorder's start or a dropout, would pass for the noise. A knock would set the
    level, and push the speech below every floor.
    """
    sounding = samples != 0
    if np.count_nonzero(sounding) < FRAME:
        return np.zeros(FRAME, np.float32)
    inner = samples[sounding.argmax() : len(samples) - sounding[::-1].argmax()]
    starts = np.arange(0, len(inner), HOP)
    inner = inner[np.repeat(np.logical_or.reduceat(inner != 0, starts), HOP)[: len(inner)]]
    centred = inner - inner.mean()
    centred /= np.abs(centred).max() + np.finfo(np.float32).tiny
    loudness = np.sqrt(np.add.reduceat(centred * centred, np.arange(0, len(centred), HOP))) + TINY
    ceiling = _KNOCK_RATIO * np.sort(loudness)[-_KNOCK_FRAMES:][0]
    gains = np.repeat(np.minimum(1, ceiling / loudness), HOP)[: len(centred)]
    return np.asarray(centred * gains, dtype=np.float32)
