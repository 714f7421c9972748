"""The two bundled networks. Tensors are (batch, frames, channels) throughout.

Every hidden weight is a matrix: CPUs multiply those fastest, and the Muon optimiser needs them.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.features.network_input import BANDS

EMBEDDING_SIZE = 192


class FrameLayer(nn.Module):
    """A convolution over time with batch normalisation and a rectifier."""

    def __init__(self, inputs: int, outputs: int, dilation: int = 0) -> None:
        super().__init__()
        self.dilation = dilation  # zero looks at one frame; otherwise three
        self.linear = nn.Linear(inputs * (3 if dilation else 1), outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, frames: Tensor) -> Tensor:
        if step := self.dilation:
            padded = functional.pad(frames, (0, 0, step, step))
            frames = torch.cat([padded[:, : -2 * step], frames, padded[:, 2 * step :]], dim=2)
        flat = torch.relu(self.norm(self.linear(frames.flatten(0, 1))))
        return flat.view(frames.shape[0], -1, flat.shape[1])


class PatchLayer(nn.Module):
    """A 3 x 3 convolution over time and frequency, which learns each pattern for all pitches."""

    def __init__(self, inputs: int, outputs: int, stride: tuple[int, int], size: int = 3) -> None:
        super().__init__()
        self.shape, self.stride = (outputs, size, size, inputs), stride
        self.kernel = nn.Linear(inputs * size * size, outputs, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, image: Tensor) -> Tensor:
        kernel = self.kernel.weight.view(self.shape).permute(0, 3, 1, 2)
        convolved = functional.conv2d(image, kernel, None, self.stride, self.shape[1] // 2)
        return torch.relu(self.norm(convolved))


class ExcitedBlock(nn.Module):
    """A residual block whose channels are rescaled by a summary of the whole recording."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(FrameLayer(width, width, dilation), FrameLayer(width, width))
        self.excite = nn.Sequential(
            nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, width), nn.Sigmoid()
        )

    def forward(self, frames: Tensor) -> Tensor:
        change: Tensor = self.layers(frames)
        scale: Tensor = self.excite(change.mean(dim=1, keepdim=True))
        return frames + change * scale


class Encoder(nn.Module):
    """Log-mel speech to a speaker embedding, and to each frame's share of that embedding."""

    def __init__(self, width: int = 256, pooled: int = 512) -> None:
        super().__init__()
        self.fine = nn.Sequential(PatchLayer(1, 16, (1, 2), size=5), PatchLayer(16, 32, (2, 1)))
        self.halve = PatchLayer(32, 48, (1, 2))
        self.refine = PatchLayer(48, 48, (1, 1))
        self.coarse = PatchLayer(48, 64, (1, 2))
        self.project = FrameLayer(64 * BANDS // 8, width)
        self.blocks = nn.ModuleList(ExcitedBlock(width, dilation) for dilation in (1, 2, 3))
        self.gather = FrameLayer(3 * width, pooled)
        self.attend = nn.Sequential(nn.Linear(pooled, 64), nn.Tanh(), nn.Linear(64, pooled))
        self.embed = nn.Sequential(
            nn.BatchNorm1d(2 * pooled),
            nn.Dropout(0.1),
            nn.Linear(2 * pooled, EMBEDDING_SIZE, bias=False),
            nn.BatchNorm1d(EMBEDDING_SIZE),
        )

    def forward(self, mel: Tensor) -> tuple[Tensor, Tensor]:
        image = self.halve(self.fine(mel[..., None].permute(0, 3, 1, 2)))
        image = self.coarse(image + self.refine(image))
        frames = self.project(image.permute(0, 2, 3, 1).flatten(2))
        depths = []
        for block in self.blocks:
            frames = block(frames)
            depths.append(frames)
        frames = self.gather(torch.cat(depths, dim=2))
        weights = torch.softmax(self.attend(frames).float(), dim=1)
        mean = (weights * frames).sum(dim=1)
        spread = ((weights * frames * frames).sum(dim=1) - mean * mean).clamp(min=1e-4).sqrt()
        return self.embed(torch.cat([mean, spread], dim=1)), frames


class VadNet(nn.Module):
    """Log-mel sound to the log-odds of speech in each frame, and that speech without its noise.

    It hears half a second each way and no more, so a recording's length cannot sway it.
    """

    def __init__(self, width: int = 144) -> None:
        super().__init__()
        self.first = FrameLayer(BANDS, width, 1)
        self.layers = nn.ModuleList(FrameLayer(width, width, step) for step in (1, 2, 4, 8, 16, 1))
        self.last = nn.Linear(width, 1 + 2 * BANDS)

    def forward(self, mel: Tensor) -> tuple[Tensor, Tensor]:
        frames = self.first(mel)
        for layer in self.layers:
            frames = frames + layer(frames)
        speech, trust, guess = self.last(frames).float().split([1, BANDS, BANDS], dim=2)
        return speech[..., 0], guess + torch.sigmoid(trust) * (mel - guess)
