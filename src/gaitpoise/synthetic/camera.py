"""A pinhole camera. Picture coordinates are those of `gaitpoise.geometry`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gaitpoise.synthetic.skeleton import turn


@dataclass(frozen=True)
class Camera:
    position: np.ndarray
    axes: np.ndarray
    """Columns: the picture's right, its down, and the line of sight."""
    focal_px: float
    centre: np.ndarray
    size: tuple[int, int]
    """Height and width."""

    @classmethod
    def orbit(
        cls,
        target: np.ndarray | tuple[float, ...],
        distance: float,
        angles: tuple[float, float, float],
        focal_px: float,
        size: tuple[int, int],
    ) -> Self:
        """Look at `target` from (azimuth, elevation, roll) degrees. Azimuth 0 sees the front, and 90 the left side."""
        azimuth, elevation, roll = angles
        axes = turn("y", azimuth) @ turn("x", -elevation) @ turn("z", roll) * [1, -1, -1]
        return cls(np.asarray(target) - distance * axes[:, 2], axes, focal_px, np.array(size[::-1]) / 2, size)

    def project(self, points: np.ndarray) -> np.ndarray:
        """float32 `[N, 3]`: x, y and depth."""
        seen = (points - self.position.astype(np.float32)) @ self.axes.astype(np.float32)
        seen[:, :2] = seen[:, :2] / seen[:, 2:].clip(0.05) * self.focal_px + self.centre
        return seen

    def framing(self, points: np.ndarray, extent_px: float, middle: np.ndarray) -> Self:
        """Zoom and shift so that the points' box has this longer side and this middle."""
        x, y, _ = self.project(points).T
        low, high = np.array([x.min(), y.min()]), np.array([x.max(), y.max()])
        zoom = extent_px / float((high - low).max())
        return replace(self, focal_px=self.focal_px * zoom, centre=middle + zoom * (self.centre - (low + high) / 2))
