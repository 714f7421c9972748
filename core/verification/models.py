"""The loaded models, short of any calibration: all that gathering evidence needs."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from core import scoring
from core.calibration.evidence import Input
from core.enhancement.noises import NoiseLibrary
from core.features.recording import Recording, analyse
from core.numerics.model_files import BUNDLED, ModelFiles, digest
from core.scoring.interface import Resources, Scorer, Use
from core.units import Samples
from core.verification.enrolment import recipes
from core.verification.voiceprint import PartStore, Voiceprint

# Raise this with any change to how recordings are analysed or enhanced, or takes are copied.
ANALYSIS_VERSION = 3


def short_hash(*texts: str) -> str:
    return digest("\n".join(texts).encode())[:10]


class Models:
    """Never change once loaded, so threads may share them."""

    def __init__(self, folder: Path | None = None, *, encoder: str | None = None) -> None:
        self.folder, self.encoder = folder or BUNDLED, encoder
        self.files = ModelFiles(self.folder)
        self.noises = self.files.arrays("noises.npz")
        self.noise_library = NoiseLibrary(self.noises)
        self._vad = self.files.network("vad.onnx")
        self.scorers = _load_scorers(Resources(self.files, encoder))
        # A new scorer leaves the ids alone, and with them every calibration and stored part.
        revised = [
            f"{name} {each.version}" for name, each in self.scorers.items() if each.version > 1
        ]
        self.base_id = short_hash(str(ANALYSIS_VERSION), *self.files.digests, *revised)
        added = [each.digest for each in self.scorers.values() if each.digest]
        self.id = short_hash(self.base_id, *added) if added else self.base_id
        self.encoder_signature = [x for each in self.scorers.values() for x in each.signature]
        self.recipes = recipes(self.scorers, self.noise_library, self.base_id)

    def inputs_for(self, use: Use) -> list[Input]:
        enhanced = use is Use.ENHANCED_FUSION
        return [Input(name, enhanced) for name, each in self.scorers.items() if use in each.uses]

    def analyse(self, samples: Samples) -> Recording:
        return analyse(self._vad, samples)

    def voiceprint(
        self, takes: Callable[[], Sequence[Recording]], store: PartStore | None = None
    ) -> Voiceprint:
        return Voiceprint(self.recipes, takes, store)


def _load_scorers(resources: Resources) -> dict[str, Scorer]:
    names = (*scoring.SCORERS, *scoring.FUSED_ONLY)
    loaded = {name: import_module(f"core.scoring.{name}").load(resources) for name in names}
    return {name: scorer for name, scorer in loaded.items() if scorer is not None}
