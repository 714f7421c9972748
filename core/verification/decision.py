"""From a trial's evidence to accept, reject or inconclusive: pure functions of their arguments."""

from dataclasses import dataclass, field
from typing import Literal

from core.calibration.calibration import Policy
from core.calibration.evidence import Evidence, QualityMeasures
from core.units import Decibels

Decision = Literal["accept", "reject", "inconclusive"]
Reason = Literal[
    "voice_mismatch",
    "phrase_mismatch",
    "too_noisy",
    "too_little_speech",
    "too_much_speech",
    "clipped_audio",
    "cut_off",
]

MIN_MEL_SNR: Decibels = -9.0
MIN_PHRASE_SCORE = 0.5  # a log-likelihood ratio against wrong phrases, near misses among them
MAX_CLIPPED = 0.05  # of the spoken samples; clipping makes all voices alike
# More speech than this could hold several people's tries, or the phrase among other words.
MAX_SPEECH_RATIO = 1.8
_CUT_OFF_RATIO = 0.8
_PLAUSIBLE_VOICE_RATE = 0.1


@dataclass(frozen=True)
class Ruling:
    decision: Decision
    reason: Reason | None
    score: float | None
    threshold: float
    scores: dict[str, float] = field(default_factory=dict)


def decide(evidence: Evidence, policy: Policy) -> Ruling:
    quality = evidence.quality
    threshold = policy.speaker.threshold(quality, policy.false_accept_rate)
    if not evidence.scores:
        return Ruling("inconclusive", "too_little_speech", None, threshold)
    score, phrase_score = policy.speaker.score(evidence), policy.phrase.score(evidence)
    right_voice = score >= threshold
    right_phrase = phrase_score >= MIN_PHRASE_SCORE
    decision: Decision = "reject"
    reason: Reason | None
    if quality.mel_snr_db < MIN_MEL_SNR:
        decision, reason = "inconclusive", "too_noisy"
    elif has_too_much_speech(quality):
        decision, reason = "inconclusive", "too_much_speech"
    elif right_voice and right_phrase:
        decision, reason = "accept", None
    elif quality.clipped_share > MAX_CLIPPED:
        reason = "clipped_audio"
    # Other words lower every score, so a voice that is merely plausible is not what failed.
    elif not (right_voice or is_plausible_voice(evidence, policy)):
        reason = "voice_mismatch"
    elif (
        quality.ends_in_speech
        and quality.speech_seconds < _CUT_OFF_RATIO * quality.enrolled_seconds
    ):
        reason = "cut_off"
    else:
        reason = "voice_mismatch" if right_phrase else "phrase_mismatch"
    scores = policy.speaker.parts(evidence) | {"phrase": phrase_score}
    return Ruling(decision, reason, score, threshold, scores)


def has_too_much_speech(quality: QualityMeasures) -> bool:
    return quality.speech_seconds > MAX_SPEECH_RATIO * quality.enrolled_seconds


def is_plausible_voice(evidence: Evidence, policy: Policy) -> bool:
    least = policy.voice.thresholds(evidence.quality, _PLAUSIBLE_VOICE_RATE)
    return policy.voice.score(evidence) >= least


def stricter_rates(policy: Policy) -> list[float]:
    """The policy's rate, then each lower one that the calibration has evidence for."""
    supported = reversed(policy.speaker.thresholds.rates)
    return [policy.false_accept_rate, *(at for at in supported if at < policy.false_accept_rate)]


def strictest_rate(evidence: Evidence, policy: Policy) -> float:
    """The lowest of `stricter_rates` at which this is accepted; infinite if there is none."""
    ruling = decide(evidence, policy)
    if ruling.decision != "accept" or ruling.score is None:
        return float("inf")
    threshold = policy.speaker.threshold
    return min(
        at for at in stricter_rates(policy) if ruling.score >= threshold(evidence.quality, at)
    )
