"""Textured triangle meshes, and the primitive surfaces that clothes and objects are made of."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from gaitpoise.synthetic.skeleton import unit

CHART = (224, 128)
"""Rows and columns of a chart: a picture that wraps once around an upright axis, with the front in its middle."""


@dataclass(frozen=True)
class Mesh:
    vertices: np.ndarray  # float32 [V, 3]
    normals: np.ndarray  # float32 [V, 3]
    faces: np.ndarray  # [F, 3], counter-clockwise from outside
    texels: np.ndarray  # float32 [F, 3, 2], each corner's column and row in the stacked charts
    charts: np.ndarray  # uint8 RGB [C, *CHART, 3]


def vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    corners = vertices[faces]
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    sums = [np.bincount(faces.ravel(), axis.repeat(3), len(vertices)) for axis in areas.T]
    return unit(np.stack(sums, 1)).astype(np.float32)


def wrap(points: np.ndarray, faces: np.ndarray, chart: int, span: tuple[float, float]) -> np.ndarray:
    """Texels for a surface around the Y axis. `span` is the heights of the chart's top and bottom."""
    rows, columns = CHART
    across = (np.arctan2(points[:, 0], points[:, 2]) / (2 * np.pi) + 0.5)[faces]
    across -= np.round(across - across[:, :1])
    down = np.clip((points[:, 1] - span[0]) / (span[1] - span[0]) * rows, 0.5, rows - 0.5)[faces]
    return np.stack([(across + 1) * columns, down + chart * rows], -1).astype(np.float32)


@cache
def grid_faces(rings: int, columns: int) -> np.ndarray:
    """Triangles that join rings which run downwards, each turning from +Z towards +X."""
    here = np.arange((rings - 1) * columns).reshape(-1, columns)
    beside = np.roll(here, -1, 1)
    return np.stack([here, here + columns, beside, beside, here + columns, beside + columns], -1).reshape(-1, 3)


def tube(rings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Vertices and faces of the surface through `rings` `[K, N, 3]`, closed at both ends."""
    ends = np.broadcast_to(rings[[0, -1]].mean(1, keepdims=True), (2, *rings.shape[1:]))
    return np.concatenate([ends[:1], rings, ends[1:]]).reshape(-1, 3), grid_faces(len(rings) + 2, rings.shape[1])


def bearings(count: int) -> np.ndarray:
    """Angles around Y in radians, from just past the back (-pi) through the front (0)."""
    return (np.arange(count) + 0.5) / count * 2 * np.pi - np.pi


@cache
def blob(roundness: float, upright_roundness: float | None = None, columns: int = 12) -> tuple[np.ndarray, np.ndarray]:
    """A superellipsoid within -1..1: a ball at roundness 1, a box near 0, a cylinder at (1, near 0)."""

    def bend(values: np.ndarray, power: float) -> np.ndarray:
        return np.sign(values) * np.abs(values) ** power

    around, down = bearings(columns), (np.arange(8) + 0.5)[:, None] / 8 * np.pi
    upright = roundness if upright_roundness is None else upright_roundness
    radius = bend(np.sin(down), upright)
    x, z = radius * bend(np.sin(around), roundness), radius * bend(np.cos(around), roundness)
    return tube(np.stack([x, np.broadcast_to(bend(np.cos(down), upright), x.shape), z], -1))


def join_faces(vertices: list[np.ndarray], faces: list[np.ndarray]) -> np.ndarray:
    """The faces of several surfaces, renumbered for their concatenated vertices."""
    starts = np.cumsum([0, *map(len, vertices[:-1])])
    return np.concatenate([part + start for part, start in zip(faces, starts, strict=True)])


class Sections:
    """Level cuts through a surface, each described by its reach in evenly spread directions (a support function).

    Cloth is easy to state in these terms: it spans hollows, slack is an addition, and hanging is a running maximum.
    """

    def __init__(self, points: np.ndarray, faces: np.ndarray, levels: np.ndarray, columns: int) -> None:
        self.levels, self.angles = levels, bearings(columns)
        self.directions = np.stack([np.sin(self.angles), np.cos(self.angles)])
        start, end = points[faces.ravel()], points[faces[:, [1, 2, 0]].ravel()]
        cuts = np.clip(levels, start[:, 1].min() + 2e-3, start[:, 1].max() - 2e-3)[:, None]
        level, edge = np.nonzero((start[:, 1] <= cuts) != (end[:, 1] <= cuts))
        start, step = start[edge], end[edge] - start[edge]
        crossings = start + step * (cuts[level] - start[:, 1:2]) / step[:, 1:2]
        firsts = np.searchsorted(level, range(len(levels))).clip(max=len(level) - 1)
        self.reach = np.maximum.reduceat(crossings[:, ::2] @ self.directions, firsts)

    def circles(self, radii: np.ndarray) -> np.ndarray:
        """The reach of circles that are centred on the cuts."""
        centres = self.reach @ self.directions.T * 2 / len(self.angles)
        return centres @ self.directions + radii[:, None]

    def rings(self, reach: np.ndarray, bumps: np.ndarray | float = 0) -> np.ndarray:
        """Outlines `[K, N, 3]` with the given reach, pushed out by `bumps`."""
        slope = (np.roll(reach, -1, 1) - np.roll(reach, 1, 1)) / (2 * np.sin(2 * np.pi / len(self.angles)))
        (sine, cosine), reach = self.directions, reach + bumps
        heights = np.broadcast_to(self.levels[:, None], reach.shape)
        return np.stack([reach * sine + slope * cosine, heights, reach * cosine - slope * sine], -1)
