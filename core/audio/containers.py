"""Opens a file with FFmpeg, and gives its audio packets or says why it cannot."""

import contextlib
import io
import logging
import re
import threading
from collections.abc import Generator, Iterator
from itertools import count, islice, pairwise

import av
import av.logging
from av.container import InputContainer
from av.stream import Discard

from core.audio.headerless import Headerless
from core.audio.slices import only_tags_follow, slice_starts
from core.errors import SaysoError

type Packet = av.Packet[av.AudioStream]

MAX_SLICES = 3_100  # a minute, in slices of 20 ms
_HEADER_BYTES = 128  # a slice this short that does not open was cut before its audio
_MAX_WAV_PACKETS = 20_000  # held at once
_MAX_READ_ERRORS = 100
# PyAV decodes all of a packet before any length can be checked, and a packet may hold any number
# of frames. A FLAC frame of 40 bytes can give 2 MB, so size alone does not bound that codec.
_MAX_LOSSY_PACKET_BYTES = 2**16
_MAX_FLAC_FRAMES = 64  # a real packet has one, and a few sync codes by chance
_FLAC_SYNC = re.compile(rb"\xff(?=[\xf8\xf9].[\0-\xaf])", re.DOTALL)

# Playlist formats and protocols would let an upload name another file or a URL.
_NAMES = "wav,w64,flac,ogg,mp3,aac,mov,matroska,aiff,nistsphere,caf,amr,au,asf,mpegts"
_DEMUXERS = frozenset(_NAMES.split(","))
_OPTIONS = {
    "format_whitelist": _NAMES,
    "protocol_whitelist": "none",
    "codec_whitelist": "none",  # or opening would decode a cover picture or a video, of any size
    "max_streams": "64",
    "max_probe_packets": "1",
    "probesize": "200000",
}
_WAV_OPTIONS = {"max_size": "4096"}  # a packet's bytes: fewer cost more calls, and more, probing
# FFmpeg has no option to leave a compressed ID3 tag or QuickTime index packed, and a megabyte of
# either can hold a gigabyte. It passes over them once these bytes, their version or name, change.
_PACKED_METADATA = (
    (re.compile(rb"ID3[\3\4](?=[^\xff].[\0-\x7f]{4})", re.DOTALL), b"ID3\x7f"),
    (re.compile(rb"cmov(?=.{4}dcom)", re.DOTALL), b"free"),
)
# FFmpeg scores its guess at the format, up to 100. It finds a chance MP3 frame in much else.
_LIKELY, _CERTAIN = 10, 90

_log_level_lock = threading.Lock()
logging.getLogger("libav").disabled = True  # other threads' complaints, while `_cause` listens


def unreadable(cause: str) -> SaysoError:
    return SaysoError("unreadable_audio", f"The file cannot be read: {cause}")


def packets(data: bytes, headerless: Headerless | None) -> Generator[tuple[int, Packet]]:
    """Each audio packet and its track, counted from 0. An empty packet ends each track."""
    for marker, unknown in _PACKED_METADATA:
        data = marker.sub(unknown, data)
    with _recognised(data, headerless) as file:
        demuxer = _demuxer(file)
        found = slice_starts(data, demuxer, len(file.streams)) if demuxer in _DEMUXERS else []
        starts = list(islice(found, MAX_SLICES))
        if not starts:
            yield from _packets_of_slice(file, data)
            return
    if len(starts) == MAX_SLICES:
        raise unreadable(f"it is over {MAX_SLICES} files joined together. Send one file.")
    for start, end in pairwise([0, *starts, len(data)]):
        piece = data[start:end]
        if part := _open_if_scored(piece, _LIKELY):
            with part:
                yield from _packets_of_slice(part, piece)
        elif len(piece) > _HEADER_BYTES:
            raise unreadable(_cause(piece))


def _open(data: bytes, demuxer: str | None = None, **options: str) -> InputContainer:
    return av.open(io.BytesIO(data), "r", demuxer, _WAV_OPTIONS, _OPTIONS | options)


def _demuxer(file: InputContainer) -> str:
    return file.format.name.partition(",")[0]


def _open_if_scored(data: bytes, min_score: int, **options: str) -> InputContainer | None:
    with contextlib.suppress(av.FFmpegError, ValueError, OSError):
        file = _open(data, **options)
        if file.probe_score >= min_score:
            return file
        file.close()
    return None


