"""Hidden joints, taken from the rows that look like the completed one and show them."""

import numpy as np

from gaitpoise.joints import MIRRORED
from gaitpoise.temporal.canvas import SIZE
from gaitpoise.temporal.likeness import coarse, distances

_PARTS = np.array([0] * 5 + [1] * 6 + [2] * 6)
"""Head, arms and legs."""

_OWN_GUESS = 0.25


def complete_joints(points: np.ndarray, canvases: np.ndarray, targets: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """`[T, 17, 2]` for the rows `targets`, from all rows' canvas `points` and the targets' completed uint8 `shapes`."""
    columns, rows = np.moveaxis(points.astype(int).clip(0, np.array(SIZE[::-1]) - 1), -1, 0)
    known = canvases[np.arange(len(points))[:, None], 2, rows, columns] > 127
    unlike = (distances(coarse(shapes), coarse(canvases[:, 0])) + 0.3) / (known.mean(1) ** 4 + 1e-6)
    sources = np.argsort(unlike, 1)[:, :6]
    own, lent, usable = points[targets, None], points[sources], known[sources]

    # Half a cycle later the outline is the same, but left and right have changed places.
    moves = np.linalg.norm(lent[:, :, MIRRORED] - own, axis=-1) - np.linalg.norm(lent - own, axis=-1)
    swap = (moves @ (_PARTS[:, None] == _PARTS) < 0) & (_PARTS > 0)
    lent, usable = np.where(swap[..., None], lent[:, :, MIRRORED], lent), np.where(swap, usable[..., MIRRORED], usable)
    weights = (np.take_along_axis(unlike, sources, 1)[..., None] ** -2 * usable)[..., None]
    borrowed = (weights * lent).sum(1) / (weights.sum(1) + 1e-30)
    share = np.where(known[targets].any(1), 1 - _OWN_GUESS, 1)[:, None] * (usable.any(1) & ~known[targets])
    return own[:, 0] + share[..., None] * (borrowed - own[:, 0])
