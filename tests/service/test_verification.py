from functools import partial
from itertools import product

import numpy as np
import pytest
from scipy.signal import resample_poly

from app.storage import tables
from core.verification.methods import ENHANCERS, SCORERS
from tests.harness import outcome
from tests.service.sounds import SILENCE, call_between, encoded, samples_of, saved, white_noise

ACCEPTED = ("accept", None)
RETRYABLE = {"Idempotency-Key": "a payment"}
RATE_NOT_PERMITTED = "false_accept_rate_not_permitted"
TIME = np.arange(48_000) / 16_000


def test_only_the_right_voice_with_the_right_words_is_accepted(server, alice):
    assert outcome(server.verify(alice, "alice-9")) == ACCEPTED
    assert outcome(server.verify(alice, "bob-4")) == ("reject", "voice_mismatch")
    assert outcome(server.verify(alice, "alice-other-words")) == ("reject", "phrase_mismatch")
    assert outcome(server.verify(alice, SILENCE)) == ("inconclusive", "too_little_speech")


def test_an_attempt_is_recorded_as_it_was_answered(server, alice):
    reply = server.verify(alice, "bob-4", reference="login 17", scorer="ivector").json()
    assert (reply["enhancer"], reply["scorer"]) == ("nnsc", "ivector")
    assert reply["score"] == reply["scores"]["ivector"]
    names = ("speaker_id", "phrase_id", "reference", "false_accept_rate")
    assert [reply[name] for name in names] == [alice, "default", "login 17", 0.001]
    assert (reply.pop("attempts_remaining"), reply.pop("locked_until")) == (4, None)
    (attempt,) = server.admin.get("/admin/attempts", params={"speaker_id": alice}).json()["items"]
    assert attempt.items() >= reply.items()


def test_an_attempt_still_lists_when_its_method_is_gone(server, alice):
    server.verify(alice, "alice-9")
    with server.deployment.transaction() as connection:
        retire = tables.attempts.update().values(enhancer="retired", scorer="plda")
        connection.execute(retire.filter_by(speaker_id=alice))
    listed = server.admin.get("/admin/attempts", params={"speaker_id": alice, "scorer": "plda"})
    assert [attempt["enhancer"] for attempt in listed.json()["items"]] == ["retired"]
    assert server.admin.get(f"/speakers/{alice}/export").status_code == 200


def test_a_stricter_rate_raises_the_threshold_and_is_recorded(server, alice):
    verify = partial(server.verify, alice, "bob-4")
    usual, strict = verify().json(), verify(false_accept_rate=0.0002, headers=RETRYABLE).json()
    assert (strict["false_accept_rate"], strict["score"]) == (0.0002, usual["score"])
    assert strict["threshold"] > usual["threshold"]
    filters = {"speaker_id": alice, "false_accept_rate": 0.0002}
    (listed,) = server.admin.get("/admin/attempts", params=filters).json()["items"]
    assert listed["attempt_id"] == strict["attempt_id"]
    assert outcome(verify(headers=RETRYABLE)) == (422, "idempotency_key_reused")


def test_a_looser_rate_needs_a_key_that_allows_it(lenient):
    request = {"scopes": ["verify"], "max_false_accept_rate": 0.01}
    allowed = lenient.client(lenient.admin.post("/admin/keys", json=request).json()["key"])
    verify, refused = partial(lenient.verify, "alice", "alice-9"), (403, RATE_NOT_PERMITTED)
    assert outcome(verify(false_accept_rate=0.002)) == refused
    assert outcome(verify(false_accept_rate=0.02, client=allowed)) == refused
    loose = verify(false_accept_rate=0.01, client=allowed).json()
    assert loose["threshold"] < verify(client=allowed).json()["threshold"]


def test_the_bandwidth_is_measured_and_stored(server, alice):
    telephone = saved(resample_poly(samples_of("alice-6"), 1, 2), 8000)
    takes = ("alice-9", telephone, SILENCE)
    wide, narrow, silent = (server.verify(alice, take).json()["quality"] for take in takes)
    assert 3000 <= narrow["bandwidth_hz"] <= 4000 < wide["bandwidth_hz"]
    assert silent["bandwidth_hz"] is None
    listed = server.admin.get("/admin/attempts", params={"speaker_id": alice}).json()["items"]
    assert [attempt["quality"] for attempt in listed] == [silent, narrow, wide]


