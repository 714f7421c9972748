"""Chooses the channel of a recording that holds the speech."""

import numpy as np

from core.errors import SaysoError
from core.units import TINY, Array, Samples

_BLOCK = 800  # 50 ms
_AUDIBLE = 0.03  # of the liveliest channel's amplitude: anything fainter is crosstalk
_SPEECH_SWING = 3.0  # loud blocks over quiet ones; steady noise stays near 1
_SAME_SPEECH = 0.6  # correlation of two channels' loudness over time


def spoken_channel(channels: Array, chosen: int | None) -> Samples:
    """One row of (channels, samples). Rows are never averaged: opposite phases would cancel."""
    count, length = channels.shape
    if chosen is not None and not 0 <= chosen < count:
        raise SaysoError(
            "no_such_channel",
            f"There is no channel {chosen}: the recording has {count}, counted from 0.",
        )
    if chosen is not None or count == 1 or length < 4 * _BLOCK:
        return np.asarray(channels[chosen or 0])
    loudness = channels[:, : length - length % _BLOCK].reshape(count, -1, _BLOCK).std(axis=2)
    quiet, loud = np.percentile(loudness, [10, 98], axis=1)
    liveliest = int(np.argmax(loud - quiet))
    speaking = (loud > _AUDIBLE * loud[liveliest]) & (loud > _SPEECH_SWING * quiet + TINY)
    for other in np.flatnonzero(speaking):
        if speaking[liveliest] and np.corrcoef(loudness[[liveliest, other]])[0, 1] < _SAME_SPEECH:
            raise SaysoError(
                "channel_required",
                f"Channels {min(liveliest, other)} and {max(liveliest, other)} hold different "
                "speech, as in a recorded call. Set `channel` to the speaker's, counted from 0.",
            )
    return np.asarray(channels[liveliest])
