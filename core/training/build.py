"""Builds a whole model set, stage by stage. A stage whose file exists is not run again."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np

from core.errors import SaysoError
from core.evaluation.corpora.manifest import load_corpus
from core.features.recording import Recording
from core.numerics.inference import Network
from core.training import back_ends
from core.training.augmentation import CropSource
from core.training.calibrate import calibrate_on_corpus
from core.training.material import BackgroundSpeaker, background_speakers
from core.units import Arrays, Samples

# Begins a stage of so many steps, and gives the function to call after each.
Stage = Callable[[str, int], Callable[[], None]]

Item = TypeVar("Item")

NEEDED = ("background.csv", "phrases.csv", "noise/train", "noise/extra", "rooms/train")
COHORT_SAMPLES = 60_000  # of each speaker, at the least: about one passphrase


@dataclass(frozen=True)
class Plan:
    seed: int = 0
    encoder_steps: int = 4000
    listener_steps: int = 6000


class Builder:
    def __init__(self, corpus: Path, folder: Path, plan: Plan, stage: Stage) -> None:
        if missing := [name for name in NEEDED if not (corpus / name).exists()]:
            raise SaysoError(
                "bad_corpus",
                f"{corpus} lacks {', '.join(missing)}. The model card gives a corpus's layout.",
            )
        self._corpus, self._folder, self._plan, self._stage = corpus, folder, plan, stage
        self._speakers = [each for each in background_speakers(corpus) if not each.held_out]

    def build(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        stages = {
            "listener.onnx": self._network,
            "encoder.onnx": self._network,
            "noises.npz": lambda path: _save(path, back_ends.train_noises(self._corpus)),
            "ivector.npz": self._statistical,
            "cohort.npz": self._cohort,
            "calibration.json": self._calibration,
            "training.json": self._record,
        }
        for name, make in stages.items():
            if not (path := self._folder / name).exists():
                make(path)

    @cached_property
    def _utterances(self) -> list[list[Samples]]:
        return [*map(BackgroundSpeaker.utterances, self._each("Reading speech", self._speakers))]

    @cached_property
    def _crops(self) -> CropSource:
        utterances = self._utterances
        done = self._stage("Putting speakers in rooms", 1)
        crops = CropSource(self._corpus, utterances, self._plan.seed)
        done()
        return crops

    def _network(self, path: Path) -> None:
        import torch  # only this stage needs the `train` extra

        from core.training import trainer

        crops, plan = self._crops, self._plan
        torch.manual_seed(plan.seed)
        task: trainer.Task = trainer.VadTask()
        steps = plan.listener_steps
        if path.stem == "encoder":
            torch.manual_seed(plan.seed)
            task, steps = trainer.SpeakerTask(crops.voices), plan.encoder_steps
        checkpoint = path.with_suffix(".checkpoint")
        advance = self._stage(f"Training the {path.stem}", steps)
        trainer.descend(task, crops, checkpoint, steps=steps, seed=plan.seed, advance=advance)
        trainer.export(task, _draft(path))
        _draft(path).replace(path)
        checkpoint.unlink()

    def _statistical(self, path: Path) -> None:
        recordings = self._recordings("Finding speech", self._utterances)
        advance = self._stage("Training mixtures and i-vectors", back_ends.STEPS)
        models = back_ends.train_statistical(recordings, self._rng(), advance)
        for name in sorted(models, key=lambda name: name == path.stem):  # the stage's own file last
            _save(path.with_stem(name), models[name])

    def _cohort(self, path: Path) -> None:
        few = [
            own[: np.searchsorted(np.cumsum([*map(len, own)]), COHORT_SAMPLES) + 1]
            for own in self._utterances
        ]
        encoder = Network(self._folder / "encoder.onnx")
        recordings = self._recordings("Making the cohort", few)
        _save(path, back_ends.make_cohort(self._corpus, encoder, recordings, self._rng()))

    def _calibration(self, path: Path) -> None:
        corpus = load_corpus(self._corpus / "phrases.csv", split="dev", tuning=True)
        advance = self._stage("Calibrating", len(corpus.probes))
        path.write_text(calibrate_on_corpus(self._folder, None, corpus, advance))

    def _record(self, path: Path) -> None:
        record = asdict(self._plan) | {
            "background_speakers": Counter(speaker.source for speaker in self._speakers),
            "background_files": sum(len(speaker.paths) for speaker in self._speakers),
            "trained_on": ["background.csv", "noise/train", "noise/extra", "rooms/train"],
            "calibrated_on": "the dev split of phrases.csv, with noise/train and rooms/train",
        }
        path.write_text(json.dumps(record, indent=2) + "\n")

    def _recordings(self, title: str, speakers: Sequence[list[Samples]]) -> Iterator[Recording]:
        listener = Network(self._folder / "listener.onnx")
        return (back_ends.joined(listener, own) for own in self._each(title, speakers))

    def _each(self, title: str, items: Sequence[Item]) -> Iterator[Item]:
        advance = self._stage(title, len(items))
        for item in items:
            yield item
            advance()

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self._plan.seed)


def _draft(path: Path) -> Path:
    """Where a file is written first, so that an interrupted stage does not count as done."""
    return path.with_stem(f"{path.stem}.draft")


def _save(path: Path, arrays: Arrays) -> None:
    np.savez(_draft(path), allow_pickle=False, **arrays)
    _draft(path).replace(path)
