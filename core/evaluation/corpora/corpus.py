"""The recordings that an evaluation runs on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from core.units import Samples


@dataclass(frozen=True)
class Take:
    speaker: str
    phrase: str
    group: str  # impostors are drawn from a speaker's own group
    name: str
    load: Callable[[], Samples] = field(compare=False)


@dataclass(frozen=True)
class Enrolment:
    """Takes of one speaker and phrase. No probe is tried against an enrolment that holds it."""

    takes: tuple[Take, ...]


@dataclass(frozen=True)
class Corpus:
    enrolments: tuple[Enrolment, ...]
    probes: tuple[Take, ...]
    noises: Mapping[str, Samples]  # one that is missing is synthesised from its dictionary
    rooms: tuple[Samples, ...]  # with none, rooms are synthesised
    microphones: tuple[Samples, ...] = ()  # with none, a random equaliser stands in
    near_misses: frozenset[str] = frozenset()  # phrases that differ by a word or two
