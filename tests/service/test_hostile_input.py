"""Damaged and oversized input gets a refusal, from a server whose memory is capped."""

import re
import resource
import zlib
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.routes.forms import MAX_UPLOAD_BYTES
from core.audio.decoding import MAX_CHANNELS, MAX_RATE, MAX_SECONDS
from tests.evaluation.corpora import zipped
from tests.harness import audio_bytes, outcome
from tests.service import wire
from tests.service.sounds import encoded, samples_of, saved

SPARE_MEMORY = 400 * 2**20


@pytest.fixture(scope="module")
def capped(deploy):
    if not hasattr(resource, "prlimit"):
        pytest.skip("only Linux can cap the memory of a running process")
    with deploy("sqlite") as deployment:
        server = deployment.start(lockout_failures=0)
        server.enroll("alice").raise_for_status()
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        cap = 1024 * int(re.search(r"VmData:\s+(\d+)", status)[1]) + SPARE_MEMORY
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap, cap))
        yield server


def silent_flac(seconds, rate, channels):
    return saved(np.zeros((seconds * rate, channels), np.int16), rate, "FLAC")


@pytest.mark.parametrize(
    ("make", "refusal"),
    [
        (lambda: silent_flac(3600, 8000, 1), (422, "audio_too_long")),
        (lambda: silent_flac(MAX_SECONDS + 1, MAX_RATE, MAX_CHANNELS), (422, "audio_too_long")),
        (lambda: saved(np.zeros((1000, MAX_CHANNELS + 1))), (422, "too_many_channels")),
        (lambda: saved(np.zeros(1000), 2 * MAX_RATE), (422, "unsupported_sample_rate")),
        (lambda: saved(np.zeros(100_000), 1), (422, "unsupported_sample_rate")),
        (lambda: b"#EXTM3U\n#EXTINF:1,\nother.wav\n", (422, "unreadable_audio")),
        (lambda: bytes(MAX_UPLOAD_BYTES - 1000), (413, "audio_too_large")),
        (lambda: bytes(MAX_UPLOAD_BYTES), (413, "request_too_large")),
    ],
    ids=["an hour", "all at once", "channels", "fast", "slow", "playlist", "file", "request"],
)
def test_audio_past_a_limit_is_refused(capped, make, refusal):
    assert outcome(capped.verify("alice", make())) == refusal


def deflated(start, megabytes):
    packer = zlib.compressobj()
    first = packer.compress(start) + packer.flush(zlib.Z_FULL_FLUSH)
    zeros = packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH)
    checksum = zlib.adler32(start)
    for _ in range(megabytes):
        checksum = zlib.adler32(bytes(2**20), checksum)
    return first + zeros * megabytes + packer.flush()[:-4] + checksum.to_bytes(4)


def id3_cover(content, flags=b"\0\0"):
    def size_of(data):
        return bytes(len(data) >> shift & 127 for shift in (21, 14, 7, 0))

    frame = b"APIC" + size_of(content) + flags + content
    return b"ID3\4\0\0" + size_of(frame) + frame


