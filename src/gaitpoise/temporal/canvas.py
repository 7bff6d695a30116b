"""Every row of a track at one place and scale, so that rows compare whatever the camera and the person's distance."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gaitpoise.temporal.held import WHOLLY_SEEN, Held

SIZE = (96, 64)
HALF = (48, 32)
_BODY_ROWS, _TOP_ROW = 82, 6
_GUESSED_HEIGHT = 0.01
"""The weight of a height with a hidden end, where a measured one has 1."""

_WELL_SEEN = 0.4
"""From this share in view, a row's own place is taken as it is. With less, its neighbours have a say."""

_GUESSED_PIXEL = 8
"""The weight of a pixel that was guessed in its own row, where a known one has 255."""

_RIM = np.ones((2, 2), np.uint8)
_SAMPLING = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Canvases(NamedTuple):
    """Soft uint8 masks of a track's rows."""

    silhouettes: np.ndarray
    visible: np.ndarray
    known: np.ndarray
    """How well each place is known, at `HALF` the size."""

    def own(self, targets: np.ndarray) -> np.ndarray:
        """`[T, 9, *HALF]`, what the network sees of the rows to complete."""
        planes = _quarters(self.silhouettes[targets]), _quarters(self.visible[targets]), self.known[targets, None]
        return np.concatenate(planes, 1)

    def lent(self) -> np.ndarray:
        """`[N, 5, *HALF]`, what it averages: the silhouettes weighted by how well they are known, and those weights."""
        lent = np.concatenate([_quarters(self.silhouettes), self.known[:, None]], 1)
        doubtful = self.known.min((1, 2)) < 255
        lent[doubtful, :4] = lent[doubtful, :4] * self.known[doubtful, None].astype(np.uint16) // 255
        return lent


def locate(rows: Sequence[Held]) -> np.ndarray:
    """For each row, the window `[N, 4]` of its frame that the canvas shows.

    The scale is the trend of the heights that were measured from head to foot, so hidden legs do not change it.
    """
    times, seen = np.array([(row.time_s, row.seen) for row in rows]).T
    extents = np.array([row.sketch.extent for row in rows])
    weights = np.where(extents[:, 3], 1, _GUESSED_HEIGHT) * seen**2
    step = np.exp(trend(times, weights, 0.5) @ np.log(extents[:, 2:3])) / _BODY_ROWS
    anchors, trust = extents[:, :2], (seen[:, None] / _WELL_SEEN).clip(0.5, 1)
    if (trust < 1).any():
        anchors = trust * anchors + (1 - trust) * (trend(times, seen**2, 0.15) @ anchors)
    corners = anchors - step * (SIZE[1] / 2, _TOP_ROW)
    return np.hstack([corners, corners + step * SIZE[::-1]])


def trend(times_s: np.ndarray, weights: np.ndarray, memory_s: float) -> np.ndarray:
    """`[N, N]`, which takes values to a straight line through those around each time. It joins the sides of a gap."""
    times = ((times_s - times_s[0]) / memory_s).astype(np.float32)
    lags = times - times[:, None]
    width = 4 + lags * lags
    kernel = (weights + 1e-9).astype(np.float32) / (width * width * width)
    kernel /= kernel.sum(1, keepdims=True)
    middle = np.vecdot(kernel, lags)[:, None]
    lags -= middle
    slope = kernel * lags
    return kernel - slope * (middle / (np.vecdot(slope, lags)[:, None] + 0.05))


def draw(rows: Sequence[Held], windows: np.ndarray) -> Canvases:
    """Only the body tells where an occluder is, so the background near a hidden part counts as unknown too."""
    silhouettes, visibles = np.zeros((2, len(rows), *SIZE), np.uint8)
    known, grids = np.zeros((len(rows), *HALF), np.uint8), np.array([row.sketch.grid for row in rows])
    steps = (windows[:, 2:] - windows[:, :2]) / SIZE[::-1] / grids[:, 2:]
    shifts = (windows[:, :2] - grids[:, :2]) / grids[:, 2:] + steps / 2 - 0.5
    matrices = np.concatenate([steps[:, None] * np.eye(2), shifts[..., None]], 2)
    for index, row in enumerate(rows):
        if not row.seen:
            continue
        silhouette, visible = silhouettes[index], visibles[index]
        cv2.warpAffine(row.sketch.silhouette, matrices[index], SIZE[::-1], silhouette, _SAMPLING)
        if row.seen >= WHOLLY_SEEN:
            visible[:], known[index] = silhouette, 255
            continue
        cv2.warpAffine(row.sketch.visible, matrices[index], SIZE[::-1], visible, _SAMPLING)
        hidden = cv2.morphologyEx(cv2.subtract(silhouette, visible), cv2.MORPH_OPEN, _RIM)
        doubt = cv2.convertScaleAbs(cv2.blur(cv2.resize(hidden, HALF[::-1]), (9, 3)), alpha=6)
        cv2.max(np.maximum(255 - doubt, _GUESSED_PIXEL), cv2.resize(visible, HALF[::-1]), known[index])
    return Canvases(silhouettes, visibles, known)


def _quarters(images: np.ndarray) -> np.ndarray:
    """`[N, 4, H / 2, W / 2]`, in the order of PyTorch's `pixel_unshuffle`."""
    pairs = images.reshape(-1, HALF[0], 2, SIZE[1]).view("<u2").swapaxes(1, 2)
    return np.stack([pairs.astype(np.uint8), (pairs >> 8).astype(np.uint8)], 2).reshape(-1, 4, *HALF)
