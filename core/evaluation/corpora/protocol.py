"""Which probe meets which enrolment, and what each sounds like in a scenario."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Self

import numpy as np
from numpy.random import Generator

from core.cache import Cache
from core.enhancement.noises import NoiseLibrary
from core.evaluation.corpora.conditions import CLEAN, Condition, Degrader
from core.evaluation.corpora.corpus import Corpus, Enrolment, Take
from core.numerics.spectra import HOP
from core.units import Decibels, Samples
from core.verification.models import Models

Kind = Literal["target", "impostor", "wrong_phrase", "reordered", "near_miss"]

WRONG_PHRASES = 2  # of a speaker's other phrases, for each probe
SHARED_ENROLMENT_SNR: Decibels = 20.0  # at the least: people enrol when it is quiet
_MIN_PAUSE = 4  # frames


@dataclass(frozen=True)
class Sitting:
    """How an enrolment is recorded."""

    condition: Condition = CLEAN
    takes: int | None = None  # the first so many


@dataclass(frozen=True)
class Scenario:
    probe: Condition
    enrolment: Sitting = Sitting()

    @classmethod
    def of(cls, condition: Condition, takes: int | None = None) -> Self:
        """With a clean enrolment, unless the condition is one that both sides share."""
        enrolled = condition if condition.shared else CLEAN
        if enrolled.snr is not None:
            enrolled = replace(enrolled, snr=max(enrolled.snr, SHARED_ENROLMENT_SNR))
        return cls(condition, Sitting(enrolled, takes))


@dataclass(frozen=True)
class Meeting:
    """One sound, and the enrolments that it is tried against."""

    samples: Samples
    claims: list[tuple[Kind, Enrolment]]


class Protocol:
    """Draws depend on the seed, the take and the condition alone, so any two runs agree."""

    def __init__(
        self,
        models: Models,
        corpus: Corpus,
        *,
        noises: NoiseLibrary | None = None,
        seed: int = 0,
        impostors: int | None = None,
        wrong_phrase: bool = True,
    ) -> None:
        self.models, self.corpus, self.noises = models, corpus, noises or models.noise_library
        self._seed, self._impostors, self._wrong_phrase = seed, impostors, wrong_phrase
        self._cache = Cache()
        self._degrade = Degrader(corpus, self.noises)
        self._by_phrase: dict[tuple[str, str], list[Enrolment]] = defaultdict(list)
        self._by_speaker: dict[tuple[str, str], list[Enrolment]] = defaultdict(list)
        for enrolment in corpus.enrolments:
            first = enrolment.takes[0]
            self._by_phrase[first.group, first.phrase].append(enrolment)
            self._by_speaker[first.group, first.speaker].append(enrolment)

    def meetings(self, take: Take, condition: Condition) -> Iterator[Meeting]:
        rng = self.rng(take.name)
        own = self._by_speaker[take.group, take.speaker]
        same_phrase = self._by_phrase[take.group, take.phrase]
        targets = [
            each for each in own if each.takes[0].phrase == take.phrase and take not in each.takes
        ]
        others = [each for each in same_phrase if each.takes[0].speaker != take.speaker]
        claims: list[tuple[Kind, Enrolment]] = [("target", each) for each in targets]
        claims += [("impostor", each) for each in _some(others, self._impostors, rng)]
        if self._wrong_phrase:
            phrases = [each for each in own if each.takes[0].phrase != take.phrase]
            near = [
                each
                for each in phrases
                if {take.phrase, each.takes[0].phrase} <= self.corpus.near_misses
            ]
            far = _some([each for each in phrases if each not in near], WRONG_PHRASES, rng)
            claims += [("near_miss", each) for each in near]
            claims += [("wrong_phrase", each) for each in far]
        yield Meeting(self._heard(take, self._samples(take), condition), claims)
        for kind, samples in self._edits(take, rng) if self._wrong_phrase and targets else ():
            yield Meeting(self._heard(take, samples, condition), [(kind, each) for each in targets])

    def enrolment_audio(self, enrolment: Enrolment, sitting: Sitting) -> list[Samples]:
        takes = enrolment.takes[: sitting.takes]
        return [self._heard(take, self._samples(take), sitting.condition) for take in takes]

    def rng(self, *words: str) -> Generator:
        return np.random.default_rng([self._seed, *(zlib.crc32(word.encode()) for word in words)])

    def _edits(self, take: Take, rng: Generator) -> Iterator[tuple[Kind, Samples]]:
        """The take, cut at its pauses: in another order, and with one piece replaced or lost."""
        if not (cuts := self._cache.get(("pauses", take), partial(self._pauses, take))):
            return
        pieces = np.split(self._samples(take), cuts)
        turn = rng.integers(1, len(pieces))
        yield "reordered", np.concatenate(pieces[turn:] + pieces[:turn])
        if take.phrase not in self.corpus.near_misses:
            replaced, repeated = rng.permutation(len(pieces))[:2]
            pieces[replaced] = pieces[repeated][: None if rng.random() < 0.5 else 0]
            yield "near_miss", np.concatenate(pieces)

    def _heard(self, take: Take, samples: Samples, condition: Condition) -> Samples:
        # All who say one phrase meet each other, so they are the ones who share a household.
        home = partial(self.rng, take.group, take.phrase, condition.noise or "")
        household = self._degrade.household(home()) if condition.shared else None
        return self._degrade(samples, condition, self.rng(take.name, condition.name), household)

    def _samples(self, take: Take) -> Samples:
        return self._cache.get(take, take.load)

    def _pauses(self, take: Take) -> list[int]:
        """The middles of the two longest pauses that leave a fifth of the speech on each side."""
        samples = self._samples(take)
        spoken = np.flatnonzero(self.models.analyse(samples).speech)
        gaps = np.diff(spoken)
        inner = np.arange(len(gaps) // 5, len(gaps) - len(gaps) // 5)
        longest = inner[np.argsort(-gaps[inner])[:2]]
        lead = int(np.argmax(samples != 0))  # the digital silence that `analyse` drops
        middles = [spoken[at] + gaps[at] // 2 for at in longest if gaps[at] > _MIN_PAUSE]
        return sorted(lead + int(middle) * HOP for middle in middles)


def _some(enrolments: list[Enrolment], most: int | None, rng: Generator) -> list[Enrolment]:
    return [enrolments[index] for index in sorted(rng.permutation(len(enrolments))[:most])]
