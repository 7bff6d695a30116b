"""A person's colours from head to foot. They tell people apart within one video and are never stored."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

BANDS, BINS = 4, 64
_UNITS_PER_BIN = np.array([100, 256, 256], np.float32) / BINS


@dataclass(frozen=True)
class Appearance:
    histograms: np.ndarray
    """`[BANDS, 3, BINS]`: CIELAB of the visible pixels in each band, as shares of the whole body. Sums pool them."""

    @classmethod
    def of(cls, crop: np.ndarray, visible: np.ndarray, whole: np.ndarray) -> Self:
        """From a uint8 RGB crop and its two boolean masks."""
        body_rows = np.flatnonzero(whole.any(1))
        rows, columns = (2 * index for index in np.nonzero(visible[::2, ::2]))
        if not len(rows):
            return cls(np.zeros((BANDS, 3, BINS), np.float32))
        bands = (rows - body_rows[0]) * BANDS // (body_rows[-1] + 1 - body_rows[0])
        levels = cv2.cvtColor(crop[rows, columns][None], cv2.COLOR_RGB2LAB)[0] // (256 // BINS)
        cells = (bands[:, None] * 3 + np.arange(3)) * BINS + levels
        counts = np.bincount(cells.ravel(), minlength=BANDS * 3 * BINS).reshape(BANDS, 3, BINS)
        return cls((counts * 4 / np.count_nonzero(whole)).astype(np.float32))

    @classmethod
    def pooled(cls, appearances: list["Appearance"]) -> Self:
        return cls(np.mean([appearance.histograms for appearance in appearances], 0))

    def distance(self, other: "Appearance") -> float:
        """How far the colours must move to match, in CIELAB units, over the bands that both show."""
        own, theirs = self.histograms.cumsum(2), other.histograms.cumsum(2)
        weights = np.minimum(own[:, 0, -1], theirs[:, 0, -1])
        moved = np.abs(own / (own[..., -1:] + 1e-9) - theirs / (theirs[..., -1:] + 1e-9)).sum(2) * _UNITS_PER_BIN
        return float(np.linalg.norm(moved, axis=1) @ weights / (weights.sum() + 1e-9))
