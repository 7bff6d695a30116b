"""Every row of a track at one place and scale, so that rows compare whatever the camera and the person's distance."""

from collections.abc import Sequence

import cv2
import numpy as np

from gaitpoise.geometry import cut
from gaitpoise.temporal.held import Held

SIZE = (96, 64)
_BODY_ROWS, _TOP_ROW = 82, 6
_GUESSED_HEIGHT = 0.01
"""The weight of a height with a hidden end, where a measured one has 1."""

_WELL_SEEN = 0.4
"""From this share in view, a row's own place is taken as it is. With less, its neighbours have a say."""


def locate(rows: Sequence[Held]) -> np.ndarray:
    """For each row, the window `[N, 4]` of its frame that the canvas shows.

    The scale is the trend of the heights that were measured from head to foot, so hidden legs do not change it.
    """
    times, seen = np.array([(row.time_s, row.seen) for row in rows]).T
    extents = np.array([row.extent for row in rows])
    weights = np.where(extents[:, 3], 1, _GUESSED_HEIGHT) * seen**2
    step = np.exp(_trend(times, np.log(extents[:, 2:3]), weights, 0.5)) / _BODY_ROWS
    trust = (seen[:, None] / _WELL_SEEN).clip(0.5, 1)
    anchors = trust * extents[:, :2] + (1 - trust) * _trend(times, extents[:, :2], seen**2, 0.15)
    corners = anchors - step * (SIZE[1] / 2, _TOP_ROW)
    return np.hstack([corners, corners + step * SIZE[::-1]])


def _trend(times_s: np.ndarray, values: np.ndarray, weights: np.ndarray, memory_s: float) -> np.ndarray:
    """A straight line through the `values` `[N, K]` around each time. Across a gap it joins the two sides."""
    lags = (times_s - times_s[:, None]) / memory_s
    kernel = (weights + 1e-9) / (1 + (lags / 2) ** 2) ** 3
    kernel /= kernel.sum(1, keepdims=True)
    middle = (kernel * lags).sum(1, keepdims=True)
    spread = lags - middle
    return (kernel * (1 - middle * spread / ((kernel * spread**2).sum(1, keepdims=True) + 0.05))) @ values


def show(mask: np.ndarray, origin: tuple[int, int], window: np.ndarray) -> np.ndarray:
    """A bool mask that starts at `origin` in its frame, as soft uint8 on the canvas."""
    step = max(round(float(window[3] - window[1]) / SIZE[0]), 1)
    soft = cv2.copyMakeBorder(mask.view(np.uint8) * np.uint8(255), step, step, step, step, cv2.BORDER_CONSTANT)
    return cut(soft, window + step - (*origin, *origin), SIZE, padding=0)


def draw(row: Held, window: np.ndarray) -> np.ndarray:
    """uint8 `[3, H, W]`: the silhouette, its visible part, and how well each pixel is known.

    Only the body tells where an occluder is, so the background near a hidden part counts as unknown too.
    """
    canvas = np.zeros((3, *SIZE), np.uint8)
    if row.seen:
        silhouette, visible = row.masks()
        canvas[0] = show(silhouette, row.origin, window)
        canvas[1] = canvas[0] if row.seen == 1 else show(visible, row.origin, window)
        hidden = cv2.morphologyEx(cv2.subtract(canvas[0], canvas[1]), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
        canvas[2] = cv2.max(255 - cv2.convertScaleAbs(cv2.blur(hidden, (17, 7)), alpha=6), canvas[1])
    return canvas
