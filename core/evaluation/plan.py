"""What to evaluate: the grid of methods and conditions, as a user asks for it."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from core.audio.codecs import ENCODERS, require_encoder
from core.errors import SaysoError
from core.evaluation.corpora.conditions import (
    CHANNEL_GRID,
    MICROPHONE,
    PAPER_GRID,
    PAPER_NOISES,
    STANDARD_GRID,
    Condition,
)
from core.evaluation.corpora.corpus import Corpus
from core.evaluation.corpora.manifest import Selection
from core.evaluation.runs import Task
from core.verification.engine import Engine
from core.verification.methods import AUTO, ENHANCERS, SCORERS, Enhancer, Method, Scorer

MAX_CONDITIONS = 200
USUAL_SNRS = (0.0, 10.0)
CHANNELS = (MICROPHONE, *ENCODERS)
GRIDS = {
    "standard": STANDARD_GRID,
    "paper": PAPER_GRID,
    "channels": CHANNEL_GRID,
    "clean": (Condition(),),
}


def _split_at_commas(values: object) -> object:
    if not isinstance(values, list | tuple) or not all(isinstance(value, str) for value in values):
        return values
    return [part.strip() for value in values for part in value.split(",") if part.strip()]


type Listed[Item] = Annotated[list[Item], BeforeValidator(_split_at_commas), Field(max_length=50)]
Name = Annotated[str, Field(min_length=1, max_length=128, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")]
Snr = Annotated[float, Field(ge=-20, le=60, allow_inf_nan=False)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


class Plan(BaseModel):
    """Lists may be repeated or separated by commas."""

    model_config = ConfigDict(extra="forbid")

    name: Name | None = Field(default=None, description="The report's title.")
    enhancer: Listed[Enhancer] = Field(default=[], description="Default nnsc; `none` is added.")
    scorer: Listed[Scorer] = Field(default=[], description="Default fusion.")
    dictionary: Name = Field(default=AUTO, description="The noise dictionary, as in /verify.")
    grid: Literal["standard", "paper", "channels", "clean"] = "standard"
    noise: Listed[Name] = Field(default=[], description="Noises to add, in place of `grid`.")
    snr: Listed[Snr] = Field(default=[], description="Their SNRs in dB, in place of `grid`.")
    room: bool = Field(default=False, description="Also run each condition in a room.")
    telephone: bool = Field(default=False, description="Also run each over a telephone line.")
    shared: bool = Field(default=False, description="Also run each in one room, on one device.")
    channel: Listed[Name] = Field(
        default=[], description=f"Also run each through these: {', '.join(CHANNELS)}."
    )
    sittings: int | None = Field(
        default=None, ge=1, le=10, description="Enrol from so many sessions."
    )
    near_miss: Listed[Name] = Field(default=[], description="Phrases that differ by a word or two.")
    split: Name | None = Field(default=None, description="Default: the only split, or `test`.")
    impostors: int | None = Field(default=None, ge=1, le=10_000, description="At most, a probe.")
    seed: Seed = 0

    @field_validator("channel")
    @classmethod
    def _names_channels(cls, names: list[str]) -> list[str]:
        if unknown := set(names) - set(CHANNELS):
            raise ValueError(f"{min(unknown)!r} is not one of {', '.join(CHANNELS)}")
        return names

    @property
    def selection(self) -> Selection:
        return Selection(self.split, sittings=self.sittings, near_misses=frozenset(self.near_miss))

    def tasks(self) -> list[Task]:
        """One for each condition, each with every method."""
        enhancers: list[Enhancer] = _distinct([*(self.enhancer or ENHANCERS[:1]), "none"])
        scorers = _distinct(self.scorer or SCORERS[:1])
        methods = tuple(Method(e, s, self.dictionary) for s, e in product(scorers, enhancers))
        return [Task(condition, methods) for condition in self._conditions()]

    def check(self, engine: Engine, corpus: Corpus) -> None:
        """Refuses now what would otherwise fail midway."""
        conditions = self._conditions()
        if len(conditions) > MAX_CONDITIONS:
            raise SaysoError(
                "grid_too_large",
                f"The grid has {len(conditions)} conditions; the limit is {MAX_CONDITIONS}. "
                "Ask for fewer noises or SNRs.",
            )
        _require("noise dictionary", [self.dictionary], [AUTO, *engine.noise_names])
        for condition in conditions:
            require_encoder(condition.codec)
        for method in self.tasks()[0].methods:
            engine.policy(method)
        _require("noise", self._noises(), [*corpus.noises, *engine.noise_names])

    def notes(self, corpus: Corpus) -> list[str]:
        """What a reader of the results must know of how they came about."""
        notes = []
        if missing := [noise for noise in self._noises() if noise not in corpus.noises]:
            notes.append(
                f"These noises were synthesised from their own dictionaries: {', '.join(missing)}. "
                "Real recordings, in a corpus's noise/ folder, are a harder test."
            )
        if not corpus.rooms and any(c.room or c.shared for c in self._conditions()):
            notes.append("The rooms are synthetic.")
        if not corpus.microphones and any(c.microphone for c in self._conditions()):
            notes.append("The microphones are random equalisers.")
        return notes

    def _noises(self) -> list[str]:
        return _distinct(condition.noise for condition in self._conditions() if condition.noise)

    def _conditions(self) -> list[Condition]:
        conditions = list(GRIDS[self.grid])
        if self.noise or self.snr:
            mixes = product(self.noise or PAPER_NOISES, self.snr or USUAL_SNRS)
            conditions = [Condition(), *(Condition(noise, snr) for noise, snr in mixes)]
        if self.room:
            conditions += [replace(condition, room=True) for condition in conditions]
        if self.telephone:
            conditions += [replace(condition, telephone=True) for condition in conditions]
        conditions += [
            replace(each, microphone=True) if name == MICROPHONE else replace(each, codec=name)
            for name, each in product(self.channel, conditions)
        ]
        if self.shared:
            conditions += [replace(each, room=False, shared=True) for each in conditions]
        return _distinct(conditions)


def _distinct[Item](items: Iterable[Item]) -> list[Item]:
    return list(dict.fromkeys(items))


def _require(what: str, names: list[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise SaysoError(
                "unknown_noise",
                f"There is no {what} {name!r}. Use one of: {', '.join(_distinct(known))}.",
            )
