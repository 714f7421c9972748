"""Chooses the channel of a recording that holds the speech."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from core.audio.tones import find_tones
from core.errors import SaysoError
from core.numerics.spectra import FREQUENCIES, HOP, WINDOW, power_of, stft
from core.units import SAMPLE_RATE, TINY, Array, Samples

_BLOCK = 800  # 50 ms
_AUDIBLE = 0.03  # of the liveliest channel's amplitude: anything fainter is crosstalk
_SPEECH_SWING = 3.0  # loud blocks over quiet ones; steady noise stays near 1
_SAME_SPEECH = 0.6  # correlation of two channels' loudness over time

_VOICE_BAND = np.interp(FREQUENCIES, [100, 500, 1500, 2500], [0, 1, 1, 0]).astype(np.float32)
_PERIODS = slice(SAMPLE_RATE // 400, SAMPLE_RATE // 65)  # of a voice's pitch, in samples
_TAPER = fft.irfft(power_of(fft.rfft(WINDOW)))[_PERIODS] / (WINDOW @ WINDOW)  # of the window alone
_PERIODIC = 0.4  # autocorrelation there
_MIN_VOICED_FRAMES = 8  # a short syllable


def spoken_channel(channels: Sequence[Samples], chosen: int | None) -> Samples:
    """One of the channels, which may differ in length. A mix would cancel opposite phases."""
    count, length = len(channels), max(map(len, channels))
    if chosen is not None and not 0 <= chosen < count:
        raise SaysoError(
            "no_such_channel",
            f"There is no channel {chosen}: the recording has {count}, counted from 0.",
        )
    if chosen is None and count > 1 and length >= 4 * _BLOCK:
        chosen = _speaker(channels, length)
    return np.ascontiguousarray(channels[chosen or 0])


def _speaker(channels: Sequence[Samples], length: int) -> int:
    liveliest, rivals = _contest([_loudness(channel, length) for channel in channels], audible=0)
    if not rivals:
        return liveliest
    # Only now is it worth a closer look: a beep or a rustle may be the liveliest sound.
    voices = [_if_voiced(channel) for channel in channels]
    if not any(voice.any() for voice in voices):
        return liveliest
    liveliest, rivals = _contest([_loudness(voice, length) for voice in voices], _AUDIBLE)
    if rivals:
        first, second = sorted([liveliest, rivals[0]])
        raise SaysoError(
            "channel_required",
            f"Channels {first} and {second} hold different speech, as in a recorded call. "
            "Set `channel` to the speaker's, counted from 0.",
        )
    return liveliest


def _loudness(channel: Samples, length: int) -> Array:
    blocks = channel[: len(channel) - len(channel) % _BLOCK].reshape(-1, _BLOCK)
    return np.pad(blocks.std(axis=1), (0, length // _BLOCK - len(blocks)))


def _contest(loudness: Sequence[Array], audible: float) -> tuple[int, list[int]]:
    """The channel whose loudness swings most, and those that swing out of step with it."""
    quiet, loud = np.percentile(loudness, [10, 98], axis=1)
    liveliest = int(np.argmax(loud - quiet))
    swinging = (loud > audible * loud[liveliest]) & (loud > _SPEECH_SWING * quiet + TINY)
    return liveliest, [
        other
        for other in np.flatnonzero(swinging).tolist()
        if np.corrcoef(loudness[liveliest], loudness[other])[0, 1] < _SAME_SPEECH
    ]


def _if_voiced(channel: Samples) -> Samples:
    """The channel with its tones silenced, or silence if what is left has no pitch."""
    rest: Samples = channel * ~np.repeat(find_tones(channel), HOP)[: len(channel)]
    magnitudes = np.abs(stft(rest)) * _VOICE_BAND  # not squared, so that no one resonance rules
    correlation = fft.irfft(magnitudes)
    levels = correlation[:, 0] + TINY
    voiced = (correlation[:, _PERIODS] / _TAPER).max(axis=1) > _PERIODIC * levels
    voiced &= levels > _AUDIBLE * levels.max()
    enough = np.count_nonzero(voiced[:-1] & voiced[1:]) >= _MIN_VOICED_FRAMES
    return rest if enough else np.zeros_like(rest)
