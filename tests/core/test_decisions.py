import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

from core.errors import SaysoError
from core.numerics.acoustics import add_noise, reverberate, synthetic_room, synthetic_tones
from core.numerics.spectra import HOP
from core.units import SAMPLE_RATE
from core.verification.methods import ENHANCERS, SCORERS, Method

METHODS = [Method(enhancer, scorer) for enhancer in ENHANCERS for scorer in SCORERS]


@pytest.fixture
def verdict(engine, alice):
    def verify(samples, voiceprint=alice):
        outcome = engine.verify(engine.analyse(samples), voiceprint, Method())
        return outcome.reason or outcome.decision

    return verify


def by_telephone(samples):
    return resample_poly(resample_poly(samples, 1, 2), 2, 1).astype(np.float32)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("alice-4", "accept"),
        ("alice-babble-10db", "accept"),
        ("alice-other-words", "phrase_mismatch"),
        ("bob-4", "voice_mismatch"),
        ("bob-white-5db", "voice_mismatch"),
        ("carol-4", "voice_mismatch"),
    ],
)
def test_the_examples_get_their_verdicts(verdict, example, name, expected):
    assert verdict(example(name)) == expected


def test_in_loud_noise_the_ratio_still_favours_only_the_owner(engine, example, alice):
    probes = [engine.analyse(example(f"{name}-white-5db")) for name in ("alice", "bob")]
    owner, impostor = (engine.verify(probe, alice, Method()).score for probe in probes)
    assert owner > 2 > -2 > impostor


def test_every_method_tells_the_owner_from_an_impostor(engine, example, alice):
    owner, impostor = (
        engine.trial(engine.analyse(example(n)), alice) for n in ("alice-4", "bob-4")
    )
    for method in METHODS:
        assert engine.decide(owner, method).score > engine.decide(impostor, method).score
        assert engine.decide(impostor, method).decision == "reject"


@pytest.mark.parametrize("part", ["swapped", "first half", "backwards", "three times"])
def test_the_right_voice_with_the_words_rearranged_is_rejected(engine, verdict, example, part):
    samples = example("alice-4")
    first, second = np.split(
        samples, [int(np.flatnonzero(engine.analyse(samples).speech).mean()) * HOP]
    )
    pieces = {
        "swapped": [second, first],
        "first half": [first],
        "backwards": [samples[::-1]],
        "three times": [samples] * 3,
    }
    assert verdict(np.concatenate(pieces[part])) == "phrase_mismatch"


@pytest.mark.parametrize("names", [("bob-4", "alice-4", "carol-4"), ("carol-4", "alice-5")])
def test_a_long_recording_is_not_searched_for_the_owner(verdict, example, names):
    crowd = [example(name) for name in names]
    assert verdict(np.concatenate(crowd)).endswith("mismatch")


@settings(max_examples=25)
@given(st.integers(0, 10_000), st.sampled_from(["white", "babble", "canteen", "fan", "tones"]))
def test_noise_alone_is_never_accepted(engine, alice, seed, kind):
    rng = np.random.default_rng(seed)
    length = rng.integers(1, 4 * SAMPLE_RATE)
    if kind == "tones":
        samples = synthetic_tones(rng, length)
    else:
        samples = engine.synthetic_noise(kind, length, rng)
    trial = engine.trial(engine.analyse(samples), alice)
    assert all(engine.decide(trial, method).decision != "accept" for method in METHODS)


@pytest.mark.parametrize("level", [0.0, 0.5])
def test_silence_has_too_little_speech(verdict, level):
    assert verdict(np.full(2 * SAMPLE_RATE, level, np.float32)) == "too_little_speech"


def test_speech_at_0_db_among_other_voices_is_scored(engine, example, alice):
    rng = np.random.default_rng(0)
    for number in range(4, 10):
        noisy = add_noise(example(f"alice-{number}"), example("noise-babble"), 0, rng)
        assert engine.verify(engine.analyse(noisy), alice, Method()).decision != "inconclusive"


@settings(max_examples=8)
@given(st.floats(-60, 0), st.floats(-0.2, 0.2), st.integers(0, 30_000))
def test_level_offset_and_digital_silence_change_nothing(engine, example, alice, db, dc, zeros):
    samples = example("alice-4")
    changed = np.pad((samples + np.float32(dc)) * np.float32(10 ** (db / 20)), zeros)
    plain, other = (engine.verify(engine.analyse(x), alice, Method()) for x in (samples, changed))
    assert other.score == pytest.approx(plain.score, rel=0.1)


@pytest.mark.parametrize("mishap", ["dropout", "knock"])
def test_a_dropout_or_a_knock_hardly_moves_the_score(engine, example, alice, mishap):
    samples = example("alice-white-5db")
    knock = 30 * np.random.default_rng(0).standard_normal(800, np.float32)
    spoilt = np.insert(samples, 2048, knock if mishap == "knock" else np.zeros(3 * SAMPLE_RATE))
    plain, other = (engine.verify(engine.analyse(x), alice, Method()) for x in (samples, spoilt))
    assert other.score > plain.score - 2


@pytest.mark.parametrize("enrolled_by_telephone", [False, True])
def test_telephone_audio_accepts_only_the_owner(engine, verdict, example, enrolled_by_telephone):
    line = by_telephone if enrolled_by_telephone else np.asarray
    takes = [engine.analyse(line(example(f"alice-{number}"))) for number in (1, 2, 3)]
    voiceprint = engine.voiceprint(lambda: takes)
    owner = [verdict(by_telephone(example(f"alice-{n}")), voiceprint) for n in range(4, 10)]
    others = [verdict(by_telephone(example(f"carol-{n}")), voiceprint) for n in range(1, 5)]
    assert owner.count("accept") >= 5
    assert set(others) == {"voice_mismatch"}


@pytest.mark.parametrize(
    ("third", "code"),
    [
        (lambda example: example("alice-1") * 0.5, "duplicate_recording"),
        (lambda example: example("bob-3"), "different_speakers"),
        (lambda example: example("alice-other-words"), "different_phrases"),
        (lambda example: example("alice-3")[:9000], "too_little_speech"),
        (lambda example: example("alice-white-5db"), "too_noisy"),
        (lambda example: np.clip(example("alice-3") * 10, -1, 1), "clipped_audio"),
    ],
)
def test_enrolment_names_the_take_at_fault(engine, example, takes, third, code):
    with pytest.raises(SaysoError, match=r"^third") as refusal:
        engine.check_takes([*takes[:2], engine.analyse(third(example))], ["a", "b", "third"])
    assert refusal.value.code == code


def test_a_room_is_noticed_and_a_new_take_is_not_taken_for_one(engine, example, alice):
    def decay_lost(samples):
        return engine.trial(engine.analyse(samples), alice).circumstances()["decay_lost"]

    rng = np.random.default_rng(0)
    takes = [example(f"alice-{number}") for number in range(4, 10)]
    in_rooms = [decay_lost(reverberate(take, synthetic_room(rng))) for take in takes]
    assert np.median(in_rooms) > 3 > max(map(decay_lost, takes))
