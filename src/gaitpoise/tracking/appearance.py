"""A person's colours from head to foot. They tell people apart within one video and are never stored."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

BANDS, BINS = 4, 64
_CHANNEL_STARTS = np.arange(3) * BINS
_UNITS_PER_BIN = np.array([100, 256, 256], np.float32) / BINS


@dataclass(frozen=True)
class Appearance:
    histograms: np.ndarray
    """`[BANDS, 3, BINS]`: CIELAB of the visible pixels in each band, as shares of the whole body. Sums pool them."""

    @classmethod
    def of(cls, crop: np.ndarray, visible: np.ndarray, whole: np.ndarray) -> Self:
        """From a uint8 RGB crop and its two boolean masks."""
        shown, body = (np.ascontiguousarray(mask[::2, ::2]).view(np.uint8) for mask in (visible, whole))
        left, top, width, height = cv2.boundingRect(body)
        if not height:
            return cls(np.zeros((BANDS, 3, BINS), np.float32))
        part = np.s_[top : top + height, left : left + width]
        levels = cv2.cvtColor(crop[::2, ::2][part], cv2.COLOR_RGB2LAB) // (256 // BINS)
        cells = levels + _CHANNEL_STARTS + (np.arange(height) * BANDS // height * (3 * BINS))[:, None, None]
        counts = np.bincount(cells.reshape(-1, 3).compress(shown[part].ravel(), 0).ravel(), minlength=BANDS * 3 * BINS)
        return cls((counts / cv2.countNonZero(body)).astype(np.float32).reshape(BANDS, 3, BINS))

    @classmethod
    def pooled(cls, appearances: list["Appearance"]) -> Self:
        return cls(np.mean([appearance.histograms for appearance in appearances], 0))

    def distance(self, other: "Appearance") -> float:
        """How far the colours must move to match, in CIELAB units, over the bands that both show."""
        own, theirs = self.histograms.cumsum(2), other.histograms.cumsum(2)
        weights = np.minimum(own[:, 0, -1], theirs[:, 0, -1])
        moved = np.abs(own / (own[..., -1:] + 1e-9) - theirs / (theirs[..., -1:] + 1e-9)).sum(2) * _UNITS_PER_BIN
        return float(np.linalg.norm(moved, axis=1) @ weights / (weights.sum() + 1e-9))
