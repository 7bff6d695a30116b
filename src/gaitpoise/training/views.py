"""Random views of labelled people: what a tracker would show the network, and what it should answer."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from gaitpoise import joints
from gaitpoise.geometry import boxes_to_crop, crop_windows
from gaitpoise.occlusion import layers
from gaitpoise.occlusion.random import Occluders
from gaitpoise.training.degrade import degrade
from gaitpoise.training.sampling import Pool, some
from gaitpoise.training.settings import ViewSettings
from gaitpoise.warping import affine, cropping, inside, move, sample, source_grid, to_device

_LEAST_VISIBLE = 0.08


@dataclass
class Views:
    """N crops of H x W pixels. Coordinates are the crop's."""

    images: Tensor
    """RGB 0..255 `[N, 3, H, W]`."""
    boxes: Tensor
    """`[N, 4]`, as loose as a detector's or tracker's."""
    visible: Tensor
    """0..1 `[N, H, W]`."""
    whole: Tensor
    """0..1 `[N, H, W]`, the mask before any occluder was pasted."""
    covered: Tensor
    """0..1 `[N, H, W]`, where an occluder was pasted."""
    true_boxes: Tensor
    joints: Tensor
    """`[N, 17, 3]`: x, y, and 1 where labelled and within the crop."""
    has_mask: Tensor
    is_whole: Tensor
    present: Tensor
    """bool `[N]`: enough of the person is in view to find them."""
    matrices: np.ndarray
    """`[N, 3, 3]` from the stored crop to this one. A negative determinant means a mirror image."""


def draw_views(
    pool: Pool, rows: np.ndarray, size: tuple[int, int], settings: ViewSettings, occluders: Occluders, rng: Generator
) -> Views:
    """One view of each of `rows`, with `size` = (height, width)."""
    count = len(rows)
    half_hidden = some(count, settings.upper_body_box, rng)
    matrices, boxes = _frame(pool.outlines[rows], half_hidden, size, settings, rng)
    true_boxes = _bounds(move(pool.outlines[rows], matrices))
    images, whole = _show(pool, rows, matrices, size)
    has_mask, is_whole = pool.has_mask[rows], pool.is_whole[rows]
    covered = torch.zeros_like(whole)

    def put_behind(chosen: np.ndarray, layer: Tensor) -> None:
        at = to_device(chosen, images)
        images[at] = torch.lerp(images[at], layer[:, :3], layer[:, 3:] * (1 - whole[at]))

    def put_in_front(chosen: np.ndarray, layer: Tensor) -> None:
        at = to_device(chosen, images)
        images[at] = layers.paste(images[at], layer)
        covered[at] = torch.maximum(covered[at], layer[:, 3:])

    empty = rng.random(count) < settings.empty
    whole *= to_device(~empty, whole).view(-1, 1, 1, 1)
    if len(chosen := np.flatnonzero(empty | (is_whole & (rng.random(count) < settings.new_background)))):
        scenery = layers.scenery(occluders.scenes, len(chosen), size, rng)
        put_behind(chosen, torch.cat([scenery, torch.ones_like(scenery[:, :1])], 1))
    bystanders = rows[has_mask]
    if len(bystanders) and len(chosen := np.flatnonzero(has_mask & (rng.random(count) < settings.person_behind))):
        aside = np.where(empty[chosen], 0.35, 0.1)
        put_behind(chosen, _bystanders(pool, bystanders, true_boxes[chosen], aside, (0.6, 1.05), size, rng))
    if len(bystanders) and len(chosen := np.flatnonzero(~empty & (rng.random(count) < settings.person_in_front))):
        put_in_front(chosen, _bystanders(pool, bystanders, true_boxes[chosen], 0.1, (0.9, 1.4), size, rng))
    if len(half_hidden):
        put_in_front(half_hidden, occluders.wall(boxes[half_hidden, 3], true_boxes[half_hidden], size, rng))
    for kind, share in settings.occluders.items():
        if len(chosen := some(count, share, rng)):
            put_in_front(chosen, occluders.draw(kind, true_boxes[chosen], size, rng))

    whole, covered = whole[:, 0], covered[:, 0]
    visible = whole * (1 - covered)
    in_view = visible.sum((1, 2)) > _LEAST_VISIBLE * whole.sum((1, 2))
    present = to_device(~empty, images) & (in_view | to_device(~has_mask, images))
    fitted = to_device(has_mask & (rng.random(count) < settings.visible_box), images) & present
    prompts = to_device(boxes, images)
    prompts += fitted[:, None] * (_mask_boxes(visible) - _mask_boxes(whole))
    return Views(
        images=degrade(images, settings.degradation, rng).contiguous(memory_format=torch.channels_last),
        boxes=prompts,
        visible=visible,
        whole=whole,
        covered=covered,
        true_boxes=to_device(true_boxes, images),
        joints=to_device(move_joints(pool.joints[rows] * ~empty[:, None, None], matrices, size), images),
        has_mask=to_device(has_mask | empty, images),
        is_whole=to_device(is_whole | empty, images),
        present=present,
        matrices=matrices,
    )


