"""Lossy WebP, in which the shipped pictures are small."""

from pathlib import Path

import numpy as np
from PIL import Image


def write_webp(path: Path, picture: np.ndarray, quality: int) -> None:
    """Write uint8 RGB or RGBA. Transparency is kept exactly."""
    Image.fromarray(picture).save(path, "webp", quality=quality)
