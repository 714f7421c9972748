"""/admin/noises, and the check that a new dictionary must pass."""

import numpy as np
import pytest

from benchmarks.noise_check import buzz
from core.audio.decoding import decode, encode_wav
from core.numerics.acoustics import add_noise, equalise
from core.units import SAMPLE_RATE
from tests.harness import audio_bytes, takes_of

NAME = "Hall <3> é"


@pytest.fixture(scope="module")
def server(sqlite_server):
    return sqlite_server


def whine(seconds):
    """Noise in one band, unlike any bundled dictionary's."""
    white = np.random.default_rng(0).standard_normal(seconds * SAMPLE_RATE).astype(np.float32)
    return equalise(white, np.array([1400, 1500, 2500, 2600]), np.array([1e-4, 1, 1, 1e-4]))


def talk(voice):
    return np.concatenate([decode(audio_bytes(take)) for take in takes_of(voice)])


def upload(server, name, samples):
    files = {"file": ("site.wav", encode_wav(samples))}
    return server.admin.post("/admin/noises", data={"name": name}, files=files)


def names(server, **query):
    page = server.admin.get("/admin/noises", params={"limit": 4, **query}).json()
    more = names(server, cursor=page["next_cursor"]) if page["next_cursor"] else []
    return [item["name"] for item in page["items"]] + more


def test_auto_chooses_a_site_s_dictionary_for_as_long_as_it_is_kept(server, speaker_id):
    server.enroll(speaker_id).raise_for_status()
    noisy = add_noise(decode(audio_bytes("alice-4")), whine(5), 0, np.random.default_rng(0))

    def score(noise):
        method = {"enhancer": "nnsc_basic", "scorer": "ivector", "noise": noise}
        reply = server.verify(speaker_id, encode_wav(noisy), route="/admin/compare", **method)
        return reply.json()["results"][0]["score"]

    before = score("auto")
    assert upload(server, NAME, whine(6)).status_code == 201
    assert names(server) == [NAME, "babble", "canteen", "car", "fan", "white"]
    assert score("auto") == score(NAME) > before
    assert upload(server, NAME, whine(6)).json()["code"] == "noise_exists"

    assert server.admin.delete(f"/admin/noises/{NAME}").status_code == 204
    assert score("auto") == before
    assert server.admin.delete(f"/admin/noises/{NAME}").status_code == 404


def test_a_dictionary_that_soaks_up_speech_is_refused(server):
    reply = upload(server, "buzz", buzz(150, 350))
    assert (reply.status_code, reply.json()["code"]) == (422, "noise_admits_impostors")
    assert "buzz" not in names(server)


@pytest.mark.parametrize("noise", ["white", "noise-babble"])
def test_a_site_with_a_talker_10_db_above_it_is_refused(server, noise):
    rng, speech = np.random.default_rng(0), talk("bob")
    site = rng.standard_normal(len(speech)) if noise == "white" else decode(audio_bytes(noise))
    mix = add_noise(speech, site.astype(np.float32), 10, rng)
    assert upload(server, "talker", mix).json()["code"] == "mostly_speech"


def test_unusable_recordings_and_names_are_refused(server):
    assert upload(server, "short", whine(1)).json()["code"] == "too_little_noise"
    assert upload(server, "silence", 0 * whine(5)).json()["code"] == "too_little_noise"
    assert upload(server, "long", whine(70)).json()["detail"].endswith("Cut it to that or less.")
    assert upload(server, "speech", talk("bob")).json()["code"] == "mostly_speech"
    assert upload(server, "white", whine(5)).status_code == 409
    assert upload(server, "auto", whine(5)).status_code == 422
    assert server.admin.delete("/admin/noises/white").status_code == 409