def test_a_spoilt_take_gets_a_reason_to_advise_on_and_costs_a_try(sqlite_server, speaker_id):
    sqlite_server.enroll(speaker_id).raise_for_status()
    take = samples_of("alice-9")
    spoilt = [
        np.clip(samples_of("bob-4") * 200, -1, 1),
        take[: len(take) * 38 // 100],  # in the middle of a word
        np.concatenate([take, samples_of("alice-6"), samples_of("alice-7")]),
    ]
    replies = [sqlite_server.verify(speaker_id, saved(each)).json() for each in spoilt]
    assert [(each["reason"], each["attempts_remaining"]) for each in replies] == [
        ("clipped_audio", 4),
        ("cut_off", 3),
        ("too_much_speech", 2),
    ]


def test_an_unknown_speaker_or_phrase_is_not_found(server, alice):
    assert outcome(server.verify(alice.upper(), "alice-9")) == (404, "not_enrolled")
    assert outcome(server.verify(alice, "alice-9", phrase_id="other")) == (404, "not_enrolled")


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"scorer": "plda"}, "invalid_request"),
        ({"phrase": "misspelt field"}, "invalid_request"),
        ({"false_accept_rate": 0}, "invalid_request"),
        ({"false_accept_rate": "nan"}, "invalid_request"),
        ({"false_accept_rate": 1e-12}, "unsupported_false_accept_rate"),
        ({"noise": "nowhere"}, "unknown_noise"),
        ({"channel": 1}, "no_such_channel"),
    ],
)
def test_a_bad_option_is_refused_and_not_ignored(lenient, fields, code):
    assert outcome(lenient.verify("alice", "alice-9", **fields)) == (422, code)


def test_every_method_prefers_the_owner_and_refuses_the_impostor(lenient):
    for enhancer, scorer in product(ENHANCERS, SCORERS):
        owner, impostor = (
            lenient.verify("alice", take, enhancer=enhancer, scorer=scorer).json()
            for take in ("alice-9", "bob-4")
        )
        assert (owner["enhancer"], owner["scorer"]) == (enhancer, scorer)
        assert owner["score"] > impostor["score"], (enhancer, scorer)
        assert impostor["decision"] == "reject", (enhancer, scorer)


@pytest.mark.parametrize("enhancer", ["nnsc", "none"])
@pytest.mark.parametrize("scorer", ["fusion", "ivector"])
def test_silence_tones_and_noise_are_never_accepted(lenient, enhancer, scorer):
    beeps = 0.3 * np.sin(2 * np.pi * 220 * TIME) * (np.sin(2 * np.pi * 2 * TIME) > 0)
    sounds = [0 * TIME, 0.3 * np.sin(2 * np.pi * 440 * TIME), beeps, white_noise(len(TIME))]
    for sound in [*map(saved, sounds), "noise-babble"]:
        response = lenient.verify("alice", sound, enhancer=enhancer, scorer=scorer)
        assert response.raise_for_status().json()["decision"] != "accept"


def test_a_recorded_call_needs_a_channel(lenient):
    call = call_between("bob-4", "alice-9")
    assert outcome(lenient.verify("alice", call)) == (422, "channel_required")
    assert outcome(lenient.verify("alice", call, channel=0)) == ("reject", "voice_mismatch")
    assert outcome(lenient.verify("alice", call, channel=1)) == ACCEPTED


@pytest.mark.parametrize(
    "save",
    [
        lambda take: saved(resample_poly(take, 441, 160), 44_100, subtype="FLOAT"),
        lambda take: saved(np.stack([0 * take, take], axis=1)),
        lambda take: saved(take / 30, subtype="PCM_24"),
        lambda take: saved(take, file_format="FLAC"),
        lambda take: encoded(take, "webm", "libopus"),
        lambda take: encoded(take, "mp4", "aac"),
        lambda take: encoded(take, "mp3", "libmp3lame"),
    ],
    ids=["44 kHz", "one silent channel", "quiet", "flac", "webm", "m4a", "mp3"],
)
def test_the_format_does_not_change_the_decision(lenient, save):
    assert outcome(lenient.verify("alice", save(samples_of("alice-9")))) == ACCEPTED


def test_only_allowed_methods_are_used(sqlite_deployment):
    server = sqlite_deployment.start(allowed_methods="wiener:gmm, *:ivector")
    server.enroll("alice")
    default = server.verify("alice", "alice-9").json()
    assert (default["enhancer"], default["scorer"]) == ("wiener", "gmm")
    assert server.verify("alice", "alice-6", enhancer="none").json()["scorer"] == "ivector"
    refused = server.verify("alice", "alice-7", scorer="fusion")
    assert outcome(refused) == (403, "method_not_permitted")
