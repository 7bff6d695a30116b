"""Masks as data sets store them: 0/1, 0/255, in colour or with a palette."""

from pathlib import Path

import numpy as np
from PIL import Image

from gaitpoise.files import open_image


def read_mask(path: Path) -> np.ndarray:
    """One person's silhouette as uint8 `[H, W]`, with its highest level at 255."""
    with open_image(path) as picture:
        return mask_of(picture)


def mask_of(picture: Image.Image) -> np.ndarray:
    levels = _levels(picture).max(2)
    highest = int(levels.max())
    return (levels if highest == 255 else np.rint(levels * np.float32(255 / max(highest, 1)))).astype(np.uint8)


def read_labels(path: Path) -> np.ndarray:
    """Whole numbers `[H, W]`: a grey level, a palette index or a packed colour for each pixel. 0 is the background."""
    with open_image(path) as picture:
        levels = _levels(picture)
    return levels @ 256 ** np.arange(levels.shape[2], dtype=np.int32)


def _levels(picture: Image.Image) -> np.ndarray:
    """`[H, W, 1 or 3]`. A palette's indices are the labels, unless a paint program has put black at another than 0."""
    if len(picture.getbands()) > 1:
        return np.asarray(picture.convert("RGB"))
    stored = np.atleast_3d(np.asarray(picture))
    if picture.mode == "P":
        colours = np.asarray(picture.convert("RGBA"))[..., :3]
        if colours[stored[..., 0] == 0].any() and not colours.any(2).all():
            return colours
    return stored
