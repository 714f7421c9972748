from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.disguises import at_pitch, at_speed, at_tempo, cut, disguises, trim
from benchmarks.replay import analyse, digits_by_speaker, pasted, takes_by_phrase
from core.audio.decoding import read_audio
from core.numerics.acoustics import add_noise, reverberate
from core.units import SAMPLE_RATE
from core.verification.replay import fingerprint, formats, is_replay, replay_scores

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
    return [fingerprint(analyse(at_speed(take(n), s))) for s in speeds for n in range(1, 6)]


@pytest.mark.parametrize("name", DISGUISES)
def test_a_disguised_replay_is_found_among_two_hundred_takes(name):
    rng = np.random.default_rng(1)
    assert is_replay(analyse(trim(DISGUISES[name](take(2), rng), rng)), history())


@settings(max_examples=40, deadline=None, derandomize=True)
@given(start=st.integers(0, 8000), end=st.integers(1, 8000), gain=st.floats(1e-4, 10))
def test_a_replay_is_found_after_any_trimming_and_gain(start, end, gain):
    assert is_replay(analyse(gain * take(3)[start:-end]), history())


def test_a_replay_is_found_inside_a_long_recording_of_louder_speech():
    padded = np.concatenate([*[take(7)] * 4, 0.3 * take(1), *[take(8)] * 3])
    assert is_replay(analyse(padded), history())


@pytest.mark.parametrize("phrase", [0, 200, -1])
def test_real_takes_are_new_and_their_noisy_copies_are_not(corpus, phrase):
    rng = np.random.default_rng(0)
    takes = [read_audio(path) for path in [*takes_by_phrase(corpus, "dev").values()][phrase]]
    known = [fingerprint(analyse(samples)) for samples in takes]
    for n, samples in enumerate(takes):
        others = [*known[:n], *known[n + 1 :], *history()]
        assert not is_replay(analyse(samples), others)
        copy = analyse(trim(DISGUISES["babble 0 dB"](samples, rng), rng))
        assert is_replay(copy, [fingerprint(analyse(samples)), *others])


def test_a_loud_tone_does_not_hide_a_replay():
    tone = np.sin(2 * np.pi * 900 * np.arange(len(take(1))) / SAMPLE_RATE, dtype=np.float32)
    assert is_replay(analyse(take(1) + tone), history())


@pytest.mark.parametrize("number", [6, 7, 8, 9])
def test_a_new_take_is_not_flagged_against_two_hundred_takes(number):
    assert not is_replay(analyse(take(number)), history())


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("snr", [10, 5])
def test_two_takes_over_the_very_same_background_do_not_match(noise, snr):
    rng = np.random.default_rng(0)
    old, new = (add_noise(x, NOISES[noise][: len(x)], snr, rng) for x in (take(1), take(4)))
    known = [fingerprint(analyse(old))]
    assert is_replay(analyse(old), known)
    assert not is_replay(analyse(new), known)


def against_others(number):
    """A take, among the edited copies of the other takes: only its own fingerprint can match."""
    return [each for n, each in enumerate(history()) if n == number - 1 or n % 5 != number - 1]


@pytest.mark.parametrize("edit", [at_speed, at_tempo, at_pitch])
@pytest.mark.parametrize("factor", [0.9, 0.971, 0.998, 1.007, 1.05, 1.1])
def test_a_replay_is_found_at_another_speed_tempo_or_pitch(edit, factor):
    assert is_replay(analyse(edit(take(2), factor)), against_others(2))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(tempo=st.floats(0.9, 1.1), pitch=st.floats(0.9, 1.1), seed=st.integers(0, 1000))
def test_a_replay_is_found_after_all_those_edits_and_cuts(tempo, pitch, seed):
    edited = cut(at_tempo(at_speed(take(4), pitch), tempo / pitch), np.random.default_rng(seed))
    assert is_replay(analyse(edited), against_others(4))


def test_a_replay_is_found_with_ten_milliseconds_cut_from_the_middle():
    middle = len(take(1)) // 2
    assert is_replay(analyse(np.delete(take(1), np.s_[middle : middle + 160])), against_others(1))


