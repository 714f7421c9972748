"""Which probe meets which enrolment, and what each sounds like in a condition."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.random import Generator

from core.evaluation.corpora.conditions import SHARED_ENROLMENT_SNR, Condition, Degrader
from core.evaluation.corpora.corpus import Corpus, Enrolment, Take
from core.features.recording import Memo, Recording
from core.numerics.spectra import HOP
from core.units import Samples
from core.verification.pipeline import Pipeline

Kind = Literal["target", "impostor", "wrong_phrase", "reordered"]

WRONG_PHRASES = 2  # of a speaker's other phrases, for each probe
_MIN_PAUSE = 4  # frames


@dataclass(frozen=True)
class Meeting:
    """One sound, and the enrolments that it is tried against."""

    take: Take
    samples: Samples
    claims: list[tuple[Kind, Enrolment]]


class Protocol(Memo):
    """Draws depend on the seed, the take and the condition alone, so any two runs agree."""

    def __init__(
        self,
        pipeline: Pipeline,
        corpus: Corpus,
        *,
        seed: int = 0,
        impostors: int | None = None,
        wrong_phrase: bool = True,
    ) -> None:
        super().__init__()
        self._pipeline, self._seed = pipeline, seed
        self._impostors, self._wrong_phrase = impostors, wrong_phrase
        self._degrade = Degrader(pipeline, corpus)
        self._by_phrase: dict[tuple[str, str], list[Enrolment]] = defaultdict(list)
        self._by_speaker: dict[tuple[str, str], list[Enrolment]] = defaultdict(list)
        for enrolment in corpus.enrolments:
            first = enrolment.takes[0]
            self._by_phrase[first.group, first.phrase].append(enrolment)
            self._by_speaker[first.group, first.speaker].append(enrolment)

    def meetings(self, take: Take, condition: Condition) -> Iterator[Meeting]:
        rng = self._rng(take.name)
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
            claims += [("wrong_phrase", each) for each in _some(phrases, WRONG_PHRASES, rng)]
        samples = self._samples(take)
        yield Meeting(take, self._heard(take, samples, condition), claims)
        if self._wrong_phrase and targets and (cuts := self._pauses(take)):
            pieces = np.split(samples, cuts)
            turn = rng.integers(1, len(pieces))
            reordered = self._heard(take, np.concatenate(pieces[turn:] + pieces[:turn]), condition)
            yield Meeting(take, reordered, [("reordered", each) for each in targets])

    def enrolment_audio(self, enrolment: Enrolment, condition: Condition) -> list[Samples]:
        if not condition.shared:
            return [self._samples(take) for take in enrolment.takes]
        quieter = replace(condition, snr=max(condition.snr or 0, SHARED_ENROLMENT_SNR))
        return [self._heard(take, self._samples(take), quieter) for take in enrolment.takes]

    def enrolment_takes(self, enrolment: Enrolment, condition: Condition) -> list[Recording]:
        return [*map(self._pipeline.analyse, self.enrolment_audio(enrolment, condition))]

    def _heard(self, take: Take, samples: Samples, condition: Condition) -> Samples:
        # All who say one phrase meet each other, so they are the ones who share a household.
        home = self._rng(take.group, take.phrase, condition.noise or "")
        household = self._degrade.household(home) if condition.shared else None
        return self._degrade(samples, condition, self._rng(take.name, condition.name), household)

    def _samples(self, take: Take) -> Samples:
        return self.once(take, take.load)

    def _pauses(self, take: Take) -> list[int]:
        """The middles of the two longest pauses that leave a fifth of the speech on each side."""

        def find() -> list[int]:
            samples = self._samples(take)
            spoken = np.flatnonzero(self._pipeline.analyse(samples).speech)
            gaps = np.diff(spoken)
            inner = np.arange(len(gaps) // 5, len(gaps) - len(gaps) // 5)
            longest = inner[np.argsort(-gaps[inner])[:2]]
            lead = int(np.argmax(samples != 0))  # the digital silence that `analyse` drops
            middles = [spoken[at] + gaps[at] // 2 for at in longest if gaps[at] > _MIN_PAUSE]
            return sorted(lead + int(middle) * HOP for middle in middles)

        return self.once(("pauses", take), find)

    def _rng(self, *words: str) -> Generator:
        return np.random.default_rng([self._seed, *(zlib.crc32(word.encode()) for word in words)])


def _some(enrolments: list[Enrolment], most: int | None, rng: Generator) -> list[Enrolment]:
    return [enrolments[index] for index in sorted(rng.permutation(len(enrolments))[:most])]
