"""Painting the evaluation's occluders onto frames. Each gives the new picture, and the bool mask of what it covers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from gaitpoise.geometry import crop_windows
from gaitpoise.joints import INDEX, LIMBS
from gaitpoise.occlusion import layers
from gaitpoise.occlusion.layers import Placement

Painted = tuple[np.ndarray, np.ndarray]
SEVERITY_CROP = 256
_TARGETS = np.array([INDEX["nose"], *LIMBS])
_SURE = 0.3


def on_joint(
    image: np.ndarray, box: np.ndarray, joints: np.ndarray, severity: int, sprites: Tensor | None, rng: Generator
) -> Painted:
    """A square of noise, or with `sprites` an object as long, on a random joint among those that were found."""
    sure = joints[_TARGETS, 2] >= min(_SURE, joints[_TARGETS, 2].max())
    centre = joints[_TARGETS[np.argmax(rng.random(len(_TARGETS)) + sure)], :2]
    window = crop_windows(box, (SEVERITY_CROP, SEVERITY_CROP))
    extent = (window[2:] - window[:2]) * 2 * severity / SEVERITY_CROP
    if sprites is not None:
        return paint(image, centre, extent, lambda place, _: layers.objects(sprites, place, rng))

    painted, covered = image.copy(), np.zeros(image.shape[:2], bool)
    low, high = (np.ceil(centre + side * extent / 2 - 0.5).clip(0).astype(int) for side in (-1, 1))
    region = slice(low[1], high[1]), slice(low[0], high[0])
    noise = 255 * rng.random(painted[region].shape, np.float32)
    painted[region], covered[region] = noise.mean(2, keepdims=True) if _is_grey(image) else noise, True
    return painted, covered


@dataclass(frozen=True)
class Passer:
    """Another person's walk, as uint8 RGBA `[T, S, S, 4]` crops."""

    crops: Tensor
    travel: float
    """Positive if to the right."""


class LargeOccluder:
    """One of the `hard` occluders, over a run of whole-body `boxes`. Sizes are in the person's height."""

    def __init__(self, kind: str, boxes: np.ndarray, sprites: Tensor, passer: Passer | None, rng: Generator) -> None:
        self._kind, self._sprites, self._passer, self._rng = kind, sprites, passer, rng
        smooth = gaussian_filter1d(boxes, 3, axis=0, mode="nearest")
        self._x, self._top = (smooth[:, 0] + smooth[:, 2]) / 2, smooth[:, 1]
        self._height = smooth[:, 3] - smooth[:, 1]
        self._draws = rng.random(3)
        solidity = sprites[..., 3].float().mean((1, 2))
        self._object = layers.choose(sprites[solidity >= solidity.median()], 1, rng).permute(0, 2, 3, 1)
        self._textures: dict[tuple[int, ...], Tensor] = {}

    def __call__(self, image: np.ndarray, index: int) -> Painted:
        x, top, height = self._x[index], self._top[index], self._height[index]
        rows, columns = image.shape[:2]
        surface = partial(self._surface, (rows, columns))
        if self._kind == "legs":  # A wall across the scene that hides the lower 35 to 45%.
            edge = top + height * (0.55 + 0.1 * self._draws[0])
            return paint(image, (columns / 2, edge + rows), (columns, 2 * rows), surface)
        if self._kind == "pole":  # It stands still, where the person is halfway through the run.
            middle = len(self._x) // 2
            width = self._height[middle] * (0.15 + 0.1 * self._draws[0])
            return paint(image, (self._x[middle], rows / 2), (width, rows), surface)
        if self._passer is None:  # An object that keeps to one place on the body.
            across, down, side = height * np.array([-0.08, 0.3, 0.5] + self._draws * [0.16, 0.45, 0.1])
            return self._cut_out(image, self._object, (x + across, top + down), (side, side))
        # Someone a little nearer the camera overtakes, taking the whole run to do so.
        heading = 1 if self._x[-1] >= self._x[0] else -1
        ahead = heading * height * 0.7 * ((index + 0.5) / len(self._x) - 0.5)
        crop = self._passer.crops[index % len(self._passer.crops)]
        extent = (np.copysign(1.1 * height, heading * self._passer.travel), 1.1 * height)
        return self._cut_out(image, crop[None], (x + ahead, top + 0.55 * height), extent)

    def _cut_out(
        self, image: np.ndarray, sprite: Tensor, centre: tuple[float, ...], extent: tuple[float, ...]
    ) -> Painted:
        return paint(image, centre, extent, lambda place, _: layers.objects(sprite, place, self._rng))

    def _surface(self, size: tuple[int, ...], place: Placement, region: tuple[slice, slice]) -> Tensor:
        if size not in self._textures:
            self._textures[size] = layers.scenery(self._sprites, 1, size, self._rng)
        return layers.patches(self._textures[size][:, :, *region], place)


def paint(
    image: np.ndarray,
    centre: np.ndarray | tuple[float, ...],
    extent: np.ndarray | tuple[float, ...],
    draw: Callable[[Placement, tuple[slice, slice]], Tensor],
) -> Painted:
    """Only the region around the occluder is worked on."""
    half, size = np.abs(extent) / 2, image.shape[1::-1]
    low, high = np.floor(centre - half).clip(0, size).astype(int), np.ceil(centre + half).clip(0, size).astype(int)
    painted, covered = image.copy(), np.zeros(image.shape[:2], bool)
    if (high > low).all():
        region = slice(low[1], high[1]), slice(low[0], high[0])
        layer = draw(Placement(covered[region].shape, np.array([centre - low]), np.array([extent])), region)
        if _is_grey(image):
            layer[:, :3] = layer[:, :3].mean(1, keepdim=True)
        behind = torch.from_numpy(painted[region]).permute(2, 0, 1)[None].float()
        painted[region] = layers.paste(behind, layer)[0].permute(1, 2, 0).round().numpy()
        covered[region] = (layer[0, 3] > 0.5).numpy()
    return painted, covered


def _is_grey(image: np.ndarray) -> bool:
    """On grey footage an occluder is grey, or colour would give it away."""
    return bool(np.ptp(image[::16, ::16], axis=2).mean() < 3)