def aloud(samples):
    """In a room whose echoes are 6 dB above the direct sound, and fall by 60 dB in 0.3 s."""
    echoes = np.random.default_rng(0).standard_normal(4800) * np.geomspace(1, 0.001, 4800)
    room = np.r_[1, np.zeros(80), 2 * echoes / np.linalg.norm(echoes)]
    return reverberate(samples, room.astype(np.float32))


def test_a_replay_is_found_through_a_room():
    assert replay_scores(analyse(aloud(take(2))), against_others(2))["rooms"] >= 1
    assert not is_replay(analyse(aloud(take(6))), history())


def test_pieces_of_known_takes_in_another_order_are_a_replay():
    pieces = [np.array_split(take(n), 4)[part] for n, part in [(1, 2), (2, 1), (3, 0), (1, 1)]]
    assert is_replay(analyse(np.concatenate(pieces)), history()[:3])


def test_digits_pasted_from_the_enrolment_are_a_replay_and_new_ones_are_not(corpus):
    rng = np.random.default_rng(0)
    for takes in islice(digits_by_speaker(corpus, "dev"), 2):
        wholes, digits = zip(*takes, strict=True)
        known = [*history(), *(fingerprint(analyse(whole)) for whole in wholes[:3])]
        for _ in range(5):
            assert is_replay(analyse(pasted(digits[:3], rng)), known)
            assert is_replay(analyse(at_speed(pasted(digits[:3], rng), 1.04)), known)
            assert not is_replay(analyse(pasted(digits[3:], rng)), known)


def test_an_edited_replay_is_found_inside_other_speech_and_a_long_new_take_is_not_flagged():
    others = [take(n) for n in (6, 7, 8, 9)] * 2
    assert not is_replay(analyse(np.concatenate(others)), history())
    hidden = np.concatenate([*others[:4], at_speed(take(1), 0.93), *others[4:]])
    assert is_replay(analyse(hidden), against_others(1))


def test_a_fingerprint_stays_small_however_long_the_take():
    assert len(fingerprint(analyse(take(1)))) < 3000
    assert len(fingerprint(analyse(np.tile(take(1), 8)))) == 5732


def first_version(samples):
    """As release 0.1.0 wrote it: the peaks alone, with no header."""
    return fingerprint(analyse(samples))[4:644]


@pytest.mark.parametrize("name", DISGUISES)
def test_a_fingerprint_of_the_first_version_catches_what_it_caught(name):
    known = [*against_others(2)[2:], first_version(take(2))]
    rng = np.random.default_rng(1)
    assert is_replay(analyse(trim(DISGUISES[name](take(2), rng), rng)), known)


def test_fingerprints_of_the_first_version_alone_flag_no_new_take():
    assert not is_replay(analyse(take(6)), [first_version(take(n)) for n in (1, 2, 3)])


def test_a_stored_fingerprint_of_the_second_version_stays_readable():
    """Users keep these. Never make the file again: give a new format a new version."""
    stored = Path(__file__).with_name("alice-1.fingerprint").read_bytes()
    scores = replay_scores(analyse(take(1)), [stored])
    assert formats.version_of(stored) == 2
    assert scores["phases"] > 1.6
    assert scores["edits"] > 15
    assert replay_scores(analyse(aloud(take(1))), [stored])["rooms"] >= 1


def test_a_fingerprint_of_a_later_version_is_not_passed_over():
    later = b"\xff\xff\x03" + fingerprint(analyse(take(1)))[3:]
    with pytest.raises(ValueError, match="version 3"):
        is_replay(analyse(take(1)), [later])


@pytest.mark.parametrize("frames", [1, 7, 8, 9, 12])
def test_a_scrap_of_speech_is_checked_without_error(frames):
    assert not is_replay(analyse(take(6)[SAMPLE_RATE:][: 256 * frames]), history())


@pytest.mark.parametrize("length", [0, 350, SAMPLE_RATE])
def test_silence_has_no_fingerprint_and_matches_nothing(length):
    silence = analyse(np.zeros(length, np.float32))
    assert fingerprint(silence) == b""
    assert not is_replay(silence, history())


def test_empty_fingerprints_among_the_known_are_harmless():
    assert not is_replay(analyse(take(1)), [])
    assert not is_replay(analyse(take(1)), [b""])
    assert is_replay(analyse(take(1)), [b"", history()[0], b""])
