"""From a trial's evidence to accept, reject or inconclusive."""

from dataclasses import dataclass
from typing import Literal

from core.calibration.detectors import Calibration, Evidence
from core.features.recording import Quality
from core.units import Decibels
from core.verification.methods import Method
from core.verification.trial import Trial

Decision = Literal["accept", "reject", "inconclusive"]
Reason = Literal["voice_mismatch", "phrase_mismatch", "too_noisy", "too_little_speech"]

MIN_MEL_SNR: Decibels = -9.0
WRONG_PHRASE_RATE = 0.01
# More speech than this could hold several people's tries, or the phrase among other words.
MAX_SPEECH_RATIO = 1.8
# In noise, some of the background is taken for speech.
MAX_SPEECH_RATIO_IN_NOISE, _NOISY = 2.5, 15.0
_PLAUSIBLE_VOICE_RATE = 0.1
_UNENHANCED_ENCODER = Method("none", "encoder")


@dataclass(frozen=True)
class Outcome:
    decision: Decision
    reason: Reason | None
    score: float | None
    threshold: float
    scores: dict[str, float]
    quality: Quality
    evidence: dict[str, float]


def decide(trial: Trial, method: Method, calibration: Calibration, rate: float) -> Outcome:
    detector = calibration.pairs[method.pair]
    if not trial.has_speech:
        threshold = detector.tail.threshold(trial.circumstances(), rate)
        return Outcome("inconclusive", "too_little_speech", None, threshold, {}, trial.quality, {})
    evidence = trial.evidence(method)
    score, threshold = detector.judge(evidence, method.scorer, rate)
    phrase_score, phrase_threshold = calibration.phrase.judge(evidence, "", WRONG_PHRASE_RATE)
    most = MAX_SPEECH_RATIO_IN_NOISE if evidence["clarity"] < _NOISY else MAX_SPEECH_RATIO
    overlong = evidence["speech_seconds"] > most * evidence["enrolled_seconds"]
    decision: Decision = "reject"
    reason: Reason | None
    if trial.quality.mel_snr_db < MIN_MEL_SNR:
        decision, reason = "inconclusive", "too_noisy"
    elif overlong or not phrase_score >= phrase_threshold:
        # Other words lower every score, so a voice that is merely plausible is not what failed.
        right_voice = score >= threshold or _plausible_voice(trial, evidence, calibration)
        reason = "phrase_mismatch" if right_voice else "voice_mismatch"
    elif score >= threshold:
        decision, reason = "accept", None
    else:
        reason = "voice_mismatch"
    scores = trial.scores(method) | {"phrase": phrase_score}
    return Outcome(decision, reason, score, threshold, scores, trial.quality, evidence)


def _plausible_voice(trial: Trial, evidence: Evidence, calibration: Calibration) -> bool:
    tail = calibration.pairs[_UNENHANCED_ENCODER.pair].tail
    score = trial.scores(_UNENHANCED_ENCODER)["encoder"]
    return score >= tail.threshold(evidence, _PLAUSIBLE_VOICE_RATE)
