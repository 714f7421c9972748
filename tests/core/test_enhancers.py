import numpy as np
import pytest
from scipy import special

from core.enhancement import hard_ss, mmse, soft_ss, ssub, subtraction, wiener
from core.numerics.acoustics import add_noise
from core.numerics.spectra import hann, istft, mel_filters, stft
from core.units import decibels, power_ratio
from core.verification.methods import ENHANCERS, Method


@pytest.fixture(scope="module")
def power():
    """Noise of power one, with two louder stretches."""
    level = np.ones((120, 1))
    level[30:50], level[70:100] = 30, 4
    return (np.random.default_rng(0).exponential(level, (120, 40)) + 1e-6).astype(np.float32)


@pytest.mark.parametrize("length", [1, 255, 256, 257, 4000])
@pytest.mark.parametrize("window", [hann(512), np.hamming(320).astype(np.float32)])
def test_the_inverse_transform_returns_the_samples(length, window):
    samples = np.random.default_rng(length).standard_normal(length, np.float32)
    assert istft(stft(samples, window), length, window) == pytest.approx(samples, abs=1e-4)


def test_spectral_subtraction_follows_berouti(power):
    noise, expected = np.ones(40), []
    for frame in power:
        snr = 10 * np.log10(frame.sum() / noise.sum())
        excess = 5 if snr < -5 else 1 if snr > 20 else 4 - 0.15 * snr
        expected.append(np.maximum(frame - excess * noise, 0.002 * noise))
        if snr < 3:
            noise = 0.9 * noise + 0.1 * frame
    found = ssub.gains(power, np.ones(40, np.float32)) ** 2 * power
    assert found == pytest.approx(np.array(expected), rel=1e-3, abs=1e-4)


def test_the_wiener_filter_follows_scalart(power):
    noise, previous, expected = np.ones(40), np.ones(40), []
    for frame in power:
        posterior = frame / noise
        prior = 0.98 * previous + 0.02 * np.maximum(posterior - 1, 0)
        expected.append(np.sqrt(prior / (1 + prior)))
        previous = expected[-1] ** 2 * posterior
        if np.mean(posterior * prior / (1 + prior) - np.log1p(prior)) < 0.15:
            noise = 0.98 * noise + 0.02 * frame
    found = wiener.gains(power, np.ones(40, np.float32))
    assert found == pytest.approx(np.array(expected), abs=1e-3)


@pytest.mark.parametrize(
    ("prior", "posterior", "gain"), [(-10, 0, 0.1834), (0, 0, 0.3907), (10, 10, 0.895)]
)
def test_the_mmse_gain_has_the_known_values(prior, posterior, gain):
    found = mmse.magnitude_gain(power_ratio(np.array([prior])), float(power_ratio(posterior)))
    assert found == pytest.approx([gain], abs=1e-3)


def test_the_mmse_bias_has_the_known_values():
    assert mmse.bias(np.array([1e-9, 1])) == pytest.approx([1.582, 1.2707], abs=1e-3)


def test_mmse_follows_hendriks(power):
    noise, previous, expected = np.ones(40), np.ones(40), []
    for index, frame in enumerate(power.astype(float)):
        posterior = frame / noise
        likeliest = np.maximum(posterior - 1, 1e-9)
        heard = (1 / (1 + likeliest) ** 2 + likeliest / ((1 + likeliest) * posterior)) * frame
        prior = np.maximum(0.98 * previous / noise + 0.02 * (posterior - 1), 1e-4)
        bias = 1 / ((1 + prior) * special.gammainc(2, 1 / (1 + prior)) + np.exp(-1 / (1 + prior)))
        lowest = power[max(index - 49, 0) : max(index + 1, 50)].min(axis=0)
        noise = np.maximum(0.8 * noise + 0.2 * bias * heard, lowest)
        posterior = frame / noise
        prior = np.maximum(0.98 * previous / noise + 0.02 * (posterior - 1), 1e-4)
        gain = np.hstack([*map(mmse.magnitude_gain, prior[:, None], posterior, strict=False)])
        expected.append(gain)
        previous = gain**2 * frame
    found = mmse.gains(power, np.ones(40, np.float32))
    assert np.median(np.abs(decibels((found / expected) ** 2))) < 0.5  # the tables' step is 1 dB


def test_soft_subtracts_before_the_filters_and_hard_after(engine, example):
    probe, filters = engine.analyse(example("alice-white-5db")), mel_filters(24, 60.0, 4000.0)
    power, noise = probe.power[probe.scored], probe.noise

    def rule(heard, noise, excess):
        return np.maximum(heard - excess * noise, subtraction.FLOOR * noise)

    soft = soft_ss.enhance(probe, probe.scored, None).energies(filters)
    hard = hard_ss.enhance(probe, probe.scored, None).energies(filters)
    assert soft == pytest.approx(rule(power, noise, soft_ss.EXCESS) @ filters, rel=1e-3)
    after = rule(power @ filters, noise @ filters, hard_ss.EXCESS)
    assert hard == pytest.approx(after, rel=1e-3)


@pytest.mark.parametrize("opening", ["pause", "speech", "digital silence"])
@pytest.mark.parametrize("enhancer", sorted(set(ENHANCERS) - {"none"}))
def test_each_enhancer_removes_noise_however_the_recording_opens(
    engine, example, alice, enhancer, opening
):
    rng, clean = np.random.default_rng(0), example("alice-4")
    if opening == "speech":
        clean = clean[np.argmax(np.abs(clean) > 0.3 * clean.max()) :]
    noisy = add_noise(clean, rng.standard_normal(len(clean)), 0, rng)
    sent = np.pad(noisy, (8000, 0)) if opening == "digital silence" else noisy
    enhanced = engine.enhance(engine.analyse(sent), alice, Method(enhancer))

    def snr(heard):
        share = np.corrcoef(heard, clean)[0, 1] ** 2
        return decibels(share / (1 - share))

    assert snr(enhanced) > snr(noisy) + 2
