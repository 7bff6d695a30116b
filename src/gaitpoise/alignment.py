"""OpenGait's silhouette alignment."""

import cv2
import numpy as np
from PIL import Image

from gaitpoise.errors import GaitpoiseError
from gaitpoise.mask_files import mask_of

SIDE = 64
_LEAST_SUM = 10_000


def align_silhouette(mask: np.ndarray | Image.Image) -> np.ndarray | None:
    """Scale a `[H, W]` mask to 64 rows and centre it, as OpenGait does. The result is uint8 `[64, 64]`, 0..255.

    Masks may be arrays of bool, 0..1 or 0..255, or Pillow pictures, also with a palette. The result is None where
    OpenGait would drop the frame, chiefly for masks of under 40 pixels.
    """
    grey = mask_of(mask) if isinstance(mask, Image.Image) else _grey_levels(np.asarray(mask))
    row_sums = grey.sum(1, dtype=np.int64)
    if row_sums.sum() <= _LEAST_SUM:
        return None
    top, bottom = np.flatnonzero(row_sums)[[0, -1]]
    body = grey[top : bottom + 1]
    width = int(SIDE * (body.shape[1] / body.shape[0]))
    if width == 0:
        return None
    scaled = cv2.resize(body, (width, SIDE), interpolation=cv2.INTER_CUBIC)
    running = scaled.sum(0).cumsum()
    centre = int(np.argmax(running > running[-1] / 2))
    if centre == 0:
        return None
    return np.pad(scaled, ((0, 0), (SIDE // 2, SIDE // 2)))[:, centre : centre + SIDE].copy()


def _grey_levels(mask: np.ndarray) -> np.ndarray:
    if mask.ndim != 2:
        raise GaitpoiseError(f"A silhouette is one [height, width] array, but this one has shape {list(mask.shape)}.")
    if mask.dtype == bool:
        return mask.astype(np.uint8) * 255
    low, high = mask.min(initial=0), mask.max(initial=0)
    if not 0 <= low <= high <= 255:
        raise GaitpoiseError(f"A silhouette has values of 0..1 or 0..255, but this one has {low}..{high}.")
    return np.rint(mask * np.float32(255 if high <= 1 else 1)).astype(np.uint8)
