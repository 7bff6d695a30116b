"""Between joints and heatmaps.

A joint's logits are a distribution over cells. Scaled by a Gaussian's mass, it is the papers' heatmap: a sure
prediction has a peak of 1, and a spread or split one has less.
"""

import math

import torch
from torch import Tensor

STRIDE = 4
SIGMA_CELLS = 1.25
_MASS = 2 * math.pi * SIGMA_CELLS**2


def _cell_centres(cells: int, like: Tensor) -> Tensor:
    return (torch.arange(cells, device=like.device) + 0.5) * STRIDE


def from_logits(logits: Tensor) -> Tensor:
    """Heatmaps `[N, K, h, w]` in float32."""
    return (logits.float().flatten(2).softmax(2) * _MASS).view(logits.shape)


def draw(points: Tensor, cells: tuple[int, ...]) -> Tensor:
    """Gaussians `[N, K, h, w]` with a peak of 1 at `points` `[N, K, 2]`, given in crop pixels."""
    across, down = (
        torch.exp(-0.5 * ((_cell_centres(count, points) - points[..., axis, None]) / (SIGMA_CELLS * STRIDE)) ** 2)
        for axis, count in ((0, cells[1]), (1, cells[0]))
    )
    return down[..., :, None] * across[..., None, :]


def locate(logits: Tensor) -> Tensor:
    """Joints `[N, K, 3]`: x and y in crop pixels, and a confidence of 0..1.

    The position is the centre of mass around the highest cell, so it is finer than a cell, is not pulled between
    two rival peaks, and passes gradients.
    """
    heatmaps = from_logits(logits)
    height, width = heatmaps.shape[2:]
    peak, cell = heatmaps.flatten(2).max(2)
    xs, ys = _cell_centres(width, logits), _cell_centres(height, logits)
    near_x = (xs - xs[cell % width, None]).abs() < 3.5 * STRIDE
    near_y = (ys - ys[cell // width, None]).abs() < 3.5 * STRIDE
    nearby = heatmaps * near_y[..., :, None] * near_x[..., None, :]
    mass = nearby.sum((2, 3))
    return torch.stack([(nearby.sum(2) * xs).sum(2) / mass, (nearby.sum(3) * ys).sum(2) / mass, peak.clamp(max=1)], 2)
