"""Bytes to samples and back, within stated limits."""

import io
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import av
import numpy as np
import soundfile

from core.audio.channels import spoken_channel
from core.audio.containers import Packet, packets, unreadable
from core.audio.headerless import Headerless
from core.audio.tracks import Track
from core.errors import SaysoError
from core.units import SAMPLE_RATE, TINY, Array, Samples, Seconds

MAX_BYTES = 32 * 1024 * 1024
MAX_SECONDS = 60
MAX_CHANNELS = 8
MIN_RATE, MAX_RATE = 8_000, 192_000
_SUFFIXES = (
    ".wav .w64 .flac .ogg .oga .opus .mp3 .m4a .mp4 .aac .webm .mka .aif .aiff .sph .caf .amr .awb "
    ".3gp .3ga .au .snd .wma .ts"
)
AUDIO_SUFFIXES = frozenset(_SUFFIXES.split())

_PADDING: Seconds = 0.1  # encoders pad the last frame
_MAX_PACKETS_A_SECOND = 1_500  # TrueHD has 1,200, and Opus at most 400
_MAX_FORMAT_CHANGES = 100  # each builds a resampler
_MAX_BAD_SHARE = 2 / 3  # of the packets, as for the `ffmpeg` command


def decode(
    data: bytes,
    *,
    channel: int | None = None,
    headerless: Headerless | None = None,
    max_seconds: Seconds = MAX_SECONDS,
) -> Samples:
    """Decodes any common format to 16 kHz mono. `channel` counts from 0, across all tracks."""
    if len(data) > MAX_BYTES:
        raise SaysoError(
            "audio_too_large",
            f"The file has {len(data)} bytes and the limit is {MAX_BYTES}. Send a shorter one.",
        )
    try:
        with closing(packets(data, headerless)) as source:
            tracks = _tracks(_frames(source, max_seconds), max_seconds)
    except (av.FFmpegError, ValueError, OSError) as error:
        raise _damaged(error) from error
    channels = [row for track in tracks for row in track]
    _check_channels(len(channels))
    if not any(map(len, channels)):
        raise unreadable("it holds no samples. Check that the recorder had stopped and saved it.")
    peak = np.max([np.abs(track).max(initial=0) for track in tracks])
    if not np.isfinite(peak):
        raise unreadable("some of its samples are NaN or infinite. Check the program that made it.")
    if peak > 1:
        channels = [row / peak for row in channels]
    return spoken_channel(channels, channel)


def _damaged(error: Exception) -> SaysoError:
    said = getattr(error, "strerror", None) or error
    return unreadable(f'its audio is damaged, and the decoder says "{said}". Record it again.')


def _frames(
    source: Iterator[tuple[int, Packet]], max_seconds: Seconds
) -> Iterator[tuple[int, av.AudioFrame]]:
    """Each frame and its track. A packet that cannot be decoded is passed over."""
    count = failures = 0
    failure = None
    for count, (track, packet) in enumerate(source, 1):
        if count > _MAX_PACKETS_A_SECOND * max_seconds:
            raise unreadable(f"it has over {count - 1} packets. Save it with longer ones.")
        try:
            for frame in packet.decode():
                yield track, frame
        except av.FFmpegError as error:
            failures, failure = failures + 1, error
    if failure and failures > _MAX_BAD_SHARE * (count - 1):
        raise _damaged(failure)


def _tracks(frames: Iterator[tuple[int, av.AudioFrame]], max_seconds: Seconds) -> list[Array]:
    """Each of shape (channels, samples). Checked as the frames come, since headers may lie."""
    tracks: defaultdict[int, Track] = defaultdict(Track)
    formats: dict[int, tuple[int, str, int]] = {}
    changes = 0
    for number, frame in frames:
        track = tracks[number]
        form = frame.layout.nb_channels, frame.format.name, frame.sample_rate
        if form != formats.get(number):
            formats[number] = form
            _check_channels(sum(count for count, _, _ in formats.values()))
            _check_rate(frame.sample_rate)
            if (changes := changes + 1) > _MAX_FORMAT_CHANGES:
                raise unreadable("its rate or channel count keeps changing. Record it again.")
            track.restart()
        if track.seconds + frame.samples / frame.sample_rate > max_seconds + _PADDING:
            raise SaysoError(
                "audio_too_long",
                f"The recording is longer than {max_seconds:g} s. Cut it to that or less.",
            )
        track.add(frame)
    # A track with no frames keeps its place, so that `channel` means the same in every call.
    return [tracks[number].channels() for number in range(max(tracks, default=-1) + 1)]


def _check_channels(count: int) -> None:
    if count > MAX_CHANNELS:
        raise SaysoError(
            "too_many_channels",
            f"The recording has {count} channels and the limit is {MAX_CHANNELS}. Send it as mono.",
        )


def _check_rate(rate: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise SaysoError(
            "unsupported_sample_rate",
            f"The sample rate is {rate} Hz. Record at {MIN_RATE} to {MAX_RATE} Hz.",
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
