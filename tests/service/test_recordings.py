"""What recorders and telephone systems send, through a real server."""

import numpy as np
import pytest
from scipy.signal import resample_poly

from tests.harness import outcome, takes_of
from tests.service.sounds import TONES, samples_of, saved, sines, white_noise

ACCEPTED = ("accept", None)
RAW = {"encoding": "s16le", "sample_rate": 48_000}


def bare(take):
    return saved(resample_poly(samples_of(take), 3, 1), 48_000, "RAW", "PCM_16")


def test_each_route_reads_audio_with_no_header(lenient, speaker_id):
    assert lenient.enroll(speaker_id, [*map(bare, takes_of("alice"))], **RAW).status_code == 201
    assert outcome(lenient.verify(speaker_id, bare("alice-9"), **RAW)) == ACCEPTED
    for route in "/admin/compare", "/admin/enhance":
        reply = lenient.verify(speaker_id, bare("alice-9"), route=route, enhancer="none", **RAW)
        assert reply.status_code == 200
    noise = {"file": ("site", saved(white_noise(48_000), 48_000, "RAW", "PCM_16"))}
    refused = lenient.admin.post("/admin/noises", data={"name": "site", **RAW}, files=noise)
    assert "holds 1.0 s of sound" in refused.json()["detail"]


@pytest.mark.parametrize(
    ("fields", "code", "remedy"),
    [
        ({}, "unreadable_audio", "set `encoding`"),
        ({"encoding": "s16le"}, "invalid_request", "needs `sample_rate`"),
        ({"sample_rate": 48_000}, "invalid_request", "Set `encoding` too"),
        ({"encoding": "concat"}, "invalid_request", "'mulaw'"),
        (RAW | {"sample_rate": 1}, "invalid_request", "8000"),
    ],
)
def test_audio_with_no_header_must_be_described(lenient, fields, code, remedy):
    refused = lenient.verify("alice", bare("alice-9"), **fields)
    assert outcome(refused) == (422, code)
    assert remedy in refused.json()["detail"]


@pytest.mark.parametrize("name", TONES)
def test_tones_cost_no_try(lenient, name):
    line = saved(TONES[name] + white_noise(len(TONES[name]), 0.003))
    assert outcome(lenient.verify("alice", line)) == ("inconclusive", "too_little_speech")


def test_a_start_beep_and_a_hash_key_leave_the_quality_alone(lenient):
    take = samples_of("alice-9")
    framed = np.concatenate([sines([1000], 0.4), take, sines([941, 1477], 0.2)])
    plain, beeped = (lenient.verify("alice", saved(sound)) for sound in (take, framed))
    assert outcome(beeped) == ACCEPTED
    for measure, margin in ("snr_db", 1), ("speech_seconds", 0.15):
        expected = plain.json()["quality"][measure]
        assert beeped.json()["quality"][measure] == pytest.approx(expected, abs=margin)


def test_files_from_real_programs_are_read(lenient, uploads):
    files = (uploads / "alice/containers").iterdir()
    outcomes = {file.name: outcome(lenient.verify("alice", file)) for file in files}
    assert outcomes == dict.fromkeys(outcomes, ACCEPTED)


@pytest.mark.parametrize(
    ("name", "fields", "expected"),
    [
        ("raw-gsm.gsm", {"encoding": "gsm"}, ACCEPTED),
        ("headerless-mulaw.ulaw", {"encoding": "mulaw"}, ACCEPTED),
        ("call-with-a-track-for-each-side.mka", {}, (422, "channel_required")),
        ("call-with-a-track-for-each-side.mka", {"channel": 1}, ACCEPTED),
        ("keypad-tones-on-a-hissy-line.wav", {}, ("inconclusive", "too_little_speech")),
        ("hold-music-in-voice-range.wav", {}, ("inconclusive", "too_little_speech")),
    ],
)
def test_calls_from_real_programs_are_judged(lenient, uploads, name, fields, expected):
    assert outcome(lenient.verify("alice", uploads / "alice/other" / name, **fields)) == expected
