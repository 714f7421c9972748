import numpy as np
import pytest

from core.calibration.evidence import Evidence, Input, QualityMeasures
from core.calibration.fitting import LabelledEvidence, fit_detector, supported_margins
from core.errors import SaysoError
from core.features.bandwidth import Band

FIRST, SECOND = Input("first", False), Input("second", False)
QUIET, NOISY = (
    QualityMeasures(
        band=Band.WIDE,
        mel_snr_db=snr,
        speech_seconds=2,
        clipped_share=0,
        ends_in_speech=False,
        takes=3,
        enrolled_mel_snr_db=35,
        enrolled_seconds=2,
        enrolled_narrowband=False,
        decay_lost_db=0,
        resonance_similarity=0,
    )
    for snr in (30, -5)
)


def planted(rng, count, is_target):
    """Two independent scores with known likelihood ratios. Noise raises the first for everyone."""
    for noisy in rng.random(count) < 0.5:
        scores = {"first": rng.normal(2 * is_target) + 3 * noisy, "second": rng.normal(is_target)}
        yield LabelledEvidence(
            is_target, Evidence(quality=NOISY if noisy else QUIET, scores=scores)
        )


@pytest.fixture(scope="module")
def trials():
    rng = np.random.default_rng(0)
    return [*planted(rng, 3000, True), *planted(rng, 12000, False)]


def test_fusion_recovers_a_planted_likelihood_ratio(trials):
    detector = fit_detector(trials, [FIRST, SECOND], fused=True)
    for each in planted(np.random.default_rng(1), 30, True):
        first, second = each.evidence.scores.values()
        first -= 3 * (each.evidence.quality == NOISY)
        assert detector.score(each.evidence) == pytest.approx(2 * first - 2 + second - 0.5, abs=0.5)


def test_weights_are_matched_by_name_and_not_by_position(trials):
    detector = fit_detector(trials, [FIRST, SECOND], fused=True)
    stored = detector.model_dump()
    stored["fusion"]["offset"] = dict(reversed(stored["fusion"]["offset"].items()))
    evidence = trials[0].evidence
    assert detector.model_validate(stored).score(evidence) == pytest.approx(
        detector.score(evidence)
    )
    stored["fusion"]["offset"]["phase_of_the_moon"] = 1
    with pytest.raises(ValueError, match="phase_of_the_moon"):
        detector.model_validate(stored)


@pytest.mark.parametrize("quality", [QUIET, NOISY])
def test_the_threshold_holds_the_rate_in_each_condition(trials, quality):
    threshold = fit_detector(trials, [FIRST], fused=False).threshold(quality, 0.01)
    fresh = [each.evidence for each in planted(np.random.default_rng(2), 20000, False)]
    scores = np.array([each.scores["first"] for each in fresh if each.quality == quality])
    assert 0.005 < np.mean(scores >= threshold) < 0.012


def test_a_rate_beyond_the_evidence_is_refused(trials):
    with pytest.raises(SaysoError, match="supports false-accept rates"):
        fit_detector(trials, [FIRST], fused=False).thresholds.margin(1e-4)


def test_with_many_trials_the_threshold_passes_nearly_the_rate_asked_for():
    margins = np.random.default_rng(0).standard_normal(200_000)
    margin = supported_margins(margins, np.ones(len(margins)))[0.001]
    assert 0.0008 < np.mean(margins >= margin) < 0.001
