import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

from core.audio.codecs import ENCODERS, transcode
from core.calibration.evidence import Evidence
from core.numerics.acoustics import add_noise, reverberate, synthetic_room, synthetic_tones
from core.numerics.spectra import HOP
from core.units import SAMPLE_RATE
from core.verification.decision import decide
from core.verification.methods import ENHANCERS, SCORERS, Method
from core.verification.summary import within_own_band

METHODS = [Method(enhancer, scorer) for enhancer in ENHANCERS for scorer in SCORERS]
HISS = np.random.default_rng(0).standard_normal(5 * SAMPLE_RATE, np.float32)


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
        ("alice-white-5db", "accept"),
        ("alice-other-words", "phrase_mismatch"),
        ("bob-4", "voice_mismatch"),
        ("bob-white-5db", "voice_mismatch"),
        ("carol-4", "voice_mismatch"),
    ],
)
def test_the_examples_get_their_verdicts(verdict, example, name, expected):
    assert verdict(example(name)) == expected


def test_every_method_tells_the_owner_from_an_impostor(engine, example, alice):
    owner, impostor = (
        engine.trial(engine.analyse(example(n)), alice) for n in ("alice-4", "bob-4")
    )
    for method in METHODS:
        assert engine.decide(owner, method).score > engine.decide(impostor, method).score
        assert engine.decide(impostor, method).decision == "reject"


@pytest.mark.parametrize(
    ("part", "reason"),
    [
        ("swapped", "phrase_mismatch"),
        ("one half twice", "phrase_mismatch"),
        ("backwards", "phrase_mismatch"),
        ("first half", "cut_off"),
        ("twice", "too_much_speech"),
    ],
)
def test_the_right_voice_with_the_words_rearranged_is_rejected(
    engine, verdict, example, part, reason
):
    samples = example("alice-4")
    middle = int(np.median(np.flatnonzero(engine.analyse(samples).speech))) * HOP
    first, second = np.split(samples, [middle])
    pieces = {
        "swapped": [second, first],
        "one half twice": [first, samples[:4000], first, samples[:4000]],
        "backwards": [samples[::-1]],
        "first half": [first],
        "twice": [samples, example("alice-5")],
    }
    assert verdict(np.concatenate(pieces[part])) == reason


@pytest.mark.parametrize("names", [("bob-4", "alice-4", "carol-4"), ("carol-4", "alice-5")])
def test_a_long_recording_is_not_searched_for_the_owner(verdict, example, names):
    assert verdict(np.concatenate([*map(example, names)])) == "too_much_speech"


@pytest.mark.parametrize("noise", ["white", "canteen"])
@pytest.mark.parametrize("first", ["alice-4", "bob-4"])
def test_two_tries_in_noise_are_too_much_speech(engine, verdict, example, first, noise):
    both, rng = np.concatenate([example(first), example("alice-5")]), np.random.default_rng(0)
    noisy = add_noise(both, engine.synthetic_noise(noise, len(both), rng), 10, rng)
    assert verdict(noisy) == "too_much_speech"


def test_a_rejection_of_clipped_audio_says_so(verdict, example):
    assert verdict(np.clip(example("bob-4") * 30, -1, 1)) == "clipped_audio"


@pytest.mark.parametrize("codec", [name for name in ENCODERS if name != "amr"])
def test_through_any_codec_only_the_owner_is_accepted(verdict, example, codec):
    owner, impostor = (transcode(example(name), codec) for name in ("alice-5", "carol-4"))
    assert (verdict(owner), verdict(impostor)) == ("accept", "voice_mismatch")


def test_the_same_evidence_gets_the_same_ruling_after_storage(engine, example, alice):
    outcome = engine.verify(engine.analyse(example("alice-white-5db")), alice, Method())
    stored = Evidence.model_validate_json(outcome.evidence.model_dump_json())
    assert vars(decide(stored, engine.policy(Method()))).items() <= vars(outcome).items()


def test_in_noise_the_default_decision_hears_the_enhanced_speech(engine, example, alice):
    trial = engine.trial(engine.analyse(example("alice-white-5db")), alice)
    enhanced, plain = (engine.decide(trial, Method(name)).scores for name in ("nnsc", "none"))
    assert enhanced["gmm"] == plain["gmm"] == plain["gmm_enhanced"] < enhanced["gmm_enhanced"]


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
    assert owner == ["accept"] * 6
    assert set(others) == {"voice_mismatch"}


@pytest.mark.parametrize(
    ("third", "code"),
    [
        (lambda example: example("alice-1") * 0.5, "duplicate_recording"),
        (lambda example: example("bob-3"), "different_speakers"),
        (lambda example: example("alice-other-words"), "different_phrases"),
        (lambda example: example("alice-3")[:9000], "too_little_speech"),
        (
            lambda example: add_noise(example("alice-3"), HISS, -1, np.random.default_rng(0)),
            "too_noisy",
        ),
        (lambda example: np.clip(example("alice-3") * 10, -1, 1), "clipped_audio"),
    ],
)
def test_enrolment_names_the_take_at_fault(engine, example, takes, third, code):
    (fault,) = engine.take_faults([*takes[:2], engine.analyse(third(example))], ["a", "b", "third"])
    assert (fault.take, fault.code, fault.detail[:5]) == (3, code, "third")


def test_every_faulty_take_is_listed(engine, example, takes):
    sent = [engine.analyse(np.zeros(9000, np.float32)), *takes, engine.analyse(example("bob-3"))]
    faults = engine.take_faults(sent, "abcde")
    assert [(each.take, each.code) for each in faults] == [
        (1, "too_little_speech"),
        (5, "different_speakers"),
    ]


def test_a_call_among_the_takes_does_not_narrow_the_voiceprint(engine, example, takes):
    call = engine.analyse(transcode(example("alice-5"), "g711"))
    voiceprint = engine.voiceprint(lambda: [*takes, call])
    probes = example("alice-4"), transcode(example("alice-4"), "g711")
    wide, narrow = (engine.trial(engine.analyse(each), voiceprint).measures for each in probes)
    assert (wide.band.name, wide.takes, narrow.band.name, narrow.takes) == (
        "WIDE",
        3,
        "TELEPHONE",
        4,
    )


def test_wideband_takes_added_to_a_telephone_enrolment_do_not_displace_it(engine, example, takes):
    call = engine.analyse(transcode(example("alice-5"), "g711"))
    voiceprint = engine.voiceprint(lambda: within_own_band([call, *takes], added=3))
    measures = engine.trial(engine.analyse(example("alice-4")), voiceprint).measures
    assert (measures.band.name, measures.takes) == ("TELEPHONE", 4)


def test_a_room_is_noticed_and_a_new_take_is_not_taken_for_one(engine, example, alice):
    def decay_lost(samples):
        return engine.trial(engine.analyse(samples), alice).measures.decay_lost_db

    rng = np.random.default_rng(0)
    takes = [example(f"alice-{number}") for number in range(4, 10)]
    in_rooms = [decay_lost(reverberate(take, synthetic_room(rng))) for take in takes]
    assert np.median(in_rooms) > 3 > max(map(decay_lost, takes))
