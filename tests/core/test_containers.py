"""Files as recorders and telephone systems leave them: cut, padded, joined, or with no header."""

import base64
import contextlib
import io
from functools import cache

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import correlate, resample_poly

from core.audio.containers import MAX_SLICES
from core.audio.decoding import MAX_CHANNELS, decode
from core.audio.headerless import Headerless
from core.errors import SaysoError
from tests.service.sounds import encoded, samples_of, saved, with_tracks

SPEECH = samples_of("alice-5")
HALF = len(SPEECH) // 2
NARROW = resample_poly(SPEECH, 1, 2)
FORMATS = {
    "wav": ("wav", "pcm_s24le"),
    "aiff": ("aiff", "pcm_s16be"),
    "au": ("au", "pcm_mulaw"),
    "caf": ("caf", "pcm_s16le"),
    "flac": ("flac", "flac"),
    "mp3": ("mp3", "libmp3lame"),
    "aac": ("adts", "aac"),
    "m4a": ("mp4", "aac"),
    "3gp": ("3gp", "aac"),
    "ogg": ("ogg", "libopus"),
    "webm": ("webm", "libopus"),
    "wma": ("asf", "wmav2"),
    "ts": ("mpegts", "aac"),
}
GSM = 0.75  # how much of a waveform that codec keeps
AMR = b"#!AMR\n" + (b"\x3c" + bytes(range(31))) * 100  # 2 s; PyAV has no encoder for it


@cache
def speech_as(name):
    return encoded(SPEECH, *FORMATS[name], 16_000)


def assert_heard(samples, speech=SPEECH, similarity=0.85):
    """Each half of the speech is there, whatever delay a codec added before it."""
    assert len(samples) == pytest.approx(len(speech), abs=5000)
    for part in np.array_split(speech, 2):
        assert correlate(samples, part).max() / (part @ part) == pytest.approx(
            1, abs=1 - similarity
        )


def refusal(data, **options):
    with pytest.raises(SaysoError) as caught:
        decode(data, **options)
    return caught.value


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_is_read(name):
    assert_heard(decode(speech_as(name)))


def test_amr_is_read_bare_and_in_3gp():
    file = io.BytesIO()
    with av.open(io.BytesIO(AMR)) as source, av.open(file, "w", "3gp") as output:
        stream = output.add_stream_from_template(source.streams.audio[0])
        for packet in source.demux():
            packet.stream = stream
            output.mux([packet] if packet.size else [])
    assert len(decode(AMR)) == 32_000
    assert np.array_equal(decode(file.getvalue()), decode(AMR))


@pytest.mark.parametrize(
    "make",
    [
        lambda: speech_as("flac")[:-300],
        lambda: speech_as("aac")[:-100],
        lambda: encoded(SPEECH, "mp4", "aac", movflags="empty_moov")[:-300],
        lambda: speech_as("mp3") + bytes(4096),
        lambda: speech_as("mp3") + bytes(2**17),
        lambda: saved(SPEECH)[:40] + b"\xff" * 4 + saved(SPEECH)[44:][: 4096 * 29 + 1],
    ],
    ids=["flac cut", "aac cut", "mp4 cut", "mp3 padded", "mp3 padded far", "a lone last byte"],
)
def test_a_bad_packet_is_not_a_bad_file(make):
    assert_heard(decode(make()))


def test_gsm_in_wav_may_end_in_a_padding_byte():
    wav = saved(NARROW[: 320 * 95], 8000, subtype="GSM610")
    start = wav.index(b"data") + 8
    padded = wav[: start - 4] + (65 * 95 + 1).to_bytes(4, "little") + wav[start:][: 65 * 95] + b"\0"
    assert_heard(decode(padded), similarity=GSM)


