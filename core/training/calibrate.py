"""Makes a calibration from a corpus, or refits one on labelled attempts."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from core.calibration.calibration import Calibration
from core.calibration.detector import Detector
from core.calibration.evidence import Evidence, Input
from core.calibration.fitting import LabelledEvidence, fit_detector
from core.errors import SaysoError
from core.evaluation.corpora.conditions import CLEAN
from core.evaluation.corpora.corpus import Corpus, Take
from core.evaluation.corpora.protocol import Kind, Protocol
from core.evaluation.trial_loop import Label
from core.scoring.interface import Use
from core.training.calibration_trials import SCENARIOS_PER_PROBE, Observation, Wanted, observe
from core.verification import take_checks
from core.verification.methods import ENHANCERS, FUSION, SCORERS, Method
from core.verification.models import Models

ALL_METHODS = tuple(Method(enhancer, scorer) for enhancer in ENHANCERS for scorer in SCORERS)
MIN_SPEAKERS = 10
MIN_GENUINE = 100
MIN_IMPOSTORS = 3000  # with no error among them, the 95% bound is the default rate of 0.1%
MIN_WRONG_PHRASES = 300
IMPOSTORS_PER_PROBE = 24
# Methods whose scores the default does not need get about so many impostor trials, to save time.
BASELINE_IMPOSTORS = 20_000
_PLAIN = take_checks.METHOD.enhancer
_REFUSED_PAIRS = 0.01  # of an owner's takes on two devices, so many count as plainly different


@dataclass(frozen=True)
class LabelledAttempt:
    method: Method
    claimed: str
    genuine: bool
    evidence: Evidence


def inputs_of(models: Models, method: Method) -> list[Input]:
    if method.scorer == FUSION:
        return models.inputs_for(Use.FUSION) + models.inputs_for(Use.ENHANCED_FUSION)
    return [Input(method.scorer, True)]


def calibrate_on_corpus(models: Models, corpus: Corpus, advance: Callable[[], None]) -> Calibration:
    """`advance` is called after each probe."""
    return fit(models, gather(models, corpus, ALL_METHODS, advance))


def gather(
    models: Models,
    corpus: Corpus,
    methods: Sequence[Method],
    advance: Callable[[], None],
    *,
    wrong_phrase: bool = True,
) -> list[Observation]:
    speakers, genuine, impostors = _planned_trials(corpus)
    _require_evidence(speakers, genuine, impostors, "The corpus gives")
    checks = {_PLAIN: frozenset(models.inputs_for(Use.PHRASE) + models.inputs_for(Use.VOICE))}
    checks = checks if wrong_phrase else {}
    usual = [m for m in methods if m in (Method(), take_checks.METHOD)] or methods
    few, every = (_wanted(models, each, checks) for each in (usual, methods))

    def wanted(take: Take, label: Label) -> Wanted:
        if label.kind not in ("target", "impostor"):
            return checks
        return (
            every
            if zlib.crc32(take.name.encode()) / 2**32 < BASELINE_IMPOSTORS / impostors
            else few
        )

    protocol = Protocol(models, corpus, impostors=IMPOSTORS_PER_PROBE, wrong_phrase=wrong_phrase)
    observations = list(observe(protocol, wanted, advance))
    kinds = Counter(each.label.kind for each in observations)
    speakers = len({each.label.speaker for each in observations})
    _require_evidence(
        speakers, kinds["target"], kinds["impostor"], "The corpus's audible speech gives"
    )
    return observations


def fit(
    models: Models, observations: Sequence[Observation], methods: Sequence[Method] = ALL_METHODS
) -> Calibration:
    """`observations` may hold more scores than these models give, as of an added encoder."""
    pairs = fit_pairs(models, observations, methods)
    # Another phrase's enrolment is always clean, so it stands only beside clean targets.
    alike = [
        each
        for each in observations
        if not each.label.other_phrase or each.scenario.enrolment.condition == CLEAN
    ]
    wrong_phrases = _labelled(
        alike, _PLAIN, ("target",), ("wrong_phrase", "reordered", "near_miss")
    )
    if (wrong := sum(not each.is_target for each in wrong_phrases)) < MIN_WRONG_PHRASES:
        raise SaysoError(
            "too_little_evidence",
            f"The corpus gives {wrong} trials of the right voice with wrong words, and "
            f"{MIN_WRONG_PHRASES} are needed. Give speakers a second phrase.",
        )
    phrase = fit_detector(wrong_phrases, models.inputs_for(Use.PHRASE), fused=True)
    voices = _labelled(observations, _PLAIN, ("target", "wrong_phrase"), ("impostor",))
    take_pairs = [
        each.evidence[_PLAIN]
        for each in observations
        if each.label.kind == "target"
        and each.evidence[_PLAIN].quality.takes == 1
        and each.evidence[_PLAIN].quality.mel_snr_db >= take_checks.MIN_MEL_SNR
    ]
    same_speaker, same_phrase = (
        float(np.quantile([*map(detector.score, take_pairs)], _REFUSED_PAIRS))
        for detector in (pairs[take_checks.METHOD.pair], phrase)
    )
    return Calibration(
        models=models.base_id,
        encoder_signature=models.encoder_signature,
        pairs=pairs,
        phrase=phrase,
        voice=fit_detector(voices, models.inputs_for(Use.VOICE), fused=True),
        same_speaker=same_speaker,
        same_phrase=same_phrase,
    )


def fit_pairs(
    models: Models, observations: Sequence[Observation], methods: Sequence[Method]
) -> dict[str, Detector]:
    pairs = {}
    for method in methods:
        inputs = inputs_of(models, method)
        trials = _labelled(observations, method.enhancer, ("target",), ("impostor",))
        scored = [each for each in trials if inputs[-1].key() in each.evidence.scores]
        shares = {each: models.scorers[each.scorer].sitting_share for each in inputs}
        pairs[method.pair] = fit_detector(
            scored, inputs, fused=method.scorer == FUSION, sitting_shares=shares
        )
    return pairs


def calibrate_on_attempts(start: Calibration, attempts: Iterable[LabelledAttempt]) -> Calibration:
    """Refits each method that has enough attempts. What they do not cover stays as it was."""
    by_pair: dict[str, list[LabelledAttempt]] = defaultdict(list)
    for attempt in attempts:
        prior = start.pairs.get(attempt.method.pair)
        if prior and all(each.key() in attempt.evidence.scores for each in prior.inputs):
            by_pair[attempt.method.pair].append(attempt)
    refitted = {}
    for rank, own in enumerate(sorted(by_pair.values(), key=len, reverse=True) or [[]]):
        genuine = sum(each.genuine for each in own)
        counts = len({each.claimed for each in own}), genuine, len(own) - genuine
        if rank == 0:
            _require_evidence(*counts, "The labelled attempts of the most used method give")
        if _enough(*counts):
            prior = start.pairs[pair := own[0].method.pair]
            trials = [LabelledEvidence(each.genuine, each.evidence) for each in own]
            refitted[pair] = fit_detector(
                trials, prior.inputs, fused=bool(prior.fusion), prior=prior
            )
    return start.with_pairs(refitted)


def _wanted(models: Models, methods: Iterable[Method], checks: Wanted) -> Wanted:
    wanted = defaultdict(frozenset, checks)
    for method in methods:
        wanted[method.enhancer] |= {*inputs_of(models, method)}
    return wanted


def _labelled(
    observations: Sequence[Observation],
    enhancer: str,
    targets: Sequence[Kind],
    nontargets: Sequence[Kind],
) -> list[LabelledEvidence]:
    return [
        LabelledEvidence(
            each.label.kind in targets,
            each.evidence[enhancer],
            each.label.group,
            each.label.speaker,
        )
        for each in observations
        if enhancer in each.evidence
        and (each.label.kind in targets or each.label.kind in nontargets)
    ]


def _planned_trials(corpus: Corpus) -> tuple[int, int, int]:
    """Counted before the long work, so that a small corpus is refused at once."""
    enrolled: dict[tuple[str, str], list[str]] = defaultdict(list)
    for enrolment in corpus.enrolments:
        first = enrolment.takes[0]
        enrolled[first.group, first.phrase].append(first.speaker)
    genuine = impostors = 0
    for probe in corpus.probes:
        owners = enrolled[probe.group, probe.phrase]
        genuine += probe.speaker in owners
        impostors += min(len(owners) - owners.count(probe.speaker), IMPOSTORS_PER_PROBE)
    speakers = len({probe.speaker for probe in corpus.probes})
    return speakers, genuine * SCENARIOS_PER_PROBE, impostors * SCENARIOS_PER_PROBE


def _enough(speakers: int, genuine: int, impostors: int) -> bool:
    return speakers >= MIN_SPEAKERS and genuine >= MIN_GENUINE and impostors >= MIN_IMPOSTORS


def _require_evidence(speakers: int, genuine: int, impostors: int, subject: str) -> None:
    if not _enough(speakers, genuine, impostors):
        raise SaysoError(
            "too_little_evidence",
            f"{subject} {genuine} genuine and {impostors} impostor trials of {speakers} speakers. "
            f"Calibration needs {MIN_GENUINE} and {MIN_IMPOSTORS}, of {MIN_SPEAKERS}.",
        )
