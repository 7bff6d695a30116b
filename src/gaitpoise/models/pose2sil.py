"""Pose2Sil, POISE's function g: the silhouette of an average body in a given pose."""

from itertools import pairwise
from pathlib import Path

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from gaitpoise import joints
from gaitpoise.models.folder import SHIPPED_POSE2SIL, load_weights, read_config
from gaitpoise.settings import Settings

SIDE = 128
MARGIN = 1.5
"""How many times larger than the joints' extent the canvas is, which leaves room for the head, hands and feet."""
OUTSIDE = -8.0
"""The logit of whatever lies beyond the canvas."""

_BONES = (*joints.SKELETON[:12], (3, 4), (0, 0))
_BONE_WIDTH = 0.05


class Pose2SilSettings(Settings):
    widths: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt, PositiveInt] = (96, 96, 64, 48, 32)
    """Channels at 4, 8, 16, 32 and 64 pixels."""
    bone_maps: bool = True
    """Also tell each layer how near each of its pixels is to each bone. Without, it is a plain DCGAN generator."""


def canvas_windows(points: Tensor) -> Tensor:
    """`[N, 4]`, the square that the canvas covers around joints `[N, 17, 2+]`."""
    low, high = points[..., :2].aminmax(dim=1)
    reach = (high - low).amax(1, keepdim=True).clamp(min=1) * MARGIN / 2
    return torch.cat([(low + high) / 2 - reach, (low + high) / 2 + reach], 1)


class _Doubling(nn.ConvTranspose2d):
    """DCGAN's transposed convolution, worked out as a plain one and a shuffle, for which CPUs have faster kernels."""

    def __init__(self, inputs: int, outputs: int, bias: bool) -> None:
        super().__init__(inputs, outputs, 4, 2, 1, bias=bias)

    def forward(self, input: Tensor, output_size: list[int] | None = None) -> Tensor:
        taps = self.weight.reshape(self.in_channels, self.out_channels, 2, 2, 2, 2).flip(2, 4)
        kernel = taps.permute(1, 3, 5, 0, 2, 4).flatten(0, 2)
        doubled = functional.pixel_shuffle(functional.conv2d(input, kernel, padding=1), 2)[..., 1:-1, 1:-1]
        return doubled if self.bias is None else doubled + self.bias[:, None, None]


class Pose2Sil(nn.Module):
    """A DCGAN generator whose code is the joints' coordinates. It sees no picture, so it needs no adaptation."""

    def __init__(self, settings: Pose2SilSettings) -> None:
        super().__init__()
        self.settings = settings
        widths, hints = settings.widths, len(_BONES) * settings.bone_maps
        self.project = nn.Sequential(
            nn.Linear(2 * len(joints.NAMES), 128), nn.ReLU(), nn.Linear(128, 16 * widths[0]), nn.ReLU()
        )
        self.layers = nn.ModuleList(
            nn.Sequential(_Doubling(wide + hints, narrow, bias=False), nn.BatchNorm2d(narrow), nn.ReLU())
            for wide, narrow in pairwise(widths)
        )
        self.layers.append(_Doubling(widths[-1] + hints, 1, bias=True))
        self.bones: Tensor
        self.register_buffer("bones", torch.tensor(_BONES), persistent=False)

    def forward(self, points: Tensor) -> Tensor:
        """Logits `[N, 128, 128]` on the canvas of joints `[N, 17, 2+]`, which may be in any pixel coordinates."""
        low, high = canvas_windows(points)[:, None].chunk(2, 2)
        points = 2 * (points[..., :2] - low) / (high - low) - 1
        grid = self.project(3 * points.flatten(1)).unflatten(1, (-1, 4, 4))
        for layer in self.layers:
            if self.settings.bone_maps:
                grid = torch.cat([grid, self._nearness(points, grid.shape[2]).to(grid.dtype)], 1)
            grid = layer(grid)
        return grid[:, 0].float()

    def draw(self, points: Tensor, size: tuple[int, ...]) -> Tensor:
        """Logits `[N, H, W]` in the pictures of `size` = (height, width) whose pixels `points` are given in."""
        low, high = canvas_windows(points)[:, None, None].chunk(2, 3)
        ys, xs = (torch.arange(count, device=points.device) + 0.5 for count in size)
        grid = 2 * (torch.stack(torch.meshgrid(xs, ys, indexing="xy"), 2) - low) / (high - low) - 1
        return functional.grid_sample(self(points)[:, None] - OUTSIDE, grid, align_corners=False)[:, 0] + OUTSIDE

    def _nearness(self, points: Tensor, side: int) -> Tensor:
        """`[N, bones, side, side]`: highest on a bone, and falling off with the distance from it."""
        x, y = points[:, self.bones[:, 0], :, None, None].unbind(2)
        along_x, along_y = (points[:, self.bones[:, 1]] - points[:, self.bones[:, 0]])[..., None, None].unbind(2)
        centres = (2 * torch.arange(side, device=points.device) + 1) / side - 1
        x, y = centres - x, centres[:, None] - y
        share = ((x * along_x + y * along_y) / (along_x**2 + along_y**2 + 1e-6)).clamp(0, 1)
        squared = (x - share * along_x) ** 2 + (y - share * along_y) ** 2
        return 4 / (1 + squared / (_BONE_WIDTH + 1 / side) ** 2)


def load_pose2sil(folder: Path | None = None) -> Pose2Sil:
    """The model in `folder`, or the shipped one: frozen, and on the CPU."""
    folder = folder or SHIPPED_POSE2SIL
    network = Pose2Sil(Pose2SilSettings.load(**read_config(folder, "pose2sil")["network"]))
    load_weights(folder, network)
    return network.eval().requires_grad_(False)
