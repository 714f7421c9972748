"""Finds the takes that would make a poor or unsafe voiceprint."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations

import numpy as np

from core.calibration.calibration import Calibration, Policy
from core.calibration.evidence import Evidence
from core.features.recording import Recording
from core.scoring.interface import Scorer, Utterance
from core.units import Array, Arrays, Decibels, Seconds
from core.verification.decision import MAX_CLIPPED, is_plausible_voice
from core.verification.methods import Method
from core.verification.models import Models
from core.verification.replay import fingerprint, is_replay
from core.verification.trial import Trial
from core.verification.voiceprint import Sources, Voiceprint

MIN_SPEECH: Seconds = 0.5
MIN_MEL_SNR: Decibels = 3.0
METHOD = Method("none")


@dataclass(frozen=True)
class TakeFault:
    take: int  # counted from 1
    code: str
    detail: str


@dataclass(frozen=True)
class Split:
    """The two groups of takes that are least alike."""

    score: float  # the mean over all pairs with a take from each
    odd_takes: tuple[int, ...]  # the smaller group


def quality_fault(take: Recording, name: str) -> tuple[str, str] | None:
    """A code and its detail."""
    quality = take.quality
    if quality.speech_seconds < MIN_SPEECH:
        return "too_little_speech", (
            f"{name} holds {quality.speech_seconds:.1f} s of speech and needs {MIN_SPEECH} s. "
            "Check the microphone, and use a passphrase of two words or more."
        )
    if quality.mel_snr_db < MIN_MEL_SNR:
        return "too_noisy", (
            f"{name} is too noisy to enrol (SNR {quality.snr_db:.0f} dB). "
            "Record it somewhere quieter, or closer to the microphone."
        )
    if quality.clipped_share > MAX_CLIPPED:
        return "clipped_audio", (
            f"{name} is badly distorted by clipping. Lower the microphone's gain, or move back."
        )
    return None


def mismatch_fault(name: str, *, same_voice: bool) -> tuple[str, str]:
    if same_voice:
        return "different_phrases", (
            f"{name} has other words than the other takes. "
            "Say the same passphrase, and nothing else, in each."
        )
    return "different_speakers", (
        f"{name} sounds like another person than the other takes. Record them all with one speaker."
    )


def take_faults(
    models: Models,
    calibration: Calibration,
    policy: Policy,
    takes: Sequence[Recording],
    names: Sequence[str],
) -> list[TakeFault]:
    """At most one for each take. Takes that are faulty alone are not compared with the rest."""
    faults = {
        index: fault
        for index, (take, name) in enumerate(zip(takes, names, strict=True))
        if (fault := quality_fault(take, name))
    }
    faults |= _duplicates({i: take for i, take in enumerate(takes) if i not in faults}, names)
    usable = [index for index in range(len(takes)) if index not in faults]
    if len(usable) > 1:
        pairs = pair_evidence(models, policy, [takes[index] for index in usable])
        speaker, phrase = weakest_splits(pairs, policy)
        failed = [
            split
            for split, least in (
                (speaker, calibration.same_speaker),
                (phrase, calibration.same_phrase),
            )
            if split.score < least
        ]
        for odd in failed[0].odd_takes if failed else ():
            across = [
                each
                for (one, other), each in pairs.items()
                if one == odd and other not in failed[0].odd_takes
            ]
            plausible = np.mean([is_plausible_voice(each, policy) for each in across]) > 0.5
            faults[usable[odd]] = mismatch_fault(
                names[usable[odd]], same_voice=bool(plausible) and phrase in failed
            )
    return [TakeFault(index + 1, *faults[index]) for index in sorted(faults)]


def pair_evidence(
    models: Models, policy: Policy, takes: Sequence[Recording]
) -> dict[tuple[int, int], Evidence]:
    """Each take against each other one alone, without the noisy copies, which are slow."""
    plain = {
        name: replace(models.recipes[name], derive=_without_copies(scorer))
        for name, scorer in models.scorers.items()
    }
    voiceprints = [Voiceprint(models.recipes | plain, [take].copy, None) for take in takes]
    return {
        (one, other): Trial(
            models.scorers, models.noise_library, takes[one], voiceprints[other]
        ).evidence(METHOD, policy.inputs)
        for one, other in permutations(range(len(takes)), 2)
    }


def weakest_splits(pairs: dict[tuple[int, int], Evidence], policy: Policy) -> tuple[Split, Split]:
    """By the speaker's score, and by the passphrase check's."""
    count = max(pairs)[0] + 1
    scores = np.zeros((2, count, count))
    for (one, other), evidence in pairs.items():
        scores[:, one, other] = policy.speaker.score(evidence), policy.phrase.score(evidence)
    speaker, phrase = (scores + scores.swapaxes(1, 2)) / 2
    return _weakest_split(speaker), _weakest_split(phrase)


def _weakest_split(scores: Array) -> Split:
    count = len(scores)
    sizes = range(1, count // 2 + 1)
    # Backwards, so that of two equal groups the later takes are the odd ones.
    groups = [group for size in sizes for group in combinations(reversed(range(count)), size)]
    across = [np.delete(scores[list(group)], group, axis=1).mean() for group in groups]
    return Split(float(min(across)), groups[int(np.argmin(across))])


def _without_copies(scorer: Scorer) -> Callable[[Sources], Arrays]:
    return lambda sources: scorer.enrol(
        [Utterance.unenhanced(sources.takes[0].in_band(sources.band))], []
    )


def _duplicates(
    takes: dict[int, Recording], names: Sequence[str]
) -> Iterator[tuple[int, tuple[str, str]]]:
    fingerprints = {index: fingerprint(takes[index]) for index in list(takes)[:-1]}
    for earlier, later in combinations(takes, 2):
        if is_replay(takes[later], [fingerprints[earlier]]):
            yield (
                later,
                (
                    "duplicate_recording",
                    (
                        f"{names[later]} is the same recording as {names[earlier]}. "
                        "Say the passphrase anew for each take."
                    ),
                ),
            )
