"""What is derived from an enrolment's takes, loaded from storage or derived when first needed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from core.features.recording import Memo, Recording
from core.units import Arrays


class PartStore(Protocol):
    def load(self, key: str) -> Arrays | None: ...

    def save(self, key: str, arrays: Arrays) -> None: ...


class Sources(Memo):
    """What a part may be derived from. It lasts for one round of deriving: audio is not kept."""

    def __init__(
        self, voiceprint: Voiceprint, takes: Callable[[], Sequence[Recording]], narrow: bool
    ) -> None:
        super().__init__()
        self._voiceprint, self._takes, self.narrow = voiceprint, takes, narrow

    @property
    def takes(self) -> Sequence[Recording]:
        return self.once("takes", self._takes)

    def in_band(self, recordings: Iterable[Recording]) -> list[Recording]:
        return [recording.narrowed if self.narrow else recording for recording in recordings]

    def part(self, name: str) -> Arrays:
        return self._voiceprint.part(name, narrow=self.narrow, sources=self)


@dataclass(frozen=True)
class Recipe:
    version: str
    derive: Callable[[Sources], Arrays]
    prepared: bool = True  # at enrolment, since the default method needs it

    def key(self, name: str, narrow: bool) -> str:
        return f"{name}{'.narrow' if narrow else ''}@{self.version}"


class Voiceprint:
    """Each part exists twice: for the full band, and for when either side is a telephone's."""

    def __init__(
        self,
        recipes: Mapping[str, Recipe],
        takes: Callable[[], Sequence[Recording]],
        store: PartStore | None,
    ) -> None:
        self._recipes, self._takes, self._store = recipes, takes, store
        self._parts: dict[str, Arrays] = {}

    def part(self, name: str, *, narrow: bool = False, sources: Sources | None = None) -> Arrays:
        recipe = self._recipes[name]
        key = recipe.key(name, narrow)
        if key not in self._parts:
            arrays = self._store.load(key) if self._store else None
            if arrays is None:
                arrays = recipe.derive(sources or Sources(self, self._takes, narrow))
                if self._store:
                    self._store.save(key, arrays)
            self._parts[key] = arrays
        return self._parts[key]

    def prepare(self, *, narrow: bool = False) -> dict[str, Arrays]:
        """The parts that the default method needs, by key, from one reading of the takes."""
        sources = Sources(self, self._takes, narrow)
        return {
            recipe.key(name, narrow): sources.part(name)
            for name, recipe in self._recipes.items()
            if recipe.prepared
        }
