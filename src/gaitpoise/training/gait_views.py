"""Varying batches of aligned walks `[N, T, 64, 64]`. Lengths are in their pixels."""

import numpy as np
import torch
from numpy.random import Generator
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional

from gaitpoise.gait.network import COLUMNS, FRAME_SHAPE
from gaitpoise.settings import Settings
from gaitpoise.training.settings import Share
from gaitpoise.warping import affine, sample, to_device, warp

_ROWS = np.arange(64) + 0.5
_KNOTS = np.array([0, 5, 10, 16, 24, 32, 42, 54, 64])
"""The heights at which a body's shape is varied: closer together at the head, which is small but telling."""
_BETWEEN_KNOTS = np.stack([np.interp(_ROWS, _KNOTS, unit) for unit in np.eye(len(_KNOTS))])
_SHAPE_SPREAD = np.array([[0.05] * 9, [0.6, 0.6, 0.45, 0.35, 0.3, 0.3, 0.35, 0.4, 0.5], [0, 0.35, 0.5, *[0.7] * 5, 0]])
"""At each knot, the spread of a change in log width, in place from front to back, and in height."""


class GaitViewSettings(Settings):
    """A share is the part of the walks that get the treatment. The defaults are GaitBase's published ones."""

    rotation: Share = 0.3
    """Up to 10 degrees."""
    erase: Share = 0.3
    """A rectangle of 5 to 20% of every frame."""
    reshape: NonNegativeFloat = 0
    """How far each subject is given proportions and a posture of their own. For rendered people, who are too alike."""
    roughness: NonNegativeFloat = 0
    """How far outlines are made to wander, swell and blur, as clothes and segmenters make them do."""
    guessed: Share = 0
    """In some of their frames, a band of the body is smeared and the height is off, as where a part was hidden."""


def body_shapes(count: int, rng: Generator) -> np.ndarray:
    """`[count, 3, 64]`: random changes of each row's log width, sideways place and height."""
    shapes = rng.normal(size=(count, *_SHAPE_SPREAD.shape))
    shapes[:, 0] += rng.normal(0, 0.7, (count, 1))
    return shapes * _SHAPE_SPREAD @ _BETWEEN_KNOTS


def vary(walks: Tensor, shapes: np.ndarray, settings: GaitViewSettings, mirror: bool, rng: Generator) -> Tensor:
    """From uint8 walks, with their subjects' `body_shapes`, to the network's input."""
    count, walks = len(walks), walks.float() / 255
    if settings.reshape or settings.roughness:
        shapes = settings.reshape * shapes + settings.roughness * 0.45 * body_shapes(count, rng)
        walks = _reshape(walks, shapes, settings.roughness, rng)
    if mirror:
        walks = torch.where(to_device(rng.random((count, 1, 1, 1)) < 0.5, walks), walks.flip(3).roll(1, 3), walks)
    walks = walks[..., COLUMNS]
    if settings.guessed:
        walks = _guess(walks, settings.guessed, rng)
    if settings.roughness:
        walks = _roughen(walks, settings.roughness, rng)
    if settings.rotation:
        angles = np.radians(rng.uniform(-10, 10, count)) * (rng.random(count) < settings.rotation)
        pivot = np.array([32.5, 22.5])  # The published code swaps the centre's x and y.
        walks = warp(walks, affine(pivot, pivot, np.ones((count, 2)), angles), FRAME_SHAPE)
    return walks * to_device(~_rectangles(count, settings.erase, rng)[:, None], walks)


def _reshape(walks: Tensor, shapes: np.ndarray, shake: float, rng: Generator) -> Tensor:
    count, length = walks.shape[:2]
    widths, shifts, lifts = (to_device(change, walks)[:, None, :, None] for change in shapes.transpose(1, 0, 2))
    spreads = shake * np.array([0.3, 0.15, 0.5])[:, None] * rng.uniform(0, 1.5, (count, 1, 1, 1))
    sideways, top, bottom = to_device(rng.normal(size=(count, length, 3, 1)) * spreads, walks)[..., None, :].unbind(2)
    # A shadow under the feet, or a lost foot, rescales a whole walk.
    bottom = bottom + to_device(shake * rng.normal(0.2, 0.6, (count, 1, 1, 1)), walks)
    places = to_device(_ROWS, walks)
    xs = 32.5 + (places - 32.5 - shifts + shifts[:, :, 10:40].mean(2, keepdim=True) - sideways) / widths.exp()
    ys = places[:, None] + lifts + top + (bottom - top) * places[:, None] / 64
    grid = torch.stack(torch.broadcast_tensors(xs, ys), -1).flatten(0, 1) / 32 - 1
    return sample(walks.flatten(0, 1)[:, None], grid, "border").view(walks.shape)