def move_joints(points: np.ndarray, matrices: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Map joints `[N, 17, 3]` into pictures of `size`. A mirror swaps left and right; joints that leave weigh 0."""
    mirrored = np.linalg.det(matrices) < 0
    points = np.where(mirrored[:, None, None], points[:, list(joints.MIRRORED)], points)
    places = move(points[..., :2], matrices)
    within = ((places >= 0) & (places <= size[::-1])).all(2)
    return np.dstack([places, points[..., 2] * within])


def _bounds(points: np.ndarray) -> np.ndarray:
    return np.concatenate([points.min(1), points.max(1)], 1)


def _frame(
    outlines: np.ndarray, half_hidden: np.ndarray, size: tuple[int, int], settings: ViewSettings, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Distort each person, box them loosely, and crop by that box exactly as extraction does."""
    count = len(outlines)
    spread = rng.choice([0.15, 1, 4], count, p=(0.62, 0.34, 0.04))
    scale = np.exp(rng.normal(0, settings.stretch, (count, 2)))
    scale[some(count, settings.mirror, rng), 0] *= -1
    angles = np.radians(settings.rotation_deg) * spread * rng.normal(size=count)
    distortion = affine(0, 0, scale, angles, rng.normal(0, settings.stretch, count))
    boxes = _bounds(move(outlines, distortion))
    length = (boxes[:, 2:] - boxes[:, :2]).max(1, keepdims=True)
    boxes[half_hidden, 3] -= (boxes[:, 3] - boxes[:, 1])[half_hidden] * rng.uniform(0.1, 0.55, len(half_hidden))
    looseness = settings.box_noise * length * rng.choice([0.4, 1, 1.8], (count, 1), p=(0.25, 0.55, 0.2))
    drift = rng.uniform((-0.16, -0.06), (0.16, 0.06), (count, 2)) * (rng.random((count, 1)) < settings.box_drift)
    boxes += rng.normal(size=(count, 4)).clip(-2.5, 2.5) * looseness + np.tile(drift, 2) * length
    boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + 0.08 * length)
    windows = crop_windows(boxes, size)
    return cropping(windows, size) @ distortion, boxes_to_crop(boxes, windows, size)


def _show(pool: Pool, rows: np.ndarray, matrices: np.ndarray, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """RGB and mask. Beyond the stored crop its picture is reflected, as a grey edge would give the person away."""
    pictures = pool.pictures(rows)
    grid = source_grid(matrices, pictures.shape[2:], size, pictures)
    shown = sample(pictures, grid, "reflection")
    return shown[:, :3], shown[:, 3:] * inside(grid) / 255


def _bystanders(
    pool: Pool,
    rows: np.ndarray,
    boxes: np.ndarray,
    least_aside: np.ndarray | float,
    heights: tuple[float, float],
    size: tuple[int, int],
    rng: Generator,
) -> Tensor:
    """A layer with somebody from `rows` beside each box. Distances and heights are shares of the box's length."""
    count = len(boxes)
    rows = rng.choice(rows, count)
    own, length = _bounds(pool.outlines[rows]), (boxes[:, 2:] - boxes[:, :2]).max(1, keepdims=True)
    height = rng.uniform(*heights, (count, 1))
    across = rng.uniform(least_aside, 0.5, count) * rng.choice([-1, 1], count)
    down = rng.normal((height[:, 0] - 1) / 2, 0.1)
    scale = height * length / (own[:, 2:] - own[:, :2]).max(1, keepdims=True)
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2 + np.c_[across, down] * length
    matrices = affine((own[:, :2] + own[:, 2:]) / 2, centres, scale * np.c_[rng.choice([-1, 1], count), np.ones(count)])
    return torch.cat(_show(pool, rows, matrices, size), 1)


def _mask_boxes(masks: Tensor) -> Tensor:
    columns, rows = (masks.amax(1) > 0.5).byte(), (masks.amax(2) > 0.5).byte()
    ends = [lines.shape[1] - lines.flip(1).argmax(1) for lines in (columns, rows)]
    return torch.stack([columns.argmax(1), rows.argmax(1), *ends], 1).float()
