"""Makes a calibration from a corpus, or refits one on labelled attempts."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from core.calibration.detectors import Calibration, Detector, LabelledEvidence
from core.calibration.fitting import Sample, fit_detector
from core.errors import SaysoError
from core.evaluation.corpora.corpus import Corpus
from core.scoring import phrase
from core.training.calibration_trials import Observation, conditions_for, observe
from core.verification.engine import shipped_calibration
from core.verification.methods import Method
from core.verification.pipeline import Pipeline
from core.verification.take_checks import weakest_splits
from core.verification.trial import MIN_SPEECH

MIN_SPEAKERS = 10
MIN_GENUINE = 100
MIN_IMPOSTORS = 3000  # with no error among them, the 95% bound is the default rate of 0.1%
MIN_WRONG_PHRASES = 300
_PLAINLY = 0.8  # standard deviations below the least alike of true enrolments


def calibrate_on_corpus(
    models: Path | None, encoder: str | None, corpus: Corpus, advance: Callable[[], None]
) -> str:
    """`advance` is called after each probe."""
    pipeline = Pipeline(models, encoder=encoder)
    _require_evidence(*_planned_trials(corpus), "The corpus gives")
    return fit(pipeline, corpus, list(observe(pipeline, corpus, advance))).model_dump_json()


def fit(pipeline: Pipeline, corpus: Corpus, observations: Sequence[Observation]) -> Calibration:
    scored = [each for each in observations if each.scores]
    genuine = sum(each.kind == "target" for each in scored)
    speakers = len({each.speaker for each in scored})
    _require_evidence(speakers, genuine, len(scored) - genuine, "The corpus's audible speech gives")
    pairs = {
        method.pair: fit_detector(_sample(scored, method), list(scored[0].scores[method]))
        for method in scored[0].scores
    }
    same_voice, same_phrase = _least_likenesses(pipeline, corpus)
    return Calibration(
        encoder_signature=pipeline.pretrained.signature.tolist() if pipeline.pretrained else None,
        pairs=pairs,
        phrase=_fit_phrase([each for each in observations if each.kind != "impostor"]),
        same_voice=same_voice,
        same_phrase=same_phrase,
    )


def calibrate_on_attempts(
    models: Path | None,
    encoder: str | None,
    attempts: Sequence[LabelledEvidence],
    in_force: str | None = None,
) -> str:
    """Refits each method that has enough attempts. What they do not cover stays as it was."""
    start = in_force or shipped_calibration(Pipeline(models, encoder=encoder))
    if start is None:
        raise SaysoError("too_little_evidence", "This encoder is new: calibrate it on a corpus.")
    calibration = Calibration.model_validate_json(start)
    by_pair: dict[str, list[LabelledEvidence]] = defaultdict(list)
    for attempt in attempts:
        if attempt.evidence:
            by_pair[attempt.method.pair].append(attempt)
    refitted = {}
    for rank, labelled in enumerate(sorted(by_pair.values(), key=len, reverse=True) or [[]]):
        genuine = sum(each.genuine for each in labelled)
        counts = len({each.claimed for each in labelled}), genuine, len(labelled) - genuine
        if rank == 0:
            _require_evidence(*counts, "The labelled attempts of the most used method give")
        if _enough(*counts):
            method = labelled[0].method
            prior = calibration.pairs[method.pair]
            trials = [
                (each.genuine, each.speaker, each.claimed, each.evidence) for each in labelled
            ]
            names = list(prior.fusion.weights) if prior.fusion else [method.scorer]
            refitted[method.pair] = fit_detector(Sample.of(trials), names, prior)
    return calibration.model_copy(update={"pairs": calibration.pairs | refitted}).model_dump_json()


def _sample(observations: Sequence[Observation], method: Method | None) -> Sample:
    return Sample.of(
        [
            (
                each.kind == "target",
                each.speaker,
                each.claimed,
                each.shared | each.scores[method] if method else each.shared,
            )
            for each in observations
        ]
    )


def _fit_phrase(own_voices: Sequence[Observation]) -> Detector:
    wrong = sum(each.kind != "target" for each in own_voices)
    if wrong < MIN_WRONG_PHRASES:
        raise SaysoError(
            "too_little_evidence",
            f"The corpus gives {wrong} trials of the right voice with wrong words, and "
            f"{MIN_WRONG_PHRASES} are needed. Give speakers a second phrase.",
        )
    return fit_detector(_sample(own_voices, None), phrase.MEASURES)


def _least_likenesses(pipeline: Pipeline, corpus: Corpus) -> tuple[float, float]:
    least = []
    for enrolment in corpus.enrolments:
        takes = [pipeline.analyse(take.load()) for take in enrolment.takes]
        if len(takes) > 1 and all(
            take.narrowed.quality.speech_seconds >= MIN_SPEECH for take in takes
        ):
            least.append([split.similarity for split in weakest_splits(pipeline.models, takes)])
    voice, words = np.quantile(least, 0.01, axis=0) - _PLAINLY * np.std(least, axis=0)
    return float(voice), float(words)


def _planned_trials(corpus: Corpus) -> tuple[int, int, int]:
    """Counted before the long work, so that a small corpus is refused at once."""
    enrolled: dict[tuple[str, str], list[str]] = defaultdict(list)
    for enrolment in corpus.enrolments:
        first = enrolment.takes[0]
        enrolled[first.group, first.phrase].append(first.speaker)
    genuine = impostors = 0
    for probe in corpus.probes:
        owners, repeats = enrolled[probe.group, probe.phrase], len(conditions_for(probe, ["any"]))
        genuine += repeats * (probe.speaker in owners)
        impostors += repeats * (len(owners) - owners.count(probe.speaker))
    return len({probe.speaker for probe in corpus.probes}), genuine, impostors


def _enough(speakers: int, genuine: int, impostors: int) -> bool:
    return speakers >= MIN_SPEAKERS and genuine >= MIN_GENUINE and impostors >= MIN_IMPOSTORS


def _require_evidence(speakers: int, genuine: int, impostors: int, subject: str) -> None:
    if not _enough(speakers, genuine, impostors):
        raise SaysoError(
            "too_little_evidence",
            f"{subject} {genuine} genuine and {impostors} impostor trials of {speakers} speakers. "
            f"Calibration needs {MIN_GENUINE} and {MIN_IMPOSTORS}, of {MIN_SPEAKERS}.",
        )