def _recognised(data: bytes, headerless: Headerless | None) -> InputContainer:
    if not data:
        raise unreadable("it is empty. Check that the recorder had stopped and saved it.")
    if headerless is None:
        if file := _open_if_scored(data, _LIKELY):
            return file
        raise unreadable(_cause(data))
    # A real header outranks `encoding`: read as bare samples, the file would be a stranger's voice.
    if file := _open_if_scored(data, _CERTAIN, formatprobesize="2048"):
        return file
    encoding = headerless.encoding
    return _open(data, encoding, format_whitelist=encoding, **headerless.demuxer_options)


def _cause(data: bytes) -> str:
    """Why a file did not open. FFmpeg says it only in its log, which is too slow to leave on."""
    with _log_level_lock, av.logging.Capture() as log:
        av.logging.set_skip_repeated(False)
        av.logging.set_level(av.logging.ERROR)
        try:
            _open_if_scored(data, min_score=101)
        finally:
            av.logging.set_level(None)
    for _, source, message in log[:1]:
        if source.partition(",")[0] in _DEMUXERS - {"mp3", "aac"}:
            said = "".join(filter(str.isprintable, message[:200])).rstrip(".")
            return (
                f'the decoder says "{said}". It is damaged or incomplete, as when it is read '
                "before the recorder has stopped."
            )
    start = data[:1000].decode(errors="replace")[:-1].removeprefix("\ufeff")
    if "\ufffd" not in start and "".join(start.split()).isprintable():
        return (
            "it is text, such as an error page, a link or base64. Open it to see what it says. "
            "Only bare samples need `encoding`."
        )
    guesses = [source for _, source, message in log if "Format not on whitelist" in message]
    guess = f" (the decoder's guess is {guesses[0]})" if guesses else ""
    return (
        f"it does not start with the whole header of a format that Sayso reads{guess}. If it was "
        "recorded in chunks, join them all, from the first. If it is bare samples, as from a "
        "telephone system, set `encoding`."
    )


def _packets_of_slice(file: InputContainer, data: bytes) -> Iterator[tuple[int, Packet]]:
    if _demuxer(file) != "wav":
        yield from _demuxed(file)
        return
    declared = list(islice(_demuxed(file), _MAX_WAV_PACKETS))
    end = max((packet.pos + packet.size for _, packet in declared if packet.pos), default=0)
    if only_tags_follow(data, end):
        yield from declared
    else:  # the header was written before the recording ended
        with _open(data, ignore_length="1") as whole:
            yield from _demuxed(whole)


def _demuxed(file: InputContainer) -> Iterator[tuple[int, Packet]]:
    streams = tuple(stream for stream in file.streams.audio if stream.codec_context)
    if not streams:
        kind = " in a codec that Sayso knows" if file.streams.audio else ""
        raise unreadable(
            f"it has no audio track{kind}. Check the recorder's settings, and that all of the "
            "file was sent."
        )
    tracks = {stream.index: track for track, stream in enumerate(streams)}
    codecs = {stream.index: stream.codec_context.codec for stream in streams}
    for stream in file.streams:
        if stream.index not in tracks:
            stream.discard = Discard.all
    for errors in count(1):
        try:
            for packet in file.demux(streams):
                codec = codecs[packet.stream_index]
                if packet.size and codec.name == "flac":
                    _check_flac_frames(packet)
                if not _is_oversized(packet, codec):  # such as the padding after an MP3
                    yield tracks[packet.stream_index], packet
        except av.FFmpegError:
            if errors == _MAX_READ_ERRORS:
                raise
        else:
            return


def _is_oversized(packet: Packet, codec: av.Codec) -> bool:
    is_large = packet.size > _MAX_LOSSY_PACKET_BYTES
    return is_large and codec.lossy and not (codec.lossless or codec.name.startswith("pcm_"))


def _check_flac_frames(packet: Packet) -> None:
    syncs = _FLAC_SYNC.finditer(bytes(packet))
    if next(islice(syncs, _MAX_FLAC_FRAMES, None), None):
        raise unreadable(f"one packet holds over {_MAX_FLAC_FRAMES} frames. Encode it again.")
