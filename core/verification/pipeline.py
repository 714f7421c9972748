"""The models at work, short of deciding: all that fitting a calibration needs."""

from collections.abc import Callable, Sequence
from pathlib import Path

from numpy.random import Generator

from core.enhancement.noises import NoiseLibrary, synthesise
from core.features.recording import Recording
from core.scoring.pretrained import PretrainedEncoder
from core.units import Samples
from core.verification.enrolment import Enroller
from core.verification.model_set import BUNDLED, ModelSet, short_hash
from core.verification.trial import Trial
from core.verification.voiceprint import PartStore, Voiceprint


class Pipeline:
    def __init__(self, models: Path | None = None, *, encoder: str | None = None) -> None:
        self.models = ModelSet(models or BUNDLED)
        self.pretrained = PretrainedEncoder(encoder) if encoder else None
        self.noises = NoiseLibrary(self.models.noises)
        self.enroller = Enroller(self.models)
        self.models_id = self.models.version
        self._recipes = self.enroller.recipes()
        if self.pretrained:
            self.models_id = short_hash(self.models_id.encode(), self.pretrained.digest)
            self._recipes["pretrained"] = self.enroller.pretrained_recipe(
                self.pretrained.embed, self.models_id
            )
        self.part_keys = frozenset(
            recipe.key(name, narrow)
            for name, recipe in self._recipes.items()
            for narrow in (False, True)
        )
        self.default_part_keys = frozenset(
            recipe.key(name, False) for name, recipe in self._recipes.items() if recipe.prepared
        )

    @property
    def noise_names(self) -> tuple[str, ...]:
        return tuple(self.noises.dictionaries)

    def analyse(self, samples: Samples) -> Recording:
        return Recording.heard_by(self.models.listener, samples)

    def voiceprint(
        self, takes: Callable[[], Sequence[Recording]], store: PartStore | None = None
    ) -> Voiceprint:
        return Voiceprint(self._recipes, takes, store)

    def trial(self, probe: Recording, voiceprint: Voiceprint) -> Trial:
        return Trial(self.models, self.noises, self.pretrained, probe, voiceprint)

    def synthetic_noise(self, name: str, length: int, rng: Generator) -> Samples:
        self.noises.require(name)
        return synthesise(self.noises.dictionaries[name], length, rng)
