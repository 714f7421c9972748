import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from core.errors import SaysoError
from core.numerics.acoustics import synthetic_room
from core.numerics.inference import Network
from core.training.augmentation import CropSource
from core.training.build import Builder, Plan
from core.verification.methods import Method
from core.verification.model_set import BUNDLED
from core.verification.pipeline import Pipeline

torch = pytest.importorskip("torch", reason="training needs the `train` extra")
trainer = pytest.importorskip("core.training.trainer")

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def small_corpus(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("corpus"), np.random.default_rng(0)
    for name in ("noise/train", "noise/extra", "rooms/train"):
        (folder / name).mkdir(parents=True)
    soundfile.write(folder / "noise/train/white.wav", rng.normal(0, 0.1, 64_000), 16_000)
    soundfile.write(folder / "rooms/train/room.wav", synthetic_room(rng), 16_000)
    shutil.copy(EXAMPLES / "noise-babble.wav", folder / "noise/extra")
    paths = [shutil.copy(path, folder) for path in sorted(EXAMPLES.glob("*-[0-9].wav"))]
    takes = [(Path(path).name, Path(path).stem.split("-")[0]) for path in paths]
    background = "".join(f"{name},{name},examples\n" for name, _ in takes if "-4" not in name)
    (folder / "background.csv").write_text("path,speaker,source\n" + background)
    phrases = "".join(f"{name},{voice},gate,dev\n" for name, voice in takes)
    (folder / "phrases.csv").write_text("path,speaker,phrase,split\n" + phrases)
    return folder


def test_a_resumed_run_ends_as_an_unbroken_one(small_corpus, example, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "CHECKPOINT_STEPS", 2)
    source = CropSource(small_corpus, [[example("alice-1"), example("alice-2")]], seed=0)

    def trained(checkpoint, cut_after=None):
        steps = iter(range(cut_after or 4))
        torch.manual_seed(0)
        task = trainer.VadTask()
        trainer.descend(task, source, checkpoint, steps=4, seed=0, advance=lambda: next(steps))
        return torch.nn.utils.parameters_to_vector(task.parameters())

    with pytest.raises(StopIteration):
        trained(tmp_path / "cut", cut_after=2)
    assert torch.allclose(trained(tmp_path / "cut"), trained(tmp_path / "whole"), atol=1e-6)


def test_training_builds_models_that_score_but_will_not_calibrate_on_three_voices(
    small_corpus, example, tmp_path
):
    shutil.copy(BUNDLED / "listener.onnx", tmp_path)  # a stage whose file exists is not run
    builder = Builder(small_corpus, tmp_path, Plan(encoder_steps=1), lambda *_: lambda: None)
    with pytest.raises(SaysoError, match="Calibration needs"):
        builder.build()
    pipeline = Pipeline(tmp_path)
    alice = pipeline.voiceprint(
        lambda: [pipeline.analyse(example(f"alice-{n}")) for n in (1, 2, 3)]
    )
    owner, impostor = (
        pipeline.trial(pipeline.analyse(example(name)), alice).scores(Method())
        for name in ("alice-4", "bob-4")
    )
    assert owner["ivector"] > impostor["ivector"]
    assert np.isfinite([*owner.values(), *impostor.values()]).all()


def test_an_exported_network_agrees_with_pytorch_at_another_length(tmp_path):
    task = trainer.SpeakerTask(voices=3)
    trainer.export(task, tmp_path / "encoder.onnx")
    mel = np.random.default_rng(0).standard_normal((57, 72), np.float32)
    expected = task.network(torch.tensor(mel[None]))[0][0].detach().numpy()
    assert Network(tmp_path / "encoder.onnx")(mel)[0] == pytest.approx(expected, abs=1e-4)
