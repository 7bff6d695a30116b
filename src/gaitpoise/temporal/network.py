"""The completion network: attention over a track's rows, and a small U-Net that fits what it finds to the row."""

from pathlib import Path

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from gaitpoise.models.encoders import convolution
from gaitpoise.models.folder import load_weights, read_config
from gaitpoise.settings import Settings
from gaitpoise.temporal.canvas import SIZE
from gaitpoise.temporal.likeness import FEATURES

_GUESS = 0.03
"""The weight of a pixel that was guessed in its own row, where a known one has 1."""


class CompletionSettings(Settings):
    heads: PositiveInt = 4
    """How many differently weighted averages of the other rows are taken."""
    widths: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt] = (16, 32, 48, 64)
    """Channels at strides 2, 4, 8 and 16."""


class CompletionNetwork(nn.Module):
    grid: Tensor

    def __init__(self, settings: CompletionSettings) -> None:
        super().__init__()
        heads, (at_2, at_4, at_8, at_16) = settings.heads, settings.widths
        self.score = nn.Sequential(
            nn.Linear(FEATURES, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, heads)
        )
        self.down_2 = convolution(4 * (3 + 2 * heads), at_2)
        self.down_4 = nn.Sequential(convolution(at_2, at_4, 3, stride=2), convolution(at_4, at_4, 3))
        self.down_8 = nn.Sequential(convolution(at_4, at_8, 3, stride=2), convolution(at_8, at_8, 3))
        self.down_16 = nn.Sequential(convolution(at_8, at_16, 3, stride=2), convolution(at_16, at_16, 3))
        self.position = nn.Parameter(torch.zeros(at_4, SIZE[0] // 4, SIZE[1] // 4))
        self.overall = nn.Conv2d(at_16, at_16, 1)
        self.up_8, self.at_8 = nn.Conv2d(at_16, at_8, 1), convolution(at_8, at_8, 3)
        self.up_4, self.at_4 = nn.Conv2d(at_8, at_4, 1), convolution(at_4, at_4, 3)
        self.up_2, self.at_2 = nn.Conv2d(at_4, at_2, 1), convolution(at_2, at_2, 3)
        self.shift, self.gains = nn.Conv2d(at_8, 2, 1), nn.Conv2d(at_4, heads + 1, 1)
        self.detail = nn.Conv2d(at_2, 2 * 4, 3, padding=1)
        for layer in (self.shift, self.gains, self.detail):
            nn.init.zeros_(layer.weight)
        nn.init.zeros_(self.shift.get_parameter("bias"))
        grid = functional.affine_grid(torch.eye(2, 3)[None], [1, 1, *SIZE], align_corners=False)
        self.register_buffer("grid", grid, persistent=False)

    def forward(self, own: Tensor, others: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """For B tracks: canvases `[B, T, 3, H, W]` to complete, `[B, N, 3, H, W]` to draw on, and their likeness.

        Gives logits `[B * T, 2, H, W]` of the whole body and of what is hidden, and averages `[B * T, heads, H, W]`.
        """
        scores = 2 * self.score(features).float() + 100 * (features[..., -1:] - 1)
        weights = scores.transpose(2, 3).flatten(1, 2).softmax(2)
        known = others[:, :, 2].flatten(2).float() / 255 + _GUESS
        support = (weights @ known).float().reshape(-1, scores.shape[3], *SIZE)
        averages = (weights @ (known * others[:, :, 0].flatten(2).float())).float().view(support.shape) / 255 / support

        own = own.flatten(0, 1).float() / 255
        inputs = functional.pixel_unshuffle(torch.cat([own, averages, support], 1), 2)
        at_2 = self.down_2(inputs.contiguous(memory_format=torch.channels_last))
        at_4 = self.down_4(at_2) + self.position.to(at_2.dtype)
        at_8 = self.down_8(at_4)
        at_16 = self.down_16(at_8)
        at_16 = at_16 + self.overall(at_16.mean((2, 3), keepdim=True))
        at_8 = self.at_8(at_8 + functional.interpolate(self.up_8(at_16), scale_factor=2.0))
        at_4 = self.at_4(at_4 + functional.interpolate(self.up_4(at_8), scale_factor=2.0))
        at_2 = self.at_2(at_2 + functional.interpolate(self.up_2(at_4), scale_factor=2.0))

        grid = self.grid + 0.05 * _enlarge(self.shift(at_8)).permute(0, 2, 3, 1)
        fitted = functional.grid_sample(averages, grid, align_corners=False)
        votes = (torch.cat([own[:, :1], fitted], 1) - 0.5) * (2 + 2 * _enlarge(self.gains(at_4)))
        detail = 2 * functional.pixel_shuffle(self.detail(at_2), 2).float()
        return torch.stack([votes.sum(1) + detail[:, 0], 2 * detail[:, 1] + 2 - 6 * own[:, 2]], 1), averages


def _enlarge(maps: Tensor) -> Tensor:
    return functional.interpolate(maps.float().contiguous(), SIZE, mode="bilinear")


class CompletionGraph(nn.Module):
    """A model folder's network as it runs in extraction, on one track."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.network = CompletionNetwork(CompletionSettings.load(**read_config(folder, "temporal")["network"]))
        load_weights(folder, self.network)

    def forward(self, own: Tensor, others: Tensor, features: Tensor) -> Tensor:
        return self.network(own, others, features)[0][None]
