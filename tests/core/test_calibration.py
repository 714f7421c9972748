import numpy as np
import pytest

from core.calibration.fitting import Sample, fit_detector, supported_margins
from core.errors import SaysoError


def planted(rng, count, right):
    """Two independent scores with known likelihood ratios. Noise raises the first for everyone."""
    for _ in range(count):
        speaker, other = rng.choice(60, 2, replace=False)
        clarity = rng.choice([30.0, -5.0])
        evidence = {
            "clarity": clarity,
            "enrolled_clarity": 35.0,
            "decay_lost": 0.0,
            "speech_seconds": 2.0,
            "narrowband": 0.0,
            "enrolled_narrowband": 0.0,
            "first": rng.normal(2 * right) + 3 * (clarity < 0),
            "second": rng.normal(1 * right),
        }
        yield right, str(speaker), str(speaker if right else other), evidence


@pytest.fixture(scope="module")
def sample():
    rng = np.random.default_rng(0)
    return Sample.of([*planted(rng, 3000, True), *planted(rng, 12000, False)])


def test_fusion_recovers_a_planted_likelihood_ratio(sample):
    fusion = fit_detector(sample, ["first", "second"]).fusion
    for *_, evidence in planted(np.random.default_rng(1), 30, True):
        first = evidence["first"] - 3 * (evidence["clarity"] < 0)
        assert fusion(evidence) == pytest.approx(2 * first - 2 + evidence["second"] - 0.5, abs=0.5)


@pytest.mark.parametrize("clarity", [30.0, -5.0])
def test_the_threshold_holds_the_rate_in_each_circumstance(sample, clarity):
    detector = fit_detector(sample, ["first"])
    fresh = [each[3] for each in planted(np.random.default_rng(2), 20000, False)]
    judged = [detector.judge(each, "first", 0.01) for each in fresh if each["clarity"] == clarity]
    assert 0.003 < np.mean([score >= threshold for score, threshold in judged]) < 0.012


def test_a_rate_beyond_the_evidence_is_refused(sample):
    with pytest.raises(SaysoError, match="supports false-accept rates"):
        fit_detector(sample, ["first"]).tail.margin(1e-4)


def test_errors_of_one_pair_of_speakers_count_as_less_sure():
    rng = np.random.default_rng(0)
    margins = np.sort(rng.standard_normal(20000))
    speaker, claimed = rng.integers(20, size=20000), rng.integers(20, 40, size=20000)
    spread_out = supported_margins(margins, speaker, claimed)[0.005]
    speaker[-100:], claimed[-100:] = 0, 20
    assert supported_margins(margins, speaker, claimed)[0.005] > spread_out + 0.1
