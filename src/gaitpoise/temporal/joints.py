"""Hidden joints, taken from the rows that look like the completed one and show them."""

import numpy as np

from gaitpoise.joints import MIRRORED
from gaitpoise.temporal.canvas import HALF

_PARTS = np.array([0] * 5 + [1] * 6 + [2] * 6)
"""Head, arms and legs."""

_OWN_GUESS = 0.25


def complete_joints(
    points: np.ndarray, known_places: np.ndarray, targets: np.ndarray, unlike: np.ndarray
) -> np.ndarray:
    """`[T, 17, 2]` for the rows `targets`, from all rows' canvas `points` and how `unlike` each target they are."""
    columns, rows = np.moveaxis((points / 2).astype(int).clip(0, np.array(HALF[::-1]) - 1), -1, 0)
    known = known_places[np.arange(len(points))[:, None], rows, columns] > 127
    unlike = (unlike + 0.3) / (known.mean(1) ** 4 + 1e-6)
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
