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


def encoded(samples, container, codec, rate=48_000):
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, rate=rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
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


SILENCE = saved(np.zeros(2 * SAMPLE_RATE))
