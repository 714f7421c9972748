"""Ways to alter a stolen recording before replaying it."""

import io
from collections.abc import Callable, Mapping
from functools import partial

import av
import numpy as np
from numpy.random import Generator
from scipy import signal

from core.audio.decoding import decode
from core.numerics.acoustics import TELEPHONE_BAND, add_noise, reverberate
from core.units import SAMPLE_RATE, Decibels, Samples

Disguise = Callable[[Samples, Generator], Samples]


def transcode(samples: Samples, container: str, codec: str, rate: int, bit_rate: int) -> Samples:
    scaled = (0.7 * samples / np.abs(samples).max()).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(scaled[None], format="flt", layout="mono")
    frame.sample_rate = SAMPLE_RATE
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, rate=rate, layout="mono", bit_rate=bit_rate)
        assert isinstance(stream, av.AudioStream)
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return decode(file.getvalue())


def trim(samples: Samples, rng: Generator) -> Samples:
    """Cuts up to a quarter of a second from each end, by any number of samples."""
    start, end = rng.integers(1, SAMPLE_RATE // 4, 2)
    return samples[start:-end]


def at_speed(samples: Samples, speed: float) -> Samples:
    positions = np.arange(len(samples))
    return np.asarray(np.interp(np.arange(0, len(samples), speed), positions, samples), np.float32)


def telephone(samples: Samples, _: Generator) -> Samples:
    """A causal filter, which turns the phases as a real line does, then G.711 at 8 kHz."""
    line = signal.butter(4, TELEPHONE_BAND, "bandpass", fs=SAMPLE_RATE, output="sos")
    return transcode(signal.sosfilt(line, samples), "wav", "pcm_mulaw", 8000, 64_000)


def noisy(noise: Samples, snr: Decibels, samples: Samples, rng: Generator) -> Samples:
    return add_noise(samples, noise, snr, rng)


def disguises(noises: Mapping[str, Samples]) -> dict[str, Disguise]:
    """Those that the replay check is built to see through."""
    return {
        "gain -30 dB, inverted": lambda samples, _: samples * -0.03,
        "gain until it clips": lambda samples, _: np.clip(4 * samples / samples.max(), -1, 1),
        "MP3 32 kbit/s": lambda samples, _: transcode(samples, "mp3", "libmp3lame", 16000, 32_000),
        "AAC 32 kbit/s": lambda samples, _: transcode(samples, "mp4", "aac", 16000, 32_000),
        "Opus 24 kbit/s": lambda samples, _: transcode(samples, "ogg", "libopus", 16000, 24_000),
        "Opus 12 kbit/s": lambda samples, _: transcode(samples, "ogg", "libopus", 16000, 12_000),
        "telephone": telephone,
        **{
            f"{name} {snr} dB": partial(noisy, noise, snr)
            for name, noise in noises.items()
            for snr in (10, 0)
        },
    }


def harder_disguises(room: Samples) -> dict[str, Disguise]:
    """Those that scramble the phases, and so mark the check's limits."""
    return {
        "through a room": lambda samples, _: reverberate(samples, room),
        "1% faster": lambda samples, _: at_speed(samples, 1.01),
    }