@pytest.mark.parametrize("change", [{"rate": 16_000}, {"rate": 48_000, "layout": "stereo"}])
@pytest.mark.parametrize("name", FORMATS)
def test_two_files_joined_are_one_recording(name, change):
    first = encoded(SPEECH[:HALF], *FORMATS[name], 16_000)
    second = encoded(SPEECH[HALF:], *FORMATS[name], **change)
    assert_heard(decode(first + second), similarity=0.6)  # an encoder's stereo is 3 dB down


@pytest.mark.parametrize("size", [None, 0, 0xFFFFFFFF], ids=["true", "zero", "endless"])
@pytest.mark.parametrize("length", [320, 16_000])
def test_a_header_that_recurs_between_slices_is_not_heard(length, size):
    slices = [saved(SPEECH[start : start + length]) for start in range(0, len(SPEECH), length)]
    if size is not None:
        slices = [each[:40] + size.to_bytes(4, "little") + each[44:] for each in slices]
    assert np.array_equal(decode(b"".join(slices)), decode(saved(SPEECH)))


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "PCM_U8", "ULAW", "FLOAT"])
def test_a_header_with_only_the_first_slice_s_length_loses_nothing(subtype):
    whole, first = (saved(part, subtype=subtype) for part in (SPEECH[:60_000], SPEECH[:8000]))
    assert np.array_equal(decode(first + whole[len(first) :]), decode(whole))


@pytest.mark.parametrize(
    "tail", [b"LIST\5\0\0\0INFOx\0id3 \x00\x10\0\0" + b"x" * 4096, b"TAG" + b"x" * 125, bytes(99)]
)
def test_tags_after_a_wav_s_samples_are_not_heard(tail):
    assert np.array_equal(decode(saved(SPEECH) + tail), decode(saved(SPEECH)))


@cache
def bare(encoding):
    if encoding == "g722":
        return encoded(SPEECH, "g722", "g722", 16_000)
    subtype = {"mulaw": "ULAW", "alaw": "ALAW", "gsm": "GSM610", "s16le": "PCM_16"}[encoding]
    return saved(NARROW, 8000, "RAW", subtype)


@pytest.mark.parametrize(
    ("encoding", "rate"),
    [
        ("mulaw", None),
        ("alaw", None),
        ("gsm", None),
        ("g722", None),
        ("g722", 8000),
        ("s16le", 8000),
    ],
)
def test_audio_with_no_header_needs_its_encoding(encoding, rate):
    assert_heard(decode(bare(encoding), headerless=Headerless(encoding, rate)), similarity=GSM)
    assert "set `encoding`" in refusal(bare(encoding)).detail


def test_a_header_outranks_the_encoding():
    assert np.array_equal(decode(saved(SPEECH), headerless=Headerless("mulaw")), SPEECH)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "it is empty"),
        (lambda: b"<html>\n<title>404 Not Found</title>\n</html>\n", "it is text"),
        (lambda: '{"error": "Enregistrement non trouvé"}'.encode(), "it is text"),
        (lambda: base64.b64encode(saved(SPEECH)), "it is text"),
        (lambda: speech_as("m4a")[:10_000], "moov atom not found"),
        (lambda: saved(SPEECH) + saved(SPEECH)[:12] + bytes(5000), "cannot be read"),
        (lambda: speech_as("webm")[3000:], "join them all, from the first"),
        (lambda: saved(SPEECH)[:44], "no samples"),
        (lambda: encoded(SPEECH, "avi", "pcm_s16le"), "guess is avi"),
    ],
)
def test_an_unreadable_file_is_refused_with_its_own_cause(make, cause):
    refused = refusal(make())
    assert refused.code == "unreadable_audio"
    assert cause in refused.detail


@pytest.mark.parametrize("headerless", [None, Headerless("mulaw")])
def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch, headerless):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.wav").write_bytes(saved(SPEECH))
    playlist = b"ffconcat version 1.0\nfile other.wav\n"
    if headerless:
        assert len(decode(playlist, headerless=headerless)) == 2 * len(playlist)
    else:
        assert "it is text" in refusal(playlist).detail


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_has_the_limit_on_length(name):
    assert refusal(speech_as(name), max_seconds=3).code == "audio_too_long"


