"""One labelled person, whichever set they come from."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from gaitpoise.geometry import mask_box


@dataclass(frozen=True)
class Person:
    """Each set supplies the labels that it has. Coordinates follow `gaitpoise.geometry`."""

    path: Path
    """The picture or video that shows the person."""
    image: np.ndarray
    """uint8 RGB `[H, W, 3]`."""
    box: np.ndarray
    mask: np.ndarray | None = None
    """bool `[H, W]`, the pixels where the person is in view."""
    joints: np.ndarray | None = None
    """float32 `[17, 3]`: x, y, and 1 where labelled."""
    whole: bool | None = None
    """Whether nothing hides or cuts the person, so that `mask` is their whole body. None if unknown."""


Loader = Callable[[], list[Person]]
"""Reads the people of one picture or clip. A set is a list of these, so that it can be sampled and read in parallel."""


def stands_clear(mask: np.ndarray, others: np.ndarray | None = None) -> bool:
    """Whether a mask keeps off the picture's border and, but for a graze, off the pixels of `others`."""
    box = mask_box(mask)
    if (box[:2] <= 0).any() or (box[2:] >= mask.shape[::-1]).any():
        return False
    if others is None:
        return True
    rim = (cv2.dilate(mask.view(np.uint8), np.ones((5, 5), np.uint8)) > 0) & ~mask
    return bool(others[rim].mean() < 0.02)


def box_around(points: np.ndarray) -> np.ndarray:
    """The likely box of a body whose joints, the head's included, are `points` `[K, 2]`."""
    low, high = points.min(0), points.max(0)
    flesh = 0.06 * (high - low).max()
    return np.r_[low - flesh, high + flesh].astype(np.float32)
