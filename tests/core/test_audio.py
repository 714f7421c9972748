import io

import numpy as np
import pytest
import soundfile

from core.audio.decoding import MAX_SECONDS, decode, encode_flac
from core.errors import SaysoError


def saved(samples, rate=16_000, file_format="WAV", subtype="PCM_16"):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format=file_format, subtype=subtype)
    return file.getvalue()


def tone(rate, seconds=0.5):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(round(rate * seconds)) / rate)


@pytest.mark.parametrize("rate", [8000, 11_025, 16_000, 44_100, 192_000])
@pytest.mark.parametrize(
    "form", [("WAV", "PCM_U8"), ("WAV", "DOUBLE"), ("WAVEX", "PCM_24"), ("FLAC", "PCM_16")]
)
def test_any_rate_and_depth_decodes_to_the_same_samples(rate, form):
    samples = decode(saved(tone(rate), rate, *form))
    assert samples[100:7900] == pytest.approx(tone(16_000)[100:7900], abs=0.02)


def test_a_quiet_take_keeps_its_detail_when_stored(example):
    quiet = example("alice-1") * 1e-4
    assert np.corrcoef(decode(encode_flac(quiet)), quiet)[0, 1] > 0.999999


@pytest.mark.parametrize("other", [1, -1, 0.3, 0])
def test_one_voice_on_two_channels_needs_no_choice(example, other):
    speech = example("alice-4")
    heard = decode(saved(np.stack([other * speech, speech], axis=1)))
    assert abs(np.corrcoef(heard, speech)[0, 1]) > 0.999


def test_a_call_needs_its_channel_named(example):
    alice, bob = example("alice-4"), example("bob-4")
    call = saved(np.stack([np.pad(alice, (0, len(bob))), np.pad(bob, (len(alice), 0))], axis=1))
    with pytest.raises(SaysoError, match="Set `channel`"):
        decode(call)
    assert decode(call, channel=1)[len(alice) :] == pytest.approx(bob, abs=1e-4)


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda: b"", "unreadable_audio"),
        (lambda: b"ffconcat version 1.0\nfile 'alice-1.wav'\n", "unreadable_audio"),
        (lambda: saved(np.full(800, np.inf), subtype="FLOAT"), "unreadable_audio"),
        (lambda: saved(tone(4000), 4000), "unsupported_sample_rate"),
        (lambda: saved(np.zeros((800, 9))), "too_many_channels"),
        (lambda: saved(np.zeros(8000 * (MAX_SECONDS + 1)), 8000, "FLAC"), "audio_too_long"),
    ],
)
def test_bad_audio_is_refused_with_its_cause(make, code):
    with pytest.raises(SaysoError) as refusal:
        decode(make())
    assert refusal.value.code == code


def test_a_tag_that_is_not_utf_8_is_ignored():
    file = io.BytesIO()
    with soundfile.SoundFile(file, "w", 16_000, 1, "PCM_16", format="WAV") as tagged:
        tagged.artist = "Rene"
        tagged.write(tone(16_000))
    in_latin_1 = file.getvalue().replace(b"Rene", "René".encode("latin-1"))
    assert b"Ren\xe9" in in_latin_1
    assert decode(in_latin_1) == pytest.approx(tone(16_000), abs=1e-4)
