"""Affine maps for whole batches. Matrices are NumPy `[N, 3, 3]` from source to target pixels; pictures are tensors."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


def affine(
    pivot: np.ndarray | float,
    target: np.ndarray | float,
    scale: np.ndarray,
    angle: np.ndarray | float = 0.0,
    shear: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Scale by `scale` `[N, 2]`, shear and turn (radians) about `pivot`, and move that point to `target`."""
    cos, sin = np.cos(angle), np.sin(angle)
    matrices = np.tile(np.eye(3), (len(scale), 1, 1))
    matrices[:, 0, 0], matrices[:, 0, 1] = cos, cos * shear - sin
    matrices[:, 1, 0], matrices[:, 1, 1] = sin, sin * shear + cos
    matrices[:, :2, :2] *= scale[:, None]
    matrices[:, :2, 2] = target - (matrices[:, :2, :2] @ np.broadcast_to(pivot, scale.shape)[..., None])[..., 0]
    return matrices


def cropping(windows: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The maps under which each of `windows` `[N, 4]` fills a crop of `size` = (height, width)."""
    return affine(windows[:, :2], 0, size[::-1] / (windows[:, 2:] - windows[:, :2]))


def move(points: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Map `points` `[N, K, 2]`."""
    return points @ matrices[:, :2, :2].transpose(0, 2, 1) + matrices[:, None, :2, 2]


def to_device(array: np.ndarray, like: Tensor) -> Tensor:
    """On the device of `like`, without waiting for it. Floats become float32."""
    array = np.ascontiguousarray(array, np.float32 if array.dtype.kind == "f" else None)
    return torch.from_numpy(array).to(like.device, non_blocking=like.is_cuda)


def source_grid(matrices: np.ndarray, source: tuple[int, ...], size: tuple[int, ...], like: Tensor) -> Tensor:
    """`[N, H, W, 2]`: for each target pixel its place in a `source` = (height, width), which spans -1..1."""
    to_unit = np.array([[2 / source[1], 0, -1], [0, 2 / source[0], -1]])
    back = to_device(to_unit @ np.linalg.inv(matrices), like)[:, None, None]
    ys, xs = (torch.arange(count, device=like.device) + 0.5 for count in size)
    return (back[..., 0] * xs[:, None] + back[..., 2]) + back[..., 1] * ys[:, None, None]


def sample(pictures: Tensor, grid: Tensor, padding: str = "zeros") -> Tensor:
    return functional.grid_sample(pictures.float(), grid, padding_mode=padding, align_corners=False)


def warp(pictures: Tensor, matrices: np.ndarray, size: tuple[int, ...], padding: str = "zeros") -> Tensor:
    """Map `pictures` `[N, C, h, w]` onto `size` = (height, width), as float32."""
    return sample(pictures, source_grid(matrices, pictures.shape[2:], size, pictures), padding)


def inside(grid: Tensor) -> Tensor:
    """bool `[N, 1, H, W]`: where a `source_grid` falls within its source."""
    return (grid.abs().amax(3) <= 1)[:, None]
