import numpy as np
import pytest
from scipy.signal import resample_poly

from core.features.bandwidth import Band
from core.numerics.acoustics import add_noise, equalise
from core.verification.methods import Method


def hiss(samples, snr):
    rng = np.random.default_rng(0)
    return add_noise(samples, rng.standard_normal(len(samples), np.float32), snr, rng)


def cut_at(samples, top):
    return equalise(samples, np.array([top - 50, top + 50]), np.array([1.0, 0.0]))


def interpolated(line):
    return np.interp(np.arange(2 * len(line)) / 2, np.arange(len(line)), line)


def packet_by_packet(line):
    return np.concatenate(
        [resample_poly(each, 2, 1) for each in line[: len(line) // 160 * 160].reshape(-1, 160)]
    )


@pytest.mark.parametrize("top", [4000, 5000, 5500, 6500, 7500])
def test_a_cut_off_is_measured_and_the_owner_accepted(engine, example, alice, top):
    probe = engine.analyse(cut_at(example("alice-5"), top))
    assert probe.quality.bandwidth_hz == pytest.approx(top, abs=250)
    assert engine.verify(probe, alice, Method()).decision == "accept"


@pytest.mark.parametrize(
    "upsample",
    [
        interpolated,
        packet_by_packet,
        lambda line: line.repeat(2),
        lambda line: hiss(resample_poly(line, 2, 1), 40),
    ],
    ids=["interpolated", "packet by packet", "repeated", "with hiss"],
)
def test_upsampled_telephone_audio_is_still_narrowband(engine, example, alice, upsample):
    probe = engine.analyse(upsample(resample_poly(example("alice-6"), 1, 2)).astype(np.float32))
    assert probe.quality.narrowband
    assert engine.verify(probe, alice, Method()).decision == "accept"


@pytest.mark.parametrize("snr", [0, 10, 20, 40])
def test_noise_does_not_make_speech_narrowband(engine, example, snr):
    assert engine.analyse(hiss(example("bob-4"), snr)).quality.band is Band.WIDE


def test_silence_has_no_bandwidth(engine):
    assert engine.analyse(np.zeros(16_000, np.float32)).quality.bandwidth_hz is None
