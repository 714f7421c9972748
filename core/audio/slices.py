"""Finds the audio that lies beyond what a file's header covers, which FFmpeg would drop."""

import re
from collections.abc import Iterator

_STREAMING_FORMATS = {"mp3", "aac", "mpegts", "amr"}  # FFmpeg reads on through their joins
_CHUNK = re.compile(rb"\0?[\w ]{4}(.{4})", re.DOTALL)  # padding, a name and a size
_TAG_OR_PADDING = re.compile(rb"\0?(?:ID3|TAG|APETAGEX)|\0*+\Z")
_MAX_CHUNKS = 100


def slice_starts(data: bytes, demuxer: str, streams: int) -> Iterator[int]:
    """Where a file's first bytes recur, as when a recording is sent as whole files and joined."""
    if demuxer in _STREAMING_FORMATS or (demuxer == "ogg" and streams > 1):
        return  # each of an Ogg file's streams begins alike
    if demuxer in ("wav", "aiff"):  # the second four bytes are a length
        header = re.escape(data[:4]) + b".{4}" + re.escape(data[8:12])
    else:
        header = re.escape(data[:8])
    yield from (found.start() for found in re.compile(header, re.DOTALL).finditer(data, 1))


def only_tags_follow(wav: bytes, end: int) -> bool:
    """Whether a WAV file's samples stop at `end`, as its header says."""
    for _ in range(_MAX_CHUNKS):
        if _TAG_OR_PADDING.match(wav, end):
            return True
        if not (chunk := _CHUNK.match(wav, end)):
            break
        end = chunk.end() + int.from_bytes(chunk[1], "little")
        if end > len(wav):
            break
    return False