def _guess(walks: Tensor, share: float, rng: Generator) -> Tensor:
    """A guessed limb lies between this frame's and the walk's usual one, is fat, and merges with its neighbour."""
    count, length = walks.shape[:2]
    struck = (rng.random((count, 1)) < share) & (rng.random((count, length)) < rng.uniform(0.2, 0.6, (count, 1)))
    if not struck.any():
        return walks
    owners, where = np.nonzero(struck)[0], to_device(struck, walks)

    def per_walk(values: np.ndarray) -> Tensor:
        return to_device(values[owners], walks).view(len(owners), 1, -1, 1)

    legs, frames = rng.random(count) < 0.6, walks[where][:, None]
    top = np.where(legs, rng.uniform(32, 48, count), rng.uniform(0, 36, count))[:, None]
    band = (top < _ROWS) & (np.where(legs[:, None], 64, top + rng.uniform(15, 35, (count, 1))) > _ROWS)
    usual = walks.mean(1, keepdim=True)[to_device(owners, walks)]
    blurred = functional.avg_pool2d(torch.lerp(frames, usual, per_walk(rng.uniform(0.2, 1, count))), 5, 1, 2)
    smeared = (6 * (blurred - per_walk(rng.uniform(0.3, 0.5, count))) + 0.5).clamp(0, 1)
    zoom = np.exp(legs * rng.normal(0.03, 0.05, count))[owners, None].repeat(2, 1)
    head = np.array([22.5, 0])
    guesses = warp(torch.lerp(frames, smeared, per_walk(band * 1.0)), affine(head, head, zoom), FRAME_SHAPE)
    return walks.index_put((where,), guesses[:, 0].to(walks.dtype))


def _roughen(walks: Tensor, strength: float, rng: Generator) -> Tensor:
    """Blur, then cut at a level that wanders over the body and in time. The legs and feet are the least sure."""
    count, length = walks.shape[:2]

    def field(*shape: int) -> Tensor:
        return functional.interpolate(torch.randn(count, *shape, device=walks.device), FRAME_SHAPE, mode="bilinear")

    def per_walk(values: np.ndarray) -> Tensor:
        return to_device(values, walks).view(count, -1, 1, 1)

    soft = functional.avg_pool2d(walks, 3, 1, 1, count_include_pad=False)
    softer = functional.avg_pool2d(soft, 5, 1, 2, count_include_pad=False)
    unsure = rng.random((count, length)) < rng.random((count, 1)) * (rng.random((count, 1)) < 0.4)
    patches = (field(length, 4, 2) + 0.3).clamp(0, 1) * per_walk(unsure)
    soft = torch.lerp(soft, softer, (per_walk(rng.uniform(0, 0.5, count)) + patches).clamp(max=1))
    downwards = to_device(np.interp(_ROWS, [0, 36, 64], [1, 1, 1.6])[:, None], walks)
    in_time = field(length, 12, 8) * (per_walk(rng.uniform(0.03, 0.14, count)) * downwards + 0.12 * patches)
    level = 0.5 + strength * (per_walk(rng.normal(-0.02, 0.07, count)) + 0.07 * field(1, 8, 5) + in_time)
    return ((soft - level.clamp(0.2, 0.8)) * per_walk(rng.uniform(3.5, 8, count)) + 0.5).clamp(0, 1) * (soft > 0.05)


def _rectangles(count: int, share: float, rng: Generator) -> np.ndarray:
    """bool `[count, 64, 44]`."""
    areas, aspects = rng.uniform(0.05, 0.2, count) * np.prod(FRAME_SHAPE), rng.uniform(0.3, 3.33, count)
    sides = np.sqrt(areas[:, None] * np.c_[aspects, 1 / aspects]).round() * (rng.random((count, 1)) < share)
    starts = np.floor(rng.random((count, 2)) * (np.array(FRAME_SHAPE) - sides + 1))
    rows, columns = ((starts[..., None] <= _ROWS) & ((starts + sides)[..., None] > _ROWS)).transpose(1, 0, 2)
    return rows[:, :, None] & columns[:, None, : FRAME_SHAPE[1]]