def tiny_packets():
    file = io.BytesIO()
    with av.open(file, "w", "matroska") as output:
        stream = output.add_stream("pcm_s16le", rate=16_000, layout="mono")
        for number in range(2000):
            packet = av.Packet(bytes(2))
            packet.stream, packet.pts = stream, number
            output.mux(packet)
    return file.getvalue()


def in_one_packet(name, times):
    """Matroska, with all the frames of a recording, so many times over, in a single block."""
    file = io.BytesIO()
    with av.open(io.BytesIO(speech_as(name))) as source, av.open(file, "w", "matroska") as output:
        packet = av.Packet(b"".join(map(bytes, source.demux())) * times)
        packet.stream, packet.pts = output.add_stream_from_template(source.streams.audio[0]), 0
        output.mux(packet)
    return file.getvalue()


@pytest.mark.parametrize("level", [0.3, 1, 3])
def test_faint_flac_with_chance_sync_codes_is_read(level):
    faint = np.random.default_rng(0).normal(0, level, (32_000, MAX_CHANNELS)).round()
    samples = decode(saved(faint.astype(np.int16), file_format="FLAC"), channel=0)
    assert np.array_equal(samples * 2**15, faint[:, 0])


@pytest.mark.parametrize(
    ("make", "options", "cause"),
    [
        (lambda: AMR + AMR[6:] * 31, {}, "longer than 60 s"),
        (lambda: bytes(2**24), {"headerless": Headerless("g722")}, "longer than 60 s"),
        (lambda: saved(SPEECH) * 16, {}, "longer than 60 s"),
        (lambda: with_tracks([SPEECH[:800]] * (MAX_CHANNELS + 1)), {}, "the limit is 8"),
        (lambda: saved(np.zeros((800, 9)), file_format="AU"), {}, "the limit is 8"),
        (lambda: saved(np.zeros(1)) * (MAX_SLICES + 1), {}, "files joined together"),
        (lambda: (saved(np.zeros(9)) + saved(np.zeros(9), 8000)) * 99, {}, "keeps changing"),
        (tiny_packets, {"max_seconds": 1}, "over 1500 packets"),
        (lambda: in_one_packet("flac", 20), {}, "over 64 frames"),
        (lambda: in_one_packet("m4a", 20), {}, "no samples"),
    ],
)
def test_input_past_a_limit_is_refused(make, options, cause):
    assert cause in refusal(make(), **options).detail


@cache
def intact(name):
    others = {
        "amr": lambda: AMR,
        "gsm": lambda: saved(NARROW, 8000, subtype="GSM610"),
        "slices": lambda: saved(SPEECH[:HALF]) + saved(SPEECH[HALF:]),
        "tracks": lambda: with_tracks([SPEECH, SPEECH[::-1]]),
    }
    return others[name]() if name in others else speech_as(name)


@pytest.mark.parametrize("name", [*FORMATS, "amr", "gsm", "slices", "tracks"])
@settings(max_examples=60, derandomize=True, deadline=None)
@given(choices=st.data())
def test_a_file_cut_or_corrupted_at_any_byte_is_read_or_refused(name, choices):
    data = bytearray(intact(name))
    anywhere = st.integers(0, len(data))
    places = st.integers(0, 200) | st.integers(len(data) - 1000, len(data)) | anywhere
    for place, junk in choices.draw(st.lists(st.tuples(places, st.binary(max_size=4)), max_size=6)):
        data[place : place + len(junk)] = junk
    with contextlib.suppress(SaysoError):
        samples = decode(bytes(data[: choices.draw(st.none() | places)]))
        assert (samples.dtype, samples.ndim) == (np.float32, 1)
        assert np.abs(samples).max(initial=0) <= 1