def huge_picture():
    def chunk(data):
        return (len(data) - 4).to_bytes(4) + data + zlib.crc32(data).to_bytes(4)

    header = b"IHDR" + (8000).to_bytes(4) * 2 + bytes([8, 6, 0, 0, 0])  # 256 MB of RGBA
    chunks = header, b"IDAT" + deflated(b"", 245), b"IEND"
    return id3_cover(b"\0image/png\0\3\0\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))


def compressed_tag():
    return id3_cover((2**28).to_bytes(4) + deflated(b"\0image/png\0\3\0", 245), flags=b"\0\x09")


def added_memory(server, request):
    """The response, and how far it raised the peak: under a cap, FFmpeg fails in silence."""

    def peak():
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return 1024 * int(re.search(r"VmHWM:\s+(\d+)", status)[1])

    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # resets the peak
    before = peak()
    return request(), peak() - before


@pytest.mark.parametrize("tag", [huge_picture, compressed_tag])
def test_a_cover_is_not_unpacked(capped, tag):
    mp3 = tag() + encoded(samples_of("bob-4"), "mp3", "libmp3lame")
    response, memory = added_memory(capped, lambda: capped.verify("alice", mp3))
    assert outcome(response)[0] == "reject"
    assert memory < 100 * 2**20


@pytest.mark.parametrize(
    ("filler", "code"),
    [(b",", "bad_manifest"), (b'"\n",,,,,,,,,', "bad_manifest"), (b"\n", "corpus_too_large")],
)
def test_a_manifest_of_separators_is_refused(capped, filler, code):
    manifest = b"path,speaker,phrase\n" + filler * (9_999_000 // len(filler))
    files = {"corpus": ("corpus.zip", zipped({"phrases.csv": manifest}))}
    response, memory = added_memory(
        capped, lambda: capped.admin.post("/admin/evaluations", files=files)
    )
    assert outcome(response) == (422, code)
    assert memory < 100 * 2**20


def test_the_longest_recording_is_scored_as_one_try(capped):
    many_tries = np.concatenate([samples_of(take) for take in ("bob-4", "alice-9", "carol-4")])
    longest = saved(np.resize(many_tries, MAX_SECONDS * 16_000))
    assert outcome(capped.verify("alice", longest)) == ("inconclusive", "too_much_speech")


def test_takes_that_are_too_long_together_are_refused(capped):
    takes = [silent_flac(MAX_SECONDS, 16_000, 1)] * 10
    assert outcome(capped.enroll("talkative", takes)) == (422, "audio_too_long")


def test_endless_headers_are_cut_off(capped):
    endless = {"padding": "x" * 2**25}
    with pytest.raises(ConnectionError), wire.begun(capped, "/verify", endless) as connection:
        wire.reply(connection)


def test_a_declared_length_is_refused_unread(capped):
    with wire.begun(capped, "/enroll", {"content-length": 10**12}) as connection:
        assert outcome(wire.reply(connection)) == (413, "request_too_large")


def test_an_undeclared_length_is_refused_as_it_arrives(capped):
    headers, body = wire.verify_form("alice", "alice-9")
    del headers["content-length"]
    endless = iter([body[:1000], *[bytes(2**20)] * 40])
    response = capped.admin.post("/verify", content=endless, headers=headers)
    assert outcome(response) == (413, "request_too_large")


@pytest.mark.parametrize(
    "request_",
    [
        {"files": [("files", ("x.wav", b""))] * 500},
        {"data": {"consent": "x" * 2**20}, "files": {"files": b""}},
    ],
    ids=["parts", "field"],
)
def test_a_form_past_a_limit_is_refused(capped, request_):
    assert outcome(capped.admin.post("/enroll", **request_)) == (400, "malformed_request")


@cache
def bobs_take_in_every_format():
    take = samples_of("bob-4")
    containers = [("webm", "libopus"), ("ogg", "libopus"), ("mp4", "aac"), ("mp3", "libmp3lame")]
    containers += [("asf", "wmav2"), ("mpegts", "aac"), ("au", "pcm_mulaw")]
    return [
        audio_bytes("bob-4"),
        saved(take, subtype="FLOAT"),
        *(saved(take, file_format=name) for name in ("FLAC", "AIFF", "NIST")),
        *(encoded(take, *container) for container in containers),
    ]


@st.composite
def damaged_audio(draw):
    data = bytearray(bobs_take_in_every_format()[draw(st.integers(0, 11))])
    places = st.integers(0, 100) | st.integers(0, len(data))  # headers, mostly
    for place, junk in draw(st.lists(st.tuples(places, st.binary(max_size=4)), max_size=8)):
        data[place : place + len(junk)] = junk
    return bytes(data[: draw(st.none() | places)])


@settings(max_examples=300)
@given(audio=damaged_audio())
def test_damaged_audio_is_never_accepted_and_never_a_server_error(capped, audio):
    response = capped.verify("alice", audio)
    assert response.status_code < 500
    assert response.json().get("decision") != "accept"
