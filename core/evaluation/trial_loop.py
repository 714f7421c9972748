"""The one loop from a protocol to trials, which evaluation and calibration share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from core.cache import Cache
from core.evaluation.corpora.conditions import CLEAN
from core.evaluation.corpora.corpus import Enrolment, Take
from core.evaluation.corpora.protocol import Kind, Protocol, Scenario, Sitting
from core.features.recording import Recording
from core.verification.trial import Trial
from core.verification.voiceprint import Voiceprint


@dataclass(frozen=True)
class Label:
    kind: Kind
    speaker: str
    claimed: str
    group: str
    other_phrase: bool  # whether the enrolment is of another phrase than the take


class TrialLoop:
    def __init__(self, protocol: Protocol, admits: Callable[[Sequence[Recording]], bool]) -> None:
        """`admits` says whether takes would be enrolled."""
        self._protocol, self._admits = protocol, admits
        self._clean, self._degraded = Cache(), Cache()
        # A voiceprint asks for its takes again whenever it lacks a part.
        self._recent_takes = lru_cache(maxsize=4)(self._takes)

    def trials(self, take: Take, scenario: Scenario) -> Iterator[tuple[Label, Trial | None]]:
        """None stands for a trial against an enrolment that was refused."""
        protocol = self._protocol
        for meeting in protocol.meetings(take, scenario.probe):
            probe = protocol.models.analyse(meeting.samples)
            for kind, enrolment in meeting.claims:
                first, sitting = enrolment.takes[0], scenario.enrolment
                if other_phrase := first.phrase != take.phrase:
                    # Wrong-phrase trials use the clean enrolment: channels are chosen per phrase.
                    sitting = Sitting(takes=sitting.takes)
                cache = self._clean if sitting.condition == CLEAN else self._degraded
                voiceprint = cache.get(
                    (enrolment, sitting), partial(self._enrol, enrolment, sitting)
                )
                scorers = protocol.models.scorers
                trial = Trial(scorers, protocol.noises, probe, voiceprint) if voiceprint else None
                yield Label(kind, take.speaker, first.speaker, take.group, other_phrase), trial

    def forget_degraded_enrolments(self) -> None:
        self._degraded = Cache()

    def _enrol(self, enrolment: Enrolment, sitting: Sitting) -> Voiceprint | None:
        takes = partial(self._recent_takes, enrolment, sitting)
        # An unreadable file raises here: it is a fault of the corpus, and no refusal.
        return self._protocol.models.voiceprint(takes) if self._admits(takes()) else None

    def _takes(self, enrolment: Enrolment, sitting: Sitting) -> list[Recording]:
        return [
            *map(self._protocol.models.analyse, self._protocol.enrolment_audio(enrolment, sitting))
        ]
