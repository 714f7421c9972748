"""Finds known speech in a recording after a change of speed, tempo or pitch, cuts or splices.

Each block of a known take is looked for by itself, anywhere in the recording, so neither the order
nor the spacing of the blocks matters. There are three steps, each dearer and surer than the last:

1. The blocks' flutter shortlists a few takes, and suggests where their blocks lie.
2. The texture at those places gives each take's change of pitch, and rules out most takes.
3. All blocks of the remaining takes are looked for by their texture, at that pitch.

Textures are compared by z-scores, which between unrelated ones spread by about 1 around 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from core.units import TINY, Array, Mask, Spectrogram, unit_length
from core.verification.replay import blocks
from core.verification.replay.blocks import BINS, FRAMES, KEPT_BINS

THRESHOLD = 11.0

_SHORTLIST = 10
_GUIDES = 6  # the blocks that speak for a take in steps 1 and 2: about two digits
_MIN_GUIDE_Z = 5.0
_MAX_SEARCHED = 6
_MIN_EXPLAINED = 0.55

_PITCHES = np.exp(0.005 * np.arange(-24, 25))  # up to 12% either way
_SAME_PITCH = len(_PITCHES) // 2
_SHIFTED_BINS = np.outer(_PITCHES, KEPT_BINS).astype(np.float32)
_DIAGONALS = np.rint(_SHIFTED_BINS).astype(int) + BINS * np.arange(len(KEPT_BINS))


@dataclass(frozen=True)
class _Match:
    """Where the recording holds each block of one take."""

    take: Array
    starts: Array
    excess: Array  # the z-score there, less what the best place reaches by chance; 0 if not found
    moved: Array  # the part of that which a change of pitch or timing accounts for


def evidence(power: Spectrogram, texture: Array, speech: Mask, takes: Sequence[Array]) -> float:
    """That the recording holds speech from the takes, which are arrays of blocks.

    It is near 0 for a new take, and about 8 for each block that is copied.
    """
    starts = np.flatnonzero(speech[: 1 - FRAMES])
    takes = [take for take in takes if len(take)]
    if not len(starts) or not takes:
        return 0.0
    flutter = blocks.flutter(power)
    shortlist, guides, places = _shortlist(blocks.flutter_around(flutter, starts), takes)
    z, pitches = _best_pitches(texture[blocks.frames_from(starts[places])], guides)
    matches = [
        _match(texture, takes[shortlist[n]], pitches[n])
        for n in np.argsort(-z)[:_MAX_SEARCHED]
        if z[n] > _MIN_GUIDE_Z
    ]
    if not matches:
        return 0.0
    # Two takes over the very same background match too, wherever it is the louder. But it keeps
    # its pitch and timing, and leaves the foreground unexplained.
    if _explained(power, flutter, matches) >= _MIN_EXPLAINED:
        return float(sum(match.excess.sum() for match in matches))
    return float(max(match.moved.sum() for match in matches))


def _shortlist(probe: Array, takes: Sequence[Array]) -> tuple[Array, Array, Array]:
    """The likeliest takes, their best blocks' textures, and the rows of `probe` that those fit."""
    known = np.frombuffer(b"".join(takes), blocks.BLOCK)
    similarity = unit_length(probe) @ blocks.signs(known["flutter"]).T
    counts = np.array([len(take) for take in takes])[:, None]
    columns = np.arange(max(int(counts.max()), _GUIDES))
    owned = np.cumsum(counts, axis=0) - counts + columns % counts
    fits = np.where(columns < counts, similarity.max(axis=0)[owned], 0)

    shortlist = np.argsort(-np.sort(fits)[:, -_GUIDES:].sum(axis=1))[:_SHORTLIST]
    guides = owned[shortlist[:, None], np.argsort(fits[shortlist])[:, -_GUIDES:]]
    return shortlist, blocks.signs(known["texture"][guides]), similarity[:, guides].argmax(axis=0)


def _best_pitches(probe: Array, guides: Array) -> tuple[Array, Array]:
    """Each take's best z-score over _PITCHES, and its index. Shapes: (takes, ..., bins)."""
    probe, guides = (each.reshape(len(each), -1, each.shape[-1]) for each in (probe, guides))
    bin_by_bin = (guides.mT @ probe).reshape(len(probe), -1)
    sums = bin_by_bin.take(_DIAGONALS, axis=1).sum(axis=2)
    norms = np.sqrt(np.square(probe).sum(axis=(1, 2)) * len(KEPT_BINS) / BINS)
    return sums.max(axis=1) / (norms + TINY), sums.argmax(axis=1)


def _match(texture: Array, take: Array, pitch: int) -> _Match:
    known = blocks.signs(take["texture"])
    z = _z_scores(texture, known, pitch)
    chance = np.sqrt(2 * np.log(z.shape[1])) + 0.6  # the greatest of so many normals, and a margin
    excess = np.maximum(z.max(axis=1) - chance, 0)

    # What is found with no edit: at the same pitch, and within a frame of one common lag.
    unshifted = z if pitch == _SAME_PITCH else _z_scores(texture, known, _SAME_PITCH)
    unedited = maximum_filter1d(np.maximum(unshifted - chance, 0), 5)
    lags = np.arange(z.shape[1]) - 2 * take["frame"].astype(int)[:, None]
    lag = np.bincount(lags.ravel() - lags.min(), unedited.ravel()).argmax() + lags.min()
    moved = np.maximum(excess - (unedited * (lags == lag)).sum(axis=1), 0)
    return _Match(take, z.argmax(axis=1) // 2, excess, moved)


def _z_scores(texture: Array, known: Array, pitch: int) -> Array:
    """Of each block at every half frame, since an edit shifts the framing."""
    below, between = np.divmod(_SHIFTED_BINS[pitch], 1)
    bins = below.astype(int)
    probe = np.repeat((1 - between) * texture[:, bins] + between * texture[:, bins + 1], 2, axis=0)
    probe = unit_length(probe[:-1] + probe[1:])
    by_frame = known.swapaxes(0, 1) @ probe.T
    count = len(probe) - 2 * (FRAMES - 1)
    total: Array = np.sum([by_frame[n, :, 2 * n :][:, :count] for n in range(FRAMES)], axis=0)
    return total / np.sqrt(FRAMES)


def _explained(power: Spectrogram, flutter: Array, matches: Sequence[_Match]) -> float:
    """How well the blocks found give the recording's flutter where it stands out, up to 1."""
    expected = np.zeros_like(flutter)
    for match in reversed(matches):  # the likeliest take has the last word
        found = match.excess > 0
        expected[blocks.frames_from(match.starts[found])] = blocks.own_flutter(match.take[found])
    levels = blocks.band_power(power)
    weighted = flutter * np.sqrt(np.maximum(levels - np.quantile(levels, 0.4, axis=0), 0))
    return float((weighted * expected).sum() / (np.abs(weighted).sum() + TINY))
