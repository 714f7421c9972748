"""Trains the networks by gradient descent, with checkpoints, and exports them as ONNX."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from core.features.network_input import BANDS, CLEAN_FLOOR, INPUT_FLOOR, compress
from core.numerics.spectra import loud_level
from core.training.augmentation import CropSource
from core.training.networks import EMBEDDING_SIZE, Encoder, VadNet
from core.units import Array, power_ratio

CHECKPOINT_STEPS = 200
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _tensor(array: Array) -> Tensor:
    return torch.as_tensor(array, dtype=torch.float32, device=DEVICE)


def _jittered_level(mel: Array, rng: Generator) -> Array:
    return loud_level(mel) * power_ratio(rng.uniform(-3, 3, (len(mel), 1, 1)))


class Task(nn.Module):
    """A network with whatever else its loss needs."""

    network: nn.Module
    outputs: tuple[str, ...]

    def loss(self, source: CropSource, rng: Generator, progress: float) -> Tensor:
        raise NotImplementedError


class SpeakerTask(Task):
    """Tells the background voices apart, by an additive-margin softmax (Wang et al., 2018)."""

    outputs = ("embedding", "frames")

    def __init__(self, voices: int) -> None:
        super().__init__()
        self.network = Encoder()
        self.centres = nn.Parameter(0.05 * torch.randn(voices, EMBEDDING_SIZE))

    def loss(self, source: CropSource, rng: Generator, progress: float) -> Tensor:
        crops = source.spoken(rng, count=128, frames=80)
        mel = compress(crops.heard / _jittered_level(crops.heard, rng), INPUT_FLOOR)
        embedding, _ = self.network(_tensor(mel))
        cosines = functional.normalize(embedding.float()) @ functional.normalize(self.centres).T
        voice = torch.as_tensor(crops.voice, device=DEVICE)[:, None]
        margin = torch.full(voice.shape, -0.2 * min(1.0, 5 * progress), device=DEVICE)
        return functional.cross_entropy(
            30 * cosines.float().scatter_add(1, voice, margin), voice[:, 0]
        )


class VadTask(Task):
    """Finds the speech in a mixture, and estimates its clean log-mel energies."""

    outputs = ("speech", "clean")

    def __init__(self) -> None:
        super().__init__()
        self.network = VadNet()

    def loss(self, source: CropSource, rng: Generator, progress: float) -> Tensor:
        crops = source.with_pauses(rng, count=32, frames=160)
        level = _jittered_level(crops.heard, rng)
        speech, clean = self.network(_tensor(compress(crops.heard / level, INPUT_FLOOR)))
        is_speech = _tensor(crops.is_speech)
        error = (clean - _tensor(compress(crops.clean / level, CLEAN_FLOOR))).square().mean(dim=2)
        detection = functional.binary_cross_entropy_with_logits(speech, is_speech)
        loss: Tensor = detection + 15 * (error * (0.3 + is_speech)).mean()
        return loss


def _optimisers(task: Task) -> list[torch.optim.Optimizer]:
    hidden = {name: weight for name, weight in task.named_parameters() if weight.ndim == 2}
    hidden.pop("centres", None)
    others = [weight for name, weight in task.named_parameters() if name not in hidden]
    return [
        torch.optim.Muon(hidden.values(), weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, weight_decay=0.02, fused=True),
    ]


def descend(
    task: Task,
    source: CropSource,
    checkpoint: Path,
    *,
    steps: int,
    seed: int,
    advance: Callable[[], None],
) -> None:
    """Runs to `steps`, from the checkpoint if there is one."""
    task.to(DEVICE).train()
    optimisers = _optimisers(task)
    parts: list[nn.Module | torch.optim.Optimizer] = [task, *optimisers]
    start = 0
    if checkpoint.exists():
        start, states = torch.load(checkpoint, map_location=DEVICE)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    for _ in range(start):
        advance()
    # Without bfloat16 instructions a CPU emulates them, far more slowly than it does float32.
    halve = DEVICE.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    for step in range(start, steps):
        progress = step / steps
        torch.manual_seed(seed + step)
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=halve):
            loss = task.loss(source, np.random.default_rng([seed, step]), progress)
        task.zero_grad()
        torch.autograd.backward(loss)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = 4e-3 * min((step + 1) / 100, 1, 1.4 * (1 - progress))
            optimiser.step()
        advance()
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps:
            unfinished = checkpoint.with_suffix(".part")
            torch.save((step + 1, [part.state_dict() for part in parts]), unfinished)
            unfinished.replace(checkpoint)


def export(task: Task, path: Path) -> None:
    with warnings.catch_warnings():
        # This exporter is deprecated, but the newer one writes source paths into the model.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            task.network.cpu().eval(),
            (torch.zeros(1, 100, BANDS),),
            path,
            input_names=["mel"],
            output_names=list(task.outputs),
            dynamic_axes={"mel": {0: "batch", 1: "frames"}},
            dynamo=False,
        )
