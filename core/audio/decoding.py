"""Bytes to samples and back, within stated limits."""

import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import av
import numpy as np
import soundfile

from core.audio.channels import spoken_channel
from core.audio.headerless import Headerless
from core.errors import SaysoError
from core.units import SAMPLE_RATE, TINY, Array, Samples, Seconds

MAX_BYTES = 32 * 1024 * 1024
MAX_SECONDS = 60
MAX_CHANNELS = 8
MIN_RATE, MAX_RATE = 8_000, 192_000
_SUFFIXES = ".wav .flac .ogg .opus .mp3 .m4a .mp4 .aac .webm .aif .aiff .sph .caf .amr .3gp"
AUDIO_SUFFIXES = frozenset(_SUFFIXES.split())

_OPEN_OPTIONS = {
    # Playlist formats and protocols would let an upload name another file or a URL.
    "format_whitelist": "wav,w64,flac,ogg,mp3,aac,mov,matroska,aiff,nistsphere,caf,amr",
    "protocol_whitelist": "none",
    "max_probe_packets": "1",
    "max_size": "8192",  # WAV bytes a packet: smaller cost trips through Python, larger probing
}


def decode(
    data: bytes,
    *,
    channel: int | None = None,
    headerless: Headerless | None = None,
    max_seconds: Seconds = MAX_SECONDS,
) -> Samples:
    """Decodes any common format to 16 kHz mono. `channel` counts from 0."""
    if len(data) > MAX_BYTES:
        raise SaysoError(
            "audio_too_large",
            f"The file has {len(data)} bytes and the limit is {MAX_BYTES}. Send a shorter one.",
        )
    try:
        blocks = list(_blocks(data, headerless, max_seconds))
    except (av.FFmpegError, ValueError, OSError) as error:
        raise _unreadable("it is damaged, empty or not audio") from error
    if not blocks:
        raise _unreadable("it holds no samples")
    channels = np.concatenate(blocks).T
    peak = np.abs(channels).max()
    if not np.isfinite(peak):
        raise _unreadable("some of its samples are not numbers (NaN or infinity)")
    return np.ascontiguousarray(spoken_channel(channels / max(peak, 1), channel))


def _unreadable(cause: str) -> SaysoError:
    return SaysoError(
        "unreadable_audio",
        f"The file cannot be read: {cause}. Send WAV, FLAC, Ogg, WebM, MP3, M4A, AIFF or SPHERE.",
    )


def _blocks(data: bytes, headerless: Headerless | None, max_seconds: Seconds) -> Iterator[Array]:
    """Blocks of shape (samples, channels), checked as they come, since headers may lie."""
    name, options = None, _OPEN_OPTIONS
    if headerless:
        name = headerless.encoding
        options = options | headerless.demuxer_options | {"format_whitelist": name}
    with av.open(io.BytesIO(data), "r", format=name, options=options) as file:
        if not file.streams.audio:
            raise _unreadable("it has no audio track")
        resampler = av.AudioResampler(format="flt", rate=SAMPLE_RATE)
        seconds = 0.0
        for frame in chain(file.decode(audio=0), [None]):
            if frame is not None:
                _check_format(frame)
                seconds += frame.samples / frame.sample_rate
            if seconds > max_seconds + 0.1:  # encoders pad the last frame
                raise SaysoError(
                    "audio_too_long",
                    f"The recording is longer than {max_seconds:g} s. Send only the passphrase.",
                )
            for block in resampler.resample(frame):
                yield block.to_ndarray().reshape(block.samples, -1)


def _check_format(frame: av.AudioFrame) -> None:
    if (count := frame.layout.nb_channels) > MAX_CHANNELS:
        raise SaysoError(
            "too_many_channels",
            f"The recording has {count} channels and the limit is {MAX_CHANNELS}. Send it as mono.",
        )
    if not MIN_RATE <= frame.sample_rate <= MAX_RATE:
        raise SaysoError(
            "unsupported_sample_rate",
            f"The sample rate is {frame.sample_rate} Hz. Record at {MIN_RATE} to {MAX_RATE} Hz.",
        )


def read_audio(path: Path) -> Samples:
    """Reads a corpus file, which may be far longer than an upload."""
    try:
        return decode(path.read_bytes(), max_seconds=3600)
    except SaysoError as error:
        raise SaysoError(error.code, f"{path.name}: {error.detail}") from error


def read_folder(folder: Path) -> dict[str, Samples]:
    paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in AUDIO_SUFFIXES)
    return {path.stem: read_audio(path) for path in paths}


def _encode(samples: Samples, file_format: str) -> bytes:
    file = io.BytesIO()
    # Raised to near full scale, so that a quiet recording loses nothing to 16 bits.
    scaled = samples * (0.9 / (np.abs(samples).max(initial=0) + TINY))
    soundfile.write(file, scaled, SAMPLE_RATE, subtype="PCM_16", format=file_format)
    return file.getvalue()


def encode_flac(samples: Samples) -> bytes:
    return _encode(samples, "FLAC")


def encode_wav(samples: Samples) -> bytes:
    return _encode(samples, "WAV")
