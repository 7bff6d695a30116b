"""The occluders that networks are trained on, each placed at random on a person's box."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from gaitpoise.geometry import PADDING
from gaitpoise.occlusion import layers
from gaitpoise.occlusion.layers import Placement
from gaitpoise.warping import to_device

Kind = Literal["object", "patch", "wall", "pole", "railing", "border"]


@dataclass(frozen=True)
class Occluders:
    sprites: Tensor
    """As `read_sprites` gives them."""
    scenes: Tensor
    """uint8 `[M, S, S, 3+]`, pictures without people: the surface of walls and poles, and new backgrounds."""

    def draw(self, kind: Kind, boxes: np.ndarray, size: tuple[int, ...], rng: Generator) -> Tensor:
        """A layer with one occluder on each of `boxes`."""
        count = len(boxes)
        corner, extent = boxes[:, :2], boxes[:, 2:] - boxes[:, :2]
        length = extent.max(1, keepdims=True)
        spot = corner + extent * rng.uniform((0, 0.05), (1, 1), (count, 2))
        tilt = rng.normal(0, 0.25, count) * (rng.random(count) < 0.5)
        if kind == "object":
            extents = length * rng.uniform(0.2, 0.8, (count, 1)) * rng.uniform(0.8, 1.25, (count, 2))
            extents[:, 0] *= rng.choice([-1, 1], count)
            return layers.objects(self.sprites, Placement(size, spot, extents, tilt), rng)
        if kind == "wall":
            return self.wall(corner[:, 1] + extent[:, 1] * rng.uniform(0.42, 0.92, count), boxes, size, rng)
        if kind == "border":
            outward = np.array([(-1, 0), (1, 0), (0, 1), (0, -1)])[rng.choice(4, count, p=(0.35, 0.35, 0.2, 0.1))]
            kept = rng.uniform(np.where(outward[:, 1:], 0, -0.35), 0.5)
            centres = corner + extent / 2 + outward * (kept * extent + 2 * max(size))
            grey = torch.full((1, 3, 1, 1), float(PADDING), device=self.scenes.device)
            return layers.patches(grey, Placement(size, centres, np.full((count, 2), 4 * max(size))))
        fill = self._surface(count, size, rng)
        if kind == "patch":
            return layers.patches(fill, Placement(size, spot, length * rng.uniform(0.12, 0.5, (count, 2)), tilt))
        if kind == "pole":
            across = np.pi / 2 * (rng.random(count) < 0.2)
            extents = length * rng.uniform((0.02, 1), (0.2, 4), (count, 2))
            return layers.patches(fill, Placement(size, spot, extents, tilt / 2 + across))
        place = Placement(size, spot, length * rng.uniform(0.7, 1.6, (count, 2)), tilt + np.pi / 2 * (tilt > 0))
        return layers.patches(fill, place, bars=rng.uniform(4, 16, count))

    def wall(self, tops: np.ndarray, boxes: np.ndarray, size: tuple[int, ...], rng: Generator) -> Tensor:
        """A layer that hides each box from the height `tops` down."""
        count, extent = len(boxes), boxes[:, 2:] - boxes[:, :2]
        heights = boxes[:, 3] - tops + extent[:, 1] * rng.uniform(0, 0.4, count)
        widths = extent[:, 0] + extent[:, 1] * rng.uniform(0.1, 1.5, count)
        centres = np.c_[boxes[:, 0] + extent[:, 0] * rng.uniform(0.2, 0.8, count), tops + heights / 2]
        tilt = rng.normal(0, 0.1, count) * (rng.random(count) < 0.5)
        return layers.patches(self._surface(count, size, rng), Placement(size, centres, np.c_[widths, heights], tilt))

    def _surface(self, count: int, size: tuple[int, ...], rng: Generator) -> Tensor:
        plainness = to_device(np.clip(rng.uniform(-1.5, 1.8, (count, 1, 1, 1)), 0, 1), self.scenes)
        texture = layers.scenery(self.scenes, count, size, rng, most_zoom=5)
        return torch.lerp(texture, layers.colours(count, texture, rng), plainness)
