"""Noise, rooms and channels: mixing them in, and making them up where no recording is at hand."""

import numpy as np
from numpy.random import Generator
from scipy import fft

from core.units import SAMPLE_RATE, TINY, Array, Decibels, Hertz, Samples, power_ratio

TELEPHONE_BAND: tuple[Hertz, Hertz] = (300.0, 3400.0)


def add_noise(speech: Samples, noise: Samples, snr: Decibels, rng: Generator) -> Samples:
    """Adds a random stretch of `noise`; the SNR is the ratio of mean powers over the whole."""
    start = rng.integers(max(len(noise) - len(speech), 1))
    stretch = np.resize(noise[start : start + len(speech)], len(speech))
    gain = np.sqrt(np.mean(speech**2) / (np.mean(stretch**2) * power_ratio(snr) + TINY))
    mixed: Samples = (speech + gain * stretch).astype(np.float32)
    return mixed


def reverberate(speech: Samples, response: Samples) -> Samples:
    """Convolves with a room response, keeping the length and the timing of the direct sound."""
    size = fft.next_fast_len(len(speech) + len(response), real=True)
    wet: Samples = fft.irfft(fft.rfft(speech, size) * fft.rfft(response, size), size)
    direct = int(np.argmax(np.abs(response)))
    return wet[direct : direct + len(speech)]


def equalise(samples: Samples, frequencies: Array, gains: Array) -> Samples:
    """Filters by a power response given at a few frequencies."""
    size = fft.next_fast_len(len(samples), real=True)
    response = np.interp(fft.rfftfreq(size, 1 / SAMPLE_RATE), frequencies, np.sqrt(gains))
    filtered: Samples = fft.irfft(fft.rfft(samples, size) * response.astype(np.float32), size)
    return filtered[: len(samples)]


def telephone_gains(frequencies: Array) -> Array:
    """The power response of a telephone line."""
    low, high = TELEPHONE_BAND
    return power_ratio(np.interp(frequencies, [low / 3, low, high, 4000], [-40, 0, 0, -120]))


def random_equaliser(rng: Generator, count: int, bands: int, spread: Decibels) -> Array:
    """Smooth power responses, shape (count, bands), whose ripples shrink as they get finer."""
    orders = np.arange(1, 9)
    ripples = np.cos(np.pi * orders[:, None] * np.linspace(0, 1, bands)) / orders[:, None] ** 0.7
    return power_ratio(spread * rng.standard_normal((count, len(orders))) @ ripples)


def synthetic_room(rng: Generator, *, direct: Decibels | None = None) -> Samples:
    """A direct sound, then noise that dies away, faster at high frequencies.

    `direct` is the direct-to-reverberant ratio; by default it is drawn from -10 to 10 dB.
    """
    time = np.arange(SAMPLE_RATE // 2) / SAMPLE_RATE
    reverberation_time = rng.uniform(0.15, 0.9)
    tail = rng.standard_normal(len(time)).astype(np.float32)
    low = equalise(tail, np.array([500, 5000]), np.array([1.0, 0.0]))
    decay = 10 ** (-3 * time / reverberation_time)
    response = (low * decay + (tail - low) * decay ** rng.uniform(1, 2)) * (time > 0.003)
    echoes = rng.uniform(-10, 10) if direct is None else -direct
    response *= np.sqrt(power_ratio(echoes) / np.sum(response**2))
    response[0] = 1
    return np.asarray(response, dtype=np.float32)


def synthetic_tones(rng: Generator, length: int) -> Samples:
    """Beeps, hums, sweeps, key tones or a tune: loud and harmonic, and not speech."""
    time = np.arange(length) / SAMPLE_RATE
    total = np.zeros(length)
    beats = time * rng.uniform(1, 8)
    note, into_note = beats.astype(int), beats % 1
    in_notes = rng.random() < 0.6
    envelope = (into_note < rng.uniform(0.4, 1.3)) * np.exp(-rng.choice([0, 0, 1, 4]) * into_note)
    harmonics = int(rng.choice([1, 1, 3, 6, 20]))
    for _ in range(rng.integers(1, 4)):
        pitch = np.exp(rng.uniform(np.log(90), np.log(700 if harmonics > 1 else 3000)))
        if in_notes:
            semitones = rng.integers(-6, 7, note[-1] + 1)[note]
            vibrato = rng.choice([0, 0, 0.01]) * np.sin(2 * np.pi * rng.uniform(4, 7) * time)
            bend, gate = 2 ** (semitones / 12) + vibrato, envelope
        else:
            bend = 1 + rng.choice([0, 0, 0.3]) * np.sin(2 * np.pi * rng.uniform(0.1, 2) * time)
            gate = np.sin(2 * np.pi * rng.uniform(0.3, 4) * time) > rng.choice([-2, 0])
        phase, slope = 2 * np.pi * np.cumsum(pitch * bend) / SAMPLE_RATE, rng.uniform(0.5, 2)
        for harmonic in range(1, max(min(harmonics, int(5500 / pitch)), 1) + 1):
            total += gate * np.sin(harmonic * phase) / harmonic**slope
    return total.astype(np.float32)
