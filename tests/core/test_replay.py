from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.disguises import at_speed, disguises, trim
from benchmarks.replay import histories, listen, takes_by_phrase
from core.audio.decoding import read_audio
from core.numerics.acoustics import add_noise
from core.units import SAMPLE_RATE
from core.verification.replay import fingerprint, is_replay, similarity

EXAMPLES = Path(__file__).parents[2] / "examples"
NOISES = {
    "white": np.random.default_rng(0).standard_normal(6 * SAMPLE_RATE),
    "babble": read_audio(EXAMPLES / "noise-babble.wav"),
}
DISGUISES = disguises(NOISES)


@cache
def take(number):
    return read_audio(EXAMPLES / f"alice-{number}.wav")


@cache
def history():
    """200 takes of one phrase in one voice, among them takes 1 to 5 as they are."""
    speeds = [1, *np.linspace(0.95, 1.05, 39)]
    return [fingerprint(listen(at_speed(take(n), s))) for s in speeds for n in range(1, 6)]


@pytest.mark.parametrize("name", DISGUISES)
def test_a_disguised_replay_is_found_among_two_hundred_takes(name):
    rng = np.random.default_rng(1)
    assert is_replay(listen(trim(DISGUISES[name](take(2), rng), rng)), history())


@settings(max_examples=40, deadline=None, derandomize=True)
@given(start=st.integers(0, 8000), end=st.integers(1, 8000), gain=st.floats(1e-4, 10))
def test_a_replay_is_found_after_any_trimming_and_gain(start, end, gain):
    assert is_replay(listen(gain * take(3)[start:-end]), history())


def test_a_replay_is_found_inside_a_long_recording_of_louder_speech():
    padded = np.concatenate([*[take(7)] * 4, 0.3 * take(1), *[take(8)] * 3])
    assert is_replay(listen(padded), history())


@pytest.mark.parametrize("phrase", [0, -1])
def test_real_takes_are_new_and_their_noisy_copies_are_not(corpus, phrase):
    rng = np.random.default_rng(0)
    takes = [read_audio(path) for path in takes_by_phrase(corpus, "dev")[phrase]]
    for samples, others in zip(takes, histories(takes, rng), strict=True):
        assert not is_replay(listen(samples), others)
        copy = listen(trim(DISGUISES["babble 0 dB"](samples, rng), rng))
        assert is_replay(copy, [fingerprint(listen(samples)), *others])


def test_a_loud_tone_does_not_hide_a_replay():
    tone = np.sin(2 * np.pi * 900 * np.arange(len(take(1))) / SAMPLE_RATE, dtype=np.float32)
    assert is_replay(listen(take(1) + tone), history())


@pytest.mark.parametrize("number", [6, 7, 8, 9])
def test_a_new_take_is_not_flagged_against_two_hundred_takes(number):
    assert not is_replay(listen(take(number)), history())


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("snr", [10, 5])
def test_two_takes_over_the_very_same_background_do_not_match(noise, snr):
    rng = np.random.default_rng(0)
    old, new = (add_noise(x, NOISES[noise][: len(x)], snr, rng) for x in (take(1), take(4)))
    known = [fingerprint(listen(old))]
    assert is_replay(listen(old), known)
    assert not is_replay(listen(new), known)


def test_a_copy_has_a_likeness_of_one_and_a_small_fingerprint():
    known = fingerprint(listen(take(1)))
    assert similarity(listen(take(1)), [known]) == pytest.approx(1, abs=0.001)
    assert len(known) == 640


@pytest.mark.parametrize("length", [0, 350, SAMPLE_RATE])
def test_silence_has_no_fingerprint_and_matches_nothing(length):
    silence = listen(np.zeros(length, np.float32))
    assert fingerprint(silence) == b""
    assert not is_replay(silence, history())


def test_empty_fingerprints_among_the_known_are_harmless():
    assert not is_replay(listen(take(1)), [])
    assert not is_replay(listen(take(1)), [b""])
    assert is_replay(listen(take(1)), [b"", history()[0], b""])
