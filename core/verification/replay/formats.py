"""Fingerprints as bytes. They cannot be derived again, so every version stays readable.

Version 1 is the peaks alone. Later ones begin with a header: two bytes that no peak begins with,
the version, and the number of blocks. In version 2, the peaks and then the blocks follow.
"""

import struct
from collections.abc import Sequence

import numpy as np

from core.units import Array
from core.verification.replay.blocks import BLOCK
from core.verification.replay.peaks import PEAK, PEAKS

VERSION = 2

_MARK = b"\xff\xff"
_HEADER = struct.Struct("2sBB")
_PEAK_BYTES = PEAKS * PEAK.itemsize


def pack(peaks: Array, blocks: Array) -> bytes:
    """The frames of both are stored as counted from the first peak."""
    peaks, blocks, first = peaks.copy(), blocks.copy(), int(peaks["frame"].min())
    peaks["frame"] -= first
    blocks["frame"] -= first
    return _HEADER.pack(_MARK, VERSION, len(blocks)) + peaks.tobytes() + blocks.tobytes()


def version_of(fingerprint: bytes) -> int:
    return fingerprint[len(_MARK)] if fingerprint.startswith(_MARK) else 1


def unpack(fingerprints: Sequence[bytes]) -> tuple[Array, list[Array]]:
    """The peaks, of shape (takes, PEAKS), and each take's blocks. Empty ones are left out."""
    peaks, blocks = [], []
    for fingerprint in filter(None, fingerprints):
        version = version_of(fingerprint)
        if version > VERSION:  # to pass over it would let its replays in
            raise ValueError(f"A fingerprint of version {version} needs a newer Sayso.")
        start = 0 if version == 1 else _HEADER.size
        peaks.append(fingerprint[start : start + _PEAK_BYTES])
        blocks.append(np.frombuffer(fingerprint[start + _PEAK_BYTES :], BLOCK))
    return np.frombuffer(b"".join(peaks), PEAK).reshape(-1, PEAKS), blocks
