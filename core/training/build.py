"""Builds a whole set of models, stage by stage. A stage runs if its files are missing or stale."""

import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from core.calibration.calibration import Calibration
from core.enhancement.noises import NoiseLibrary
from core.errors import SaysoError
from core.evaluation.corpora.manifest import load_corpus
from core.evaluation.plan import Plan
from core.evaluation.reporting import BUNDLED_FILE, bundled_report, read_bundled_report
from core.features.recording import Recording
from core.numerics.inference import Network
from core.training import back_ends, calibrate
from core.training.augmentation import CropSource
from core.training.calibration_corpus import calibration_corpus
from core.training.copies import Copies, write_copies
from core.training.draft import Draft
from core.training.material import BackgroundSpeaker, background_speakers
from core.units import Arrays
from core.verification.engine import Engine, shipped_calibration
from core.verification.models import Models

# Begins a stage of so many steps, and gives the function to call after each.
type Progress = Callable[[str, int], Callable[[], None]]

SOURCES = ("background.csv", "noise/train", "noise/extra", "rooms/train", "microphones/train")
COHORT_SPEAKERS = 2500


@dataclass(frozen=True)
class Recipe:
    seed: int
    encoder_steps: int
    vad_steps: int
    added_encoder: str | None = None  # gets a calibration of its own


class Builder:
    def __init__(self, corpus: Path, output: Path, recipe: Recipe, progress: Progress) -> None:
        if missing := [name for name in (*SOURCES, "phrases.csv") if not (corpus / name).exists()]:
            raise SaysoError(
                "bad_corpus",
                f"{corpus} lacks {', '.join(missing)}. docs/methods.md gives a corpus's layout.",
            )
        self._corpus, self._recipe, self._progress = corpus, recipe, progress
        self._speakers = [each for each in background_speakers(corpus) if not each.held_out]
        self.draft = Draft(output)

    def build(self) -> None:
        self.train()
        self.calibrate()
        self.report()
        self.draft.publish()

    def train(self) -> None:
        recipe = self._recipe
        stages: list[tuple[Sequence[str], Sequence[str], Callable[[], dict[str, bytes]]]] = [
            (["vad.onnx"], [], partial(self._network, "vad", recipe.vad_steps)),
            (["encoder.onnx"], [], partial(self._network, "encoder", recipe.encoder_steps)),
            (
                ["noises.npz"],
                [],
                lambda: {"noises.npz": _npz(back_ends.train_noises(self._corpus))},
            ),
            (back_ends.FILES, ["vad.onnx"], self._statistical),
            (["cohort.npz"], ["vad.onnx", "encoder.onnx"], self._cohort),
        ]
        for names, made_from, make in stages:
            if not all(map(self.draft.has, names)):
                self.draft.add(make(), made_from)
                speakers = Counter(speaker.source for speaker in self._speakers)
                self.draft.describe(
                    {"seed": recipe.seed, "sources": [*SOURCES], "speakers": {**speakers}}
                )

    def calibrate(self) -> None:
        """With and without the added encoder, from one pass over the trials."""
        folder, added = self.draft.folder, self._recipe.added_encoder
        wanted = {"calibration.json": Models(folder)}
        if added:
            wanted[f"calibration-{Path(added).stem}.json"] = Models(folder, encoder=added)
        for path in folder.glob("calibration*.json"):
            if (
                Calibration.model_validate_json(path.read_bytes()).models
                != wanted["calibration.json"].base_id
            ):
                path.unlink()
        if missing := {
            name: models for name, models in wanted.items() if not _is_calibrated(models)
        }:
            corpus = calibration_corpus(self._corpus)
            advance = self._progress("Calibrating", len(corpus.probes))
            fullest = [*missing.values()][-1]
            observations = calibrate.gather(fullest, corpus, calibrate.ALL_METHODS, advance)
            for name, models in missing.items():
                self.draft.write(
                    name, calibrate.fit(models, observations).model_dump_json().encode() + b"\n"
                )

    def report(self) -> None:
        engine, report = Engine(Models(self.draft.folder)), read_bundled_report(self.draft.folder)
        if report is None or report.model_version != engine.model_version:
            corpus = load_corpus(self._corpus / "phrases.csv")
            advance = self._progress("Measuring", len(corpus.probes) * len(Plan().tasks()))
            self.draft.write(
                BUNDLED_FILE,
                bundled_report(engine, corpus, advance).model_dump_json().encode() + b"\n",
            )

    @cached_property
    def _crops(self) -> CropSource:
        folder, seed = self.draft.root, self._recipe.seed
        if not Copies.are_in(folder):
            advance = self._progress("Passing speech through rooms and codecs", len(self._speakers))
            write_copies(self._corpus, self._speakers, folder, seed, advance)
        return CropSource(self._corpus, Copies.load(folder), seed)

    def _network(self, name: str, steps: int) -> dict[str, bytes]:
        import torch  # only this stage needs the `train` extra

        from core.training import trainer

        crops, seed = self._crops, self._recipe.seed
        torch.manual_seed(seed)
        task = trainer.SpeakerTask(crops.voices) if name == "encoder" else trainer.VadTask()
        checkpoint = self.draft.root / f"{name}.checkpoint"
        advance = self._progress(f"Training the {name}", steps)
        trainer.descend(task, crops, checkpoint, steps=steps, seed=seed, advance=advance)
        trainer.export(task, exported := checkpoint.with_suffix(".onnx"))
        self.draft.describe({f"{name}_steps": steps})
        return {exported.name: exported.read_bytes()}

    def _statistical(self) -> dict[str, bytes]:
        rng = np.random.default_rng(self._recipe.seed)
        recordings = self._recordings("Finding speech", self._speakers)
        advance = self._progress("Training mixtures and i-vectors", back_ends.STEPS)
        models = back_ends.train_statistical(recordings, self._channels(rng), rng, advance)
        return {name: _npz(arrays) for name, arrays in models.items()}

    def _cohort(self) -> dict[str, bytes]:
        rng = np.random.default_rng(self._recipe.seed)
        chosen = [
            self._speakers[at] for at in rng.permutation(len(self._speakers))[:COHORT_SPEAKERS]
        ]
        encoder = Network((self.draft.folder / "encoder.onnx").read_bytes())
        recordings = self._recordings("Making the cohort", chosen)
        return {
            "cohort.npz": _npz(back_ends.make_cohort(encoder, recordings, self._channels(rng), rng))
        }

    def _channels(self, rng: np.random.Generator) -> back_ends.Degrade:
        with np.load(self.draft.folder / "noises.npz") as noises:
            return back_ends.random_channels(self._corpus, NoiseLibrary(noises), rng)

    def _recordings(self, title: str, speakers: Sequence[BackgroundSpeaker]) -> Iterator[Recording]:
        vad = Network((self.draft.folder / "vad.onnx").read_bytes())
        advance = self._progress(title, len(speakers))
        for speaker in speakers:
            yield back_ends.speech_of(vad, speaker)
            advance()


def _is_calibrated(models: Models) -> bool:
    calibration = shipped_calibration(models)
    return calibration is not None and all(
        each.pair in calibration.pairs for each in calibrate.ALL_METHODS
    )


def _npz(arrays: Arrays) -> bytes:
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()
