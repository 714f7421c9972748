"""From samples to a decision: the one way in for the service and the evaluator alike."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from core.calibration.detectors import Calibration
from core.enhancement.noises import NoiseLibrary, learn_noise_dictionary
from core.errors import SaysoError
from core.features.recording import Recording
from core.units import SAMPLE_RATE, Array, Samples, Seconds
from core.verification import take_checks
from core.verification.decision import Outcome, decide
from core.verification.methods import AUTO, Method
from core.verification.model_set import short_hash
from core.verification.pipeline import Pipeline
from core.verification.trial import Trial
from core.verification.voiceprint import Voiceprint

__all__ = ["Engine", "Outcome", "models_id", "shipped_calibration"]

MIN_NOISE: Seconds = 3.0
_SAME_ENCODER = 0.995  # cosine of the outputs for a fixed signal; two exports differ a little


def models_id(models: Path | None, encoder: str | None) -> str:
    return Pipeline(models, encoder=encoder).models_id


def shipped_calibration(pipeline: Pipeline) -> str | None:
    """The calibration beside the models that was fitted on them and on the same added encoder."""
    for path in sorted(pipeline.models.folder.glob("calibration*.json"), reverse=True):
        text = path.read_text()
        known = Calibration.model_validate_json(text).encoder_signature
        if known is None and pipeline.pretrained is None:
            return text
        if known is not None and pipeline.pretrained is not None:
            signature = pipeline.pretrained.signature
            if len(known) == len(signature) and np.dot(known, signature) > _SAME_ENCODER:
                return text
    return None


class Engine(Pipeline):
    """Never changes once made, so threads may share it."""

    def __init__(
        self,
        models: Path | None = None,
        *,
        encoder: str | None = None,
        false_accept_rate: float = 0.001,
        calibration: str | None = None,
    ) -> None:
        super().__init__(models, encoder=encoder)
        self.false_accept_rate = false_accept_rate
        calibration = calibration or shipped_calibration(self)
        if calibration is None:
            raise SaysoError(
                "encoder_not_calibrated" if encoder else "bad_models",
                f"Sayso has no calibration for {encoder or self.models.folder}. "
                "Run `sayso calibrate CORPUS` with the same settings first.",
            )
        self._calibrate(calibration)

    def _calibrate(self, text: str) -> None:
        self.calibration = Calibration.model_validate_json(text)
        for detector in self.calibration.pairs.values():
            detector.tail.margin(self.false_accept_rate)  # refuses a rate beyond the evidence
        self.model_version = f"{self.models_id}-{short_hash(text.encode())[:6]}"

    def with_calibration(self, calibration: str) -> Engine:
        engine = copy.copy(self)
        engine._calibrate(calibration)
        return engine

    def with_noises(self, noises: Mapping[str, Array]) -> Engine:
        engine = copy.copy(self)
        engine.noises = NoiseLibrary({**self.models.noises, **noises})
        return engine

    def check_takes(self, takes: Sequence[Recording], names: Sequence[str]) -> None:
        take_checks.check_takes(self.models, self.calibration, takes, names)

    def verify(self, probe: Recording, voiceprint: Voiceprint, method: Method) -> Outcome:
        return self.decide(self.trial(probe, voiceprint), method)

    def decide(self, trial: Trial, method: Method) -> Outcome:
        self._require_noise(method)
        return decide(trial, method, self.calibration, self.false_accept_rate)

    def enhance(self, probe: Recording, voiceprint: Voiceprint, method: Method) -> Samples:
        self._require_noise(method)
        return self.trial(probe, voiceprint).enhanced_audio(method)

    def _require_noise(self, method: Method) -> None:
        if method.noise != AUTO:
            self.noises.require(method.noise)

    def learn_noise(self, samples: Samples) -> Array:
        recording = self.analyse(samples)
        if (seconds := len(recording.samples) / SAMPLE_RATE) < MIN_NOISE:
            raise SaysoError(
                "too_little_noise",
                f"The recording holds {seconds:.1f} s of sound and needs {MIN_NOISE:g} s. "
                "Record the site for half a minute.",
            )
        if recording.speech.mean() > 0.2 and recording.quality.mel_snr_db > 10:
            raise SaysoError(
                "mostly_speech",
                "Someone speaks close to the microphone in this recording. "
                "Record the site with nobody speaking nearby.",
            )
        return learn_noise_dictionary(recording.samples)
