"""An admin tries the methods on one recording. It is audited, and is no login attempt."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from app.runtime.context import Context
from app.usecases import audit
from app.usecases.callers import Caller
from app.usecases.voice.claims import Claim, Upload, find_enrolment, record_access
from core.audio.decoding import encode_wav
from core.features.recording import Recording
from core.numerics.acoustics import add_noise
from core.units import Decibels
from core.verification.decision import Decision, Reason
from core.verification.engine import Engine
from core.verification.methods import ENHANCERS, SCORERS, Enhancer, Method, Scorer
from core.verification.voiceprint import Voiceprint


@dataclass(frozen=True)
class Experiment:
    claim: Claim
    upload: Upload
    enhancer: Enhancer | None
    scorer: Scorer | None
    dictionary: str
    added_noise: str | None
    snr: Decibels
    seed: int


class MethodResult(BaseModel):
    model_config = ConfigDict(extra="ignore")

    enhancer: Enhancer
    scorer: Scorer
    decision: Decision = Field(description="As /verify decides, without the replay check.")
    reason: Reason | None
    score: float | None
    threshold: float
    scores: dict[str, float]


class ProbeQuality(BaseModel):
    model_config = ConfigDict(from_attributes=True, validate_by_name=True)

    speech_seconds: float
    snr_db: float
    narrowband: bool
    bandwidth_hz: float | None
    clarity_db: float = Field(
        validation_alias="mel_snr_db", description="The SNR averaged over mel bands."
    )
    decay_db: float = Field(description="How far sounds fall in 48 ms; less where a room echoes.")


class Comparison(BaseModel):
    model_version: str
    quality: ProbeQuality
    results: list[MethodResult]


def compare(context: Context, caller: Caller, experiment: Experiment) -> Comparison:
    engine, probe, voiceprint = _set_up(context, caller, "compare", experiment)
    trial = engine.trial(probe, voiceprint)
    results = []
    for enhancer, scorer in product(ENHANCERS, SCORERS):
        method = Method(enhancer, scorer, experiment.dictionary)
        if method.pair not in engine.calibration.pairs:
            continue
        if experiment.enhancer in (None, enhancer) and experiment.scorer in (None, scorer):
            outcome = engine.decide(trial, method)
            results.append(MethodResult(enhancer=enhancer, scorer=scorer, **vars(outcome)))
    quality = ProbeQuality.model_validate(probe.quality)
    return Comparison(model_version=engine.model_version, quality=quality, results=results)


def enhance(context: Context, caller: Caller, experiment: Experiment) -> bytes:
    engine, probe, voiceprint = _set_up(context, caller, "enhance", experiment)
    method = Method(experiment.enhancer or ENHANCERS[0], noise=experiment.dictionary)
    return encode_wav(engine.enhance(probe, voiceprint, method))


def _set_up(
    context: Context, caller: Caller, action: audit.Action, experiment: Experiment
) -> tuple[Engine, Recording, Voiceprint]:
    engine = context.engines.knowing(experiment.dictionary, experiment.added_noise)
    enrolment = find_enrolment(context, experiment.claim)
    samples = experiment.upload.samples()
    if experiment.added_noise:
        rng = np.random.default_rng(experiment.seed)
        noise = engine.synthetic_noise(experiment.added_noise, len(samples), rng)
        samples = add_noise(samples, noise, experiment.snr, rng)
    record_access(context, caller, action, experiment.claim)
    return engine, engine.analyse(samples), context.voiceprints.get(engine, enrolment)
