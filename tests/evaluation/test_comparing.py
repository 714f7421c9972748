"""/admin/compare and /admin/enhance."""

from itertools import product

import numpy as np
import pytest

from core.audio.decoding import decode
from core.verification.methods import ENHANCERS, SCORERS
from tests.harness import audio_bytes

SPEAKER = "compared"


@pytest.fixture(scope="module")
def server(sqlite_server):
    sqlite_server.enroll(SPEAKER).raise_for_status()
    return sqlite_server


def compare(server, take, **fields):
    return server.verify(SPEAKER, take, route="/admin/compare", **fields)


def test_every_method_is_scored_as_verify_scores_it(server):
    results = compare(server, "alice-5").json()["results"]
    by_pair = {(each["enhancer"], each["scorer"]): each for each in results}
    assert list(by_pair) == list(product(ENHANCERS, SCORERS))
    login = server.verify(SPEAKER, "alice-5", enhancer="wiener", scorer="gmm").json()
    assert by_pair["wiener", "gmm"].items() <= login.items()


def test_comparing_is_audited_and_is_no_login_attempt(server):
    def held(route):
        return server.admin.get(route, params={"speaker_id": SPEAKER}).json()["items"]

    def failures():
        return server.admin.get(f"/speakers/{SPEAKER}/lock").json()["failures"]

    before = held("/admin/attempts"), failures()
    for _ in range(6):
        (result,) = compare(server, "bob-4", enhancer="nnsc", scorer="fusion").json()["results"]
        assert result["decision"] == "reject"
    assert (held("/admin/attempts"), failures()) == before
    assert [event["action"] for event in held("/admin/audit")][:6] == ["compare"] * 6


def test_added_noise_has_the_asked_snr_and_the_dictionary_removes_much_of_it(server):
    clean = np.trim_zeros(decode(audio_bytes("alice-4")))

    def heard(enhancer, **fields):
        mix = {"add_noise": "white", "snr": 0, **fields}
        reply = server.verify(SPEAKER, "alice-4", route="/admin/enhance", enhancer=enhancer, **mix)
        assert reply.headers["content-type"] == "audio/wav"
        return reply.content

    def snr(wav):
        samples = decode(wav)
        lag = np.argmax(np.correlate(samples, clean[: len(clean) // 2], "valid"))
        speech = np.pad(clean, (lag, len(samples)))[: len(samples)]
        speech *= (samples @ speech) / (speech @ speech)
        return 10 * np.log10(np.sum(speech**2) / np.sum((samples - speech) ** 2))

    assert heard("none") == heard("none") != heard("none", seed=1)
    assert snr(heard("none")) == pytest.approx(0, abs=0.5)
    assert snr(heard("nnsc")) > 5


def test_faults_are_named(server):
    assert server.verify("nobody", "alice-4", route="/admin/enhance").status_code == 404
    assert compare(server, b"not audio").json()["code"] == "unreadable_audio"
    assert compare(server, "alice-4", add_noise="thunder").json()["code"] == "unknown_noise"
    assert compare(server, "alice-4", noise="thunder").json()["code"] == "unknown_noise"
