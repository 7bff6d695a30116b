"""Random draws that the generators share."""

from collections.abc import Mapping
from typing import TypeVar

import cv2
import numpy as np

Option = TypeVar("Option")


def pick(rng: np.random.Generator, odds: Mapping[Option, float]) -> Option:
    """One key, with a chance in proportion to its value."""
    totals = np.cumsum(list(odds.values()))
    return list(odds)[int(np.searchsorted(totals, rng.random() * totals[-1], side="right"))]


def noise(rng: np.random.Generator, size: tuple[int, int], cells: tuple[int, int]) -> np.ndarray:
    """Smooth float32 noise of about unit spread, with `cells` = (rows, columns) independent values."""
    return cv2.resize(rng.standard_normal(cells, np.float32), size[::-1], interpolation=cv2.INTER_CUBIC)
