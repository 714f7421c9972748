"""Gathers a track's frames as channels at 16 kHz, however its format changes on the way."""

import av
import numpy as np

from core.units import SAMPLE_RATE, Array, Seconds

_BATCH = 2**18  # samples resampled in one call: a call for each frame would cost more than decoding


class Track:
    def __init__(self) -> None:
        self.seconds: Seconds = 0.0
        self._blocks: list[Array] = []  # each (channels, samples)
        self._waiting = av.AudioFifo()
        self._resampler = av.AudioResampler()

    def restart(self) -> None:
        """Must be called before the first frame, and whenever the frames' format changes."""
        self._convert(last=True)
        self._waiting = av.AudioFifo()
        self._resampler = av.AudioResampler("flt", rate=SAMPLE_RATE, threads=1)

    def add(self, frame: av.AudioFrame) -> None:
        frame.pts = None  # or the FIFO would refuse a gap
        self._waiting.write(frame)
        self.seconds += frame.samples / frame.sample_rate
        if self._waiting.samples >= _BATCH:
            self._convert(last=False)

    def channels(self) -> Array:
        """Shape (channels, samples). A stretch in mono is heard on every channel."""
        self._convert(last=True)
        count = max(map(len, self._blocks), default=1)
        joined = np.zeros((count, sum(block.shape[1] for block in self._blocks)), np.float32)
        start = 0
        for block in self._blocks:
            rows = count if len(block) == 1 else len(block)
            joined[:rows, start : start + block.shape[1]] = block
            start += block.shape[1]
        return joined

    def _convert(self, *, last: bool) -> None:
        frames = []
        if batch := self._waiting.read():
            if batch.sample_rate == SAMPLE_RATE and batch.format.name in ("s16", "flt", "fltp"):
                self._blocks.append(_rows(batch))
                return
            frames += self._resampler.resample(batch)
        if last:
            frames += self._resampler.resample(None)
        self._blocks += map(_rows, frames)


def _rows(frame: av.AudioFrame) -> Array:
    values: Array = frame.to_ndarray()
    if frame.format.name == "s16":
        values = values * np.float32(2**-15)
    return values if frame.format.is_planar else values.reshape(frame.samples, -1).T
