"""Occluders as layers: float RGBA `[N, 4, H, W]` with colours in 0..255 and opacity in 0..1."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from gaitpoise.warping import affine, inside, source_grid, to_device, warp


@dataclass(frozen=True)
class Placement:
    """Where N rectangles lie, in pixels of pictures of one `size` = (height, width)."""

    size: tuple[int, ...]
    centres: np.ndarray
    extents: np.ndarray
    """`[N, 2]`, width and height. A negative width mirrors."""
    angles: np.ndarray | float = 0.0

    def matrices(self, source_side: int) -> np.ndarray:
        return affine(source_side / 2, self.centres, self.extents / source_side, self.angles)


def choose(bank: Tensor, count: int, rng: Generator) -> Tensor:
    """`count` random pictures of a uint8 bank `[M, h, w, C]`, as `[count, C, h, w]`."""
    return bank[to_device(rng.integers(len(bank), size=count), bank)].permute(0, 3, 1, 2)


def objects(sprites: Tensor, place: Placement, rng: Generator) -> Tensor:
    """Random cut-outs from `sprites`, as `read_sprites` gives them."""
    layer = warp(choose(sprites, len(place.centres), rng), place.matrices(sprites.shape[1]), place.size)
    layer[:, 3] /= 255
    return layer


def patches(fill: Tensor, place: Placement, bars: np.ndarray | None = None) -> Tensor:
    """Rectangles of `fill`, which broadcasts to `[N, 3, H, W]`. With `bars` `[N]`, a railing of that many instead."""
    grid = source_grid(place.matrices(2), (2, 2), place.size, fill)
    opaque = inside(grid)
    if bars is not None:
        opaque = opaque & ((grid[:, None, ..., 0] * to_device(bars / 2, fill).view(-1, 1, 1, 1)) % 1 < 0.3)
    return torch.cat([fill.expand(len(grid), 3, *place.size), opaque.float()], 1)


def colours(count: int, like: Tensor, rng: Generator) -> Tensor:
    """Flat colours `[count, 3, 1, 1]`."""
    return to_device(rng.uniform(0, 255, (count, 3, 1, 1)), like)


def scenery(scenes: Tensor, count: int, size: tuple[int, ...], rng: Generator, most_zoom: float = 3) -> Tensor:
    """`[count, 3, H, W]`: random parts of random pictures in `scenes`."""
    side = scenes.shape[1]
    zoom = max(size) / side * most_zoom ** rng.random((count, 1)) * rng.uniform(0.8, 1.25, (count, 2))
    zoom[:, 0] *= rng.choice([-1, 1], count)
    matrices = affine(rng.uniform(0.2, 0.8, (count, 2)) * side, np.array(size[::-1]) / 2, zoom)
    return warp(choose(scenes, count, rng)[:, :3], matrices, size, "reflection")


def paste(images: Tensor, layer: Tensor) -> Tensor:
    """`images` `[N, 3, H, W]` with the layer on top."""
    return torch.lerp(images, layer[:, :3], layer[:, 3:])
