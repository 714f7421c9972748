"""Uploads made from the example takes."""

import io

import av
import numpy as np
import soundfile

from core.audio.decoding import decode
from core.units import SAMPLE_RATE
from tests.harness import audio_bytes


def samples_of(audio):
    return decode(audio_bytes(audio))


def saved(samples, rate=SAMPLE_RATE, file_format="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format=file_format, subtype=subtype)
    return file.getvalue()


def encoded(samples, container, codec, rate=48_000, layout="mono", **options):
    return with_tracks([samples], container, codec, rate, layout, **options)


def with_tracks(
    tracks, container="matroska", codec="pcm_s16le", rate=SAMPLE_RATE, layout="mono", **options
):
    file = io.BytesIO()
    with av.open(file, "w", container, container_options=options) as output:
        streams = [output.add_stream(codec, rate=rate, layout=layout) for _ in tracks]
        if codec == "wmav2":
            streams[0].codec_context.bit_rate = 64_000  # it has no default
        for stream, samples in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None].copy(), format="flt", layout="mono")
            frame.sample_rate = SAMPLE_RATE
            output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def white_noise(length, level=0.05):
    return (level * np.random.default_rng(0).standard_normal(length)).astype(np.float32)


def with_noise(samples, snr_db):
    return (samples + white_noise(len(samples), samples.std() * 10 ** (-snr_db / 20))) / 2


def call_between(left, right):
    """A recorded call: each party speaks in turn, on a channel of their own."""
    left, right = samples_of(left), samples_of(right)
    return saved(np.stack([np.pad(left, (0, len(right))), np.pad(right, (len(left), 0))], axis=1))


def sines(pitches, seconds, *, harmonics=1, decay=0, pause=0):
    time = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    partials = [(pitch * n, 1 / n) for pitch in pitches for n in range(1, harmonics + 1)]
    sound = sum(level * np.sin(2 * np.pi * pitch * time) for pitch, level in partials)
    sound *= 0.4 * np.exp(-decay * time) / np.abs(sound).max()
    return np.pad(sound, (0, round(pause * SAMPLE_RATE))).astype(np.float32)


NOTES = (131, 147, 165, 196, 220, 175, 262, 147)
KEYS = [(row, column) for row in (697, 770, 852, 941) for column in (1209, 1336, 1477)]
TONES = {
    "keys": np.concatenate([sines(key, 0.2, pause=0.2) for key in KEYS]),
    "dialled keys": np.concatenate([sines(key, 0.05, pause=0.05) for key in KEYS]),
    "dial tone": sines([350, 440], 3),
    "ringing": sines([440, 480], 2, pause=1),
    "double ring": np.tile(sines([400, 450], 0.4, pause=0.2), 4),
    "busy": np.tile(sines([480, 620], 0.25, pause=0.25), 5),
    "beeps": np.tile(sines([800], 0.15, harmonics=4, pause=0.3), 5),
    "tune": np.concatenate([sines([note], 0.3, harmonics=8, decay=4) for note in NOTES]),
    "chords": np.concatenate([sines([n, n * 1.26, n * 1.5], 0.5, harmonics=4) for n in NOTES]),
}
SILENCE = saved(np.zeros(2 * SAMPLE_RATE))
