import csv

import numpy as np
import pytest

from core.audio.decoding import decode, read_audio
from core.audio.tones import find_tones, without_tones
from core.errors import SaysoError
from tests.harness import EXAMPLES
from tests.service.sounds import TONES, encoded, samples_of, saved, sines, white_noise, with_tracks

ALICE, BOB = samples_of("alice-5"), samples_of("bob-4")
BEEP = sines([1000], 0.3)
RUSTLE = white_noise(12_000, 0.3) * np.hanning(12_000).astype(np.float32)


@pytest.mark.parametrize(
    "line",
    [
        lambda sound: sound,
        lambda sound: sound + white_noise(len(sound), 0.003),
        lambda sound: decode(encoded(sound, "wav", "pcm_mulaw", 8000)),
        lambda sound: decode(encoded(sound, "webm", "libopus")),
    ],
    ids=["clean", "hiss", "mu-law", "opus"],
)
@pytest.mark.parametrize("name", TONES)
def test_tones_are_taken_out(name, line):
    sound = line(TONES[name])
    rest = without_tones(sound)
    assert rest @ rest < 0.01 * (sound @ sound)


@pytest.mark.parametrize("name", TONES)
def test_speech_beside_tones_is_kept_whole(name):
    rest = without_tones(np.concatenate([TONES[name], ALICE, TONES[name]]))
    assert ALICE[3000:-3000].tobytes() in rest.tobytes()
    assert rest @ rest == pytest.approx(ALICE @ ALICE, rel=0.02)


@pytest.mark.parametrize("start", [0, 4000, 40_000], ids=["first", "in noise", "in speech"])
@pytest.mark.parametrize("pitch", [440, 1000, 5000])
def test_a_beep_over_other_sound_is_filtered_out(pitch, start):
    noisy = ALICE / 2 + white_noise(len(ALICE), 0.06)
    beep = np.pad(sines([pitch], 0.2), (start, len(ALICE) - start - 3200))
    rest = without_tones(noisy + beep)
    assert rest @ rest - noisy @ noisy < 0.05 * (beep @ beep)
    assert len(rest) > len(noisy) - 5000


@pytest.mark.parametrize("level", [0.1, 1, 3])
@pytest.mark.parametrize(("pitch", "harmonics"), [(50, 1), (50, 30), (1000, 1)])
def test_a_hum_beneath_speech_is_left_for_the_enhancers(pitch, harmonics, level):
    hum = sines([pitch], 4, harmonics=harmonics)[: len(ALICE)]
    assert not find_tones(ALICE + hum * level * ALICE.std() / hum.std()).any()


@pytest.mark.parametrize("length", [0, 1, 255, 256, 257, 1025, 5000])
def test_each_hop_of_any_recording_is_judged(length):
    assert len(find_tones(sines([440], 1)[:length])) == -(-length // 256)


def is_changed(path):
    samples = read_audio(path)
    return not np.array_equal(without_tones(samples), samples)


def test_the_example_voices_hold_no_tones():
    assert not [path for path in EXAMPLES.glob("*.wav") if is_changed(path)]


def test_mandarin_s_level_tones_are_speech(corpus):
    """`zh-2` has the steadiest vowels of the corpus."""
    with (corpus / "phrases.csv").open(encoding="utf-8") as manifest:
        paths = [row["path"] for row in csv.DictReader(manifest) if row["phrase"] == "zh-2"]
    assert len(paths) > 100
    assert not [path for path in paths if is_changed(corpus / path)]


@pytest.mark.parametrize("container", [("mp4", "aac"), ("matroska", "pcm_s16le")])
@pytest.mark.parametrize(
    "other", [0 * ALICE, BEEP, RUSTLE, TONES["tune"]], ids=["silence", "beep", "rustle", "tune"]
)
def test_the_speech_is_found_on_any_track(other, container):
    tracks = with_tracks([np.pad(other, 8000), ALICE / 10], *container)
    assert np.array_equal(decode(tracks), decode(tracks, channel=1))


@pytest.mark.parametrize("other", [BEEP, RUSTLE], ids=["beep", "rustle"])
def test_a_sound_on_the_other_channel_is_not_speech(other):
    stereo = saved(np.stack([np.pad(other, (0, len(ALICE) - len(other))), ALICE], axis=1))
    assert np.array_equal(decode(stereo), ALICE)


def test_a_call_with_a_track_for_each_side_needs_its_channel_named():
    call = with_tracks([np.concatenate([BEEP, BOB]), np.pad(ALICE, (len(BOB), 0))])
    with pytest.raises(SaysoError, match="Channels 0 and 1 hold different speech"):
        decode(call)
    assert decode(call, channel=1)[len(BOB) :] == pytest.approx(ALICE, abs=1e-4)
