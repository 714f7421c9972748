"""What a stricter false-accept rate would have decided."""

from core.calibration.detectors import Evidence
from core.verification.engine import Engine
from core.verification.methods import Method


def stricter_settings(engine: Engine, method: Method) -> list[float]:
    """The rate in force, then each lower one that the calibration has evidence for."""
    supported = engine.calibration.pairs[method.pair].tail.rates
    lower = (rate for rate in reversed(supported) if rate < engine.false_accept_rate)
    return [engine.false_accept_rate, *lower]


def strictest_passed(engine: Engine, method: Method, evidence: Evidence) -> float:
    """The lowest of those settings at which this evidence reaches the threshold; else 1."""
    detector = engine.calibration.pairs[method.pair]
    for rate in reversed(stricter_settings(engine, method)):
        score, threshold = detector.judge(evidence, method.scorer, rate)
        if score >= threshold:
            return rate
    return 1.0
