"""A z-buffer in NumPy."""

import numpy as np


def planes(corners: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For triangles `[F, 3, 2]` with `values` `[F, 3, A]` at their corners: `[3, A, F]`, for value = a x + b y + c."""
    (x0, x1, x2), (y0, y1, y2) = corners.T
    first, second, third = np.ascontiguousarray(values.transpose(1, 2, 0))
    area = (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)
    a = ((second - first) * (y2 - y0) - (third - first) * (y1 - y0)) / area
    b = ((third - first) * (x1 - x0) - (second - first) * (x2 - x0)) / area
    return np.stack([a, b, first - a * x0 - b * y0])


def facing(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """The indices of the faces that show their outside, given their vertices' picture coordinates."""
    (x0, x1, x2), (y0, y1, y2) = points[:, 0][faces.T], points[:, 1][faces.T]
    return np.flatnonzero((x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0) < -1e-3)


def nearest_faces(corners: np.ndarray, depths: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of the pixels whose centres the triangles cover, and the nearest triangle at each."""
    height, width = size
    order = np.argsort(corners[..., 1], 1) + 3 * np.arange(len(corners))[:, None]
    (x0, x1, x2), (y0, y1, y2) = (corners[..., axis].ravel()[order.T] for axis in (0, 1))

    first_row = _first_centre(y0, height)
    face, row = _expand(first_row, _first_centre(y2, height) - first_row)
    y = row.astype(np.float32) + 0.5
    long = x0[face] + (y - y0[face]) * _slope(x0, y0, x2, y2)[face]
    to_middle = y - y1[face]
    short = x1[face] + to_middle * np.where(to_middle < 0, _slope(x0, y0, x1, y1)[face], _slope(x1, y1, x2, y2)[face])
    left = _first_centre(np.minimum(long, short), width)
    span, pixel = _expand(row * width + left, _first_centre(np.maximum(long, short), width) - left)

    # A float32's bits sort as the positive float does, so depth and face fit one integer that a minimum can pick.
    a, b, c = planes(corners, depths[..., None])[:, 0]
    at_left = a[face] * (left.astype(np.float32) + 0.5) + b[face] * y + c[face]
    depth = at_left[span] + a[face][span] * (pixel - (row * width + left)[span]).astype(np.float32)
    keys = (depth.view(np.int32).astype(np.int64) << 32) | face[span]
    empty = np.iinfo(np.int64).max
    nearest = np.full(height * width, empty)
    np.minimum.at(nearest, pixel, keys)
    covered = np.flatnonzero(nearest != empty)
    return covered, nearest[covered] & 0xFFFFFFFF


def _slope(x0: np.ndarray, y0: np.ndarray, x1: np.ndarray, y1: np.ndarray) -> np.ndarray:
    return (x1 - x0) / np.maximum(y1 - y0, 1e-6)


def _first_centre(edge: np.ndarray, limit: int) -> np.ndarray:
    return np.ceil(edge - 0.5).clip(0, limit).astype(np.intp)


def _expand(starts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of consecutive integers: each element's run, and its value."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) + (starts + counts - np.cumsum(counts))[run]
