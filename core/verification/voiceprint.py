"""What is derived from an enrolment's takes, loaded from storage or derived when first needed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Protocol

from core.cache import Cache
from core.features.bandwidth import Band
from core.features.recording import Recording
from core.units import Arrays
from core.verification.summary import enrolled_band

SUMMARY = "summary"


class PartStore(Protocol):
    def load(self, key: str) -> Arrays | None: ...

    def save(self, key: str, arrays: Arrays) -> None: ...


@dataclass(frozen=True)
class Sources:
    """What a part may be derived from. It lasts for one round of deriving: audio is not kept."""

    takes: Sequence[Recording]  # those that reach the band, and not yet limited to it
    band: Band
    part: Callable[[str], Arrays]
    cache: Cache


@dataclass(frozen=True)
class Recipe:
    version: str
    derive: Callable[[Sources], Arrays]
    prepared: bool = True  # at enrolment, since the default method needs it

    def key(self, name: str, narrower: Band | None = None) -> str:
        """`narrower` is a band below the enrolment's own."""
        return f"{name}{'' if narrower is None else f'.{narrower.name.lower()}'}@{self.version}"


class Voiceprint:
    """Each part exists for the enrolment's own band, and for each narrower one that a probe had."""

    def __init__(
        self,
        recipes: Mapping[str, Recipe],
        takes: Callable[[], Sequence[Recording]],
        store: PartStore | None,
    ) -> None:
        self._recipes, self._takes, self._store = recipes, takes, store
        self._parts: dict[str, Arrays] = {}

    @property
    def summary(self) -> Arrays:
        return self.parts([SUMMARY])[SUMMARY]

    @cached_property
    def band(self) -> Band:
        return enrolled_band(self.summary)

    def parts(self, names: Sequence[str], band: Band | None = None) -> dict[str, Arrays]:
        """By name, from one reading of the takes. The default band is the enrolment's own."""
        narrower = None if band is None or band is self.band else band
        keys = {name: self._recipes[name].key(name, narrower) for name in names}
        if not all(key in self._parts for key in keys.values()):
            self._fetch(names, narrower)
        return {name: self._parts[key] for name, key in keys.items()}

    def prepare(self) -> dict[str, Arrays]:
        """The parts that the default method needs in the enrolment's own band, by key."""
        parts = self.parts([name for name, recipe in self._recipes.items() if recipe.prepared])
        return {self._recipes[name].key(name): arrays for name, arrays in parts.items()}

    def _fetch(self, names: Sequence[str], narrower: Band | None) -> None:
        takes, shared = cache(self._takes), Cache()

        def part(name: str) -> Arrays:
            recipe = self._recipes[name]
            key = recipe.key(name, narrower)
            if key not in self._parts:
                arrays = self._store.load(key) if self._store else None
                if arrays is None:
                    arrays = recipe.derive(sources(name))
                    if self._store:
                        self._store.save(key, arrays)
                self._parts[key] = arrays
            return self._parts[key]

        def sources(name: str) -> Sources:
            if name == SUMMARY:
                return Sources(takes(), Band.TELEPHONE, part, shared)
            band = enrolled_band(part(SUMMARY)) if narrower is None else narrower
            return Sources(
                [each for each in takes() if each.quality.band >= band], band, part, shared
            )

        for name in names:
            part(name)
