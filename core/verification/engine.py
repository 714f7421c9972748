"""From samples to a decision: the one way in for the service and the evaluator alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from core.calibration.calibration import Calibration, Policy
from core.calibration.evidence import Evidence
from core.enhancement.noises import NoiseLibrary
from core.errors import SaysoError
from core.features.bandwidth import Band
from core.features.quality import Quality
from core.features.recording import Recording
from core.units import Array, Samples
from core.verification import take_checks
from core.verification.decision import (
    Decision,
    Reason,
    decide,
    has_too_much_speech,
    is_plausible_voice,
    strictest_rate,
)
from core.verification.methods import AUTO, Method
from core.verification.models import Models, short_hash
from core.verification.take_checks import TakeFault
from core.verification.trial import Trial
from core.verification.voiceprint import PartStore, Voiceprint

CLEAR_ACCEPT_RATE = 0.0002
_SAME_ENCODER = 0.995  # cosine of the outputs for a fixed signal; two exports differ a little


@dataclass(frozen=True)
class Outcome:
    decision: Decision
    reason: Reason | None
    score: float | None
    threshold: float
    scores: dict[str, float]
    quality: Quality
    evidence: Evidence


def was_fitted_on(calibration: Calibration, models: Models) -> bool:
    known, loaded = calibration.encoder_signature, models.encoder_signature
    same_encoder = len(known) == len(loaded) and (
        not known or np.dot(known, loaded) > _SAME_ENCODER
    )
    return calibration.models == models.base_id and bool(same_encoder)


def shipped_calibration(models: Models) -> Calibration | None:
    """The one beside the models that was fitted on them, and on the same added encoder."""
    shipped = map(Calibration.model_validate_json, models.files.calibrations)
    return next((each for each in shipped if was_fitted_on(each, models)), None)


class Engine:
    """Models, a calibration and a site's noises. It never changes, so threads may share it."""

    def __init__(
        self,
        models: Models | None = None,
        calibration: Calibration | None = None,
        *,
        false_accept_rate: float = 0.001,
        site_noises: Mapping[str, Array] | None = None,
    ) -> None:
        self.models = models = models or Models()
        self.calibration = _checked(calibration or shipped_calibration(models), models)
        self.false_accept_rate = false_accept_rate
        self.noises = NoiseLibrary({**models.noises, **(site_noises or {})})
        self.model_version = f"{models.id}-{short_hash(self.calibration.model_dump_json())[:6]}"
        for pair in self.calibration.pairs:
            self.calibration.policy(pair, false_accept_rate)  # refuses a rate beyond the evidence
        recipes = models.recipes.items()
        self.part_keys = frozenset(
            r.key(name, band) for name, r in recipes for band in (None, *Band)
        )
        self.default_part_keys = frozenset(r.key(name) for name, r in recipes if r.prepared)

    @property
    def noise_names(self) -> tuple[str, ...]:
        return tuple(self.noises.dictionaries)

    def policy(self, method: Method, rate: float | None = None) -> Policy:
        return self.calibration.policy(method.pair, rate or self.false_accept_rate)

    def analyse(self, samples: Samples) -> Recording:
        return self.models.analyse(samples)

    def voiceprint(
        self, takes: Callable[[], Sequence[Recording]], store: PartStore | None = None
    ) -> Voiceprint:
        return self.models.voiceprint(takes, store)

    def trial(self, probe: Recording, voiceprint: Voiceprint) -> Trial:
        return Trial(self.models.scorers, self.noises, probe, voiceprint)

    def verify(
        self, probe: Recording, voiceprint: Voiceprint, method: Method, rate: float | None = None
    ) -> Outcome:
        return self.decide(self.trial(probe, voiceprint), method, rate)

    def decide(self, trial: Trial, method: Method, rate: float | None = None) -> Outcome:
        self._require_noise(method)
        policy = self.policy(method, rate)
        evidence = trial.evidence(method, policy.inputs)
        return Outcome(**vars(decide(evidence, policy)), quality=trial.quality, evidence=evidence)

    def enhance(self, probe: Recording, voiceprint: Voiceprint, method: Method) -> Samples:
        self._require_noise(method)
        return self.trial(probe, voiceprint).enhanced_audio(method)

    def synthetic_noise(self, name: str, length: int, rng: Generator) -> Samples:
        return self.noises.synthesise(name, length, rng)

    def take_faults(self, takes: Sequence[Recording], names: Sequence[str]) -> list[TakeFault]:
        policy = self.policy(take_checks.METHOD)
        return take_checks.take_faults(self.models, self.calibration, policy, takes, names)

    def check_added_take(self, take: Recording, voiceprint: Voiceprint) -> None:
        """As lenient as enrolment is, since the back end vouches for the speaker."""
        name, policy = "The take", self.policy(take_checks.METHOD)
        if fault := take_checks.quality_fault(take, name):
            raise SaysoError(*fault)
        evidence = self.trial(take, voiceprint).evidence(take_checks.METHOD, policy.inputs)
        other_words = policy.phrase.score(
            evidence
        ) < self.calibration.same_phrase or has_too_much_speech(evidence.quality)
        if other_words or policy.speaker.score(evidence) < self.calibration.same_speaker:
            same_voice = other_words and is_plausible_voice(evidence, policy)
            raise SaysoError(*take_checks.mismatch_fault(name, same_voice=same_voice))

    def is_clear_accept(self, probe: Recording, voiceprint: Voiceprint) -> bool:
        """Whether a voiceprint may learn from the probe, whatever method or rate accepted it."""
        policy = self.policy(Method())
        rate = min(CLEAR_ACCEPT_RATE, self.false_accept_rate)
        evidence = self.trial(probe, voiceprint).evidence(Method(), policy.inputs)
        return strictest_rate(evidence, policy) <= rate and not take_checks.quality_fault(probe, "")

    def _require_noise(self, method: Method) -> None:
        if method.noise != AUTO:
            self.noises.require(method.noise)


def _checked(calibration: Calibration | None, models: Models) -> Calibration:
    if calibration is None:
        raise SaysoError(
            "encoder_not_calibrated" if models.encoder else "bad_models",
            f"Sayso has no calibration for {models.encoder or models.folder}. "
            "Run `sayso calibrate CORPUS` with the same settings first.",
        )
    if not was_fitted_on(calibration, models):
        raise SaysoError(
            "bad_models",
            f"The calibration was fitted on other models than those in {models.folder}. "
            "Run `sayso calibrate CORPUS` with the same settings.",
        )
    return calibration
