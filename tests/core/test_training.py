import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from core.errors import SaysoError
from core.numerics.acoustics import synthetic_room
from core.numerics.inference import Network
from core.numerics.model_files import BUNDLED
from core.training import augmentation
from core.training.augmentation import CropSource
from core.training.build import Builder, Recipe
from core.training.calibrate import inputs_of
from core.training.copies import Copies, write_copies
from core.training.material import background_speakers
from core.verification.methods import Method
from core.verification.models import Models
from core.verification.trial import Trial

torch = pytest.importorskip("torch", reason="training needs the `train` extra")
trainer = pytest.importorskip("core.training.trainer")

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def few_tones(monkeypatch):
    monkeypatch.setattr(augmentation, "TONES", 2)


@pytest.fixture(scope="module")
def small_corpus(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("corpus"), np.random.default_rng(0)
    for name in ("noise/train", "noise/extra", "rooms/train", "microphones/train"):
        (folder / name).mkdir(parents=True)
    soundfile.write(folder / "noise/train/white.wav", rng.normal(0, 0.1, 64_000), 16_000)
    soundfile.write(folder / "rooms/train/room.wav", synthetic_room(rng), 16_000)
    soundfile.write(folder / "microphones/train/one.wav", [1.0, 0.5] + [0.0] * 500, 16_000)
    shutil.copy(EXAMPLES / "noise-babble.wav", folder / "noise/extra")
    paths = [shutil.copy(path, folder) for path in sorted(EXAMPLES.glob("*-[0-9].wav"))]
    takes = [(Path(path).name, Path(path).stem.split("-")[0]) for path in paths]
    background = "".join(f"{name},{name},examples\n" for name, _ in takes if "-4" not in name)
    (folder / "background.csv").write_text("path,speaker,source\n" + background)
    phrases = "".join(f"{name},{voice},gate,dev\n" for name, voice in takes)
    (folder / "phrases.csv").write_text("path,speaker,phrase,split\n" + phrases)
    return folder


def test_a_resumed_run_ends_as_an_unbroken_one(small_corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "CHECKPOINT_STEPS", 2)
    write_copies(small_corpus, background_speakers(small_corpus)[:2], tmp_path, 0, lambda: None)
    source = CropSource(small_corpus, Copies.load(tmp_path), seed=0)

    def trained(checkpoint, cut_after=None):
        steps = iter(range(cut_after or 4))
        torch.manual_seed(0)
        task = trainer.VadTask()
        trainer.descend(task, source, checkpoint, steps=4, seed=0, advance=lambda: next(steps))
        return torch.nn.utils.parameters_to_vector(task.parameters())

    with pytest.raises(StopIteration):
        trained(tmp_path / "cut", cut_after=2)
    assert torch.allclose(trained(tmp_path / "cut"), trained(tmp_path / "whole"), atol=1e-6)


def test_a_new_encoder_gets_a_new_cohort_and_no_old_calibration(small_corpus, example, tmp_path):
    output = shutil.copytree(BUNDLED, tmp_path / "models")
    for name in "encoder.onnx", "ivector.npz":
        (output / name).unlink()
    before = {path.name: path.read_bytes() for path in output.iterdir()}
    builder = Builder(small_corpus, output, Recipe(0, 1, 1), lambda *_: lambda: None)
    with pytest.raises(SaysoError, match="Calibration needs"):  # three voices are too few
        builder.build()
    assert {path.name: path.read_bytes() for path in output.iterdir()} == before
    drafted = {path.name: path.read_bytes() for path in builder.draft.folder.iterdir()}
    assert drafted["vad.onnx"] == before["vad.onnx"]
    assert drafted["cohort.npz"] != before["cohort.npz"]
    assert [name for name in drafted if name.startswith("calibration")] == []

    builder.draft.publish()
    assert list(tmp_path.iterdir()) == [output]
    models = Models(output)
    alice = models.voiceprint(lambda: [models.analyse(example(f"alice-{n}")) for n in (1, 2, 3)])
    probes = [models.analyse(example(name)) for name in ("alice-4", "bob-4")]
    owner, impostor = (
        Trial(models.scorers, models.noise_library, probe, alice)
        .evidence(Method(), inputs_of(models, Method()))
        .scores
        for probe in probes
    )
    assert owner["ivector_enhanced"] > impostor["ivector_enhanced"]
    assert np.isfinite([*owner.values(), *impostor.values()]).all()


def test_a_folder_with_other_files_is_not_replaced(small_corpus, tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(SaysoError, match=r"holds notes\.txt"):
        Builder(small_corpus, tmp_path, Recipe(0, 1, 1), lambda *_: lambda: None)


def test_an_exported_network_agrees_with_pytorch_at_another_length(tmp_path):
    task = trainer.SpeakerTask(voices=3)
    trainer.export(task, tmp_path / "encoder.onnx")
    mel = np.random.default_rng(0).standard_normal((57, 72), np.float32)
    expected = task.network(torch.tensor(mel[None]))[0][0].detach().numpy()
    assert Network((tmp_path / "encoder.onnx").read_bytes())(mel)[0] == pytest.approx(
        expected, abs=1e-4
    )
