"""Paints cloth: a pattern, and the light and dark of its folds."""

import cv2
import numpy as np

from gaitpoise.synthetic.chance import noise
from gaitpoise.synthetic.mesh import CHART
from gaitpoise.synthetic.wardrobe import Fabric


def flat(colour: np.ndarray | tuple[float, ...], size: tuple[int, int] = CHART) -> np.ndarray:
    row = np.tile(np.clip(colour, 0, 255).astype(np.uint8), size[1])
    return np.tile(row, (size[0], 1)).reshape(*size, 3)


def shade(picture: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Multiply an RGB picture by a float32 field."""
    return cv2.multiply(picture, cv2.merge([gain] * 3), dtype=cv2.CV_8U)


def folds(rng: np.random.Generator, depth: float) -> np.ndarray:
    """A gain around 1 with slanting creases."""
    rows, columns = CHART
    waves = noise(rng, CHART, (int(rng.integers(10, 45)), int(rng.integers(7, 22))))
    down, across = np.indices(CHART, np.float32)
    bent = cv2.remap(waves, across, down + 7 * noise(rng, CHART, (6, 9)), cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    return 1 + depth * (np.abs(bent).clip(max=1) - 0.62 + 0.4 * noise(rng, CHART, (rows // 16, columns // 16)))


def weave(rng: np.random.Generator, fabric: Fabric, photo: np.ndarray | None) -> np.ndarray:
    """A chart filled with the fabric's pattern. Without a `photo`, that pattern becomes a print."""
    if fabric.pattern == "plain":
        return flat(fabric.colour)
    if fabric.pattern == "photo" and photo is not None:
        return cv2.resize(photo, CHART[::-1])
    down, across = np.ogrid[: CHART[0], : CHART[1]]
    period, duty = rng.uniform(4, 16), rng.uniform(0.15, 0.55)
    bands, bars = (down / period % 1 < duty) * 1.0, (across / period % 1 < duty) * 1.0
    if fabric.pattern == "stripes":
        share = bands
    elif fabric.pattern == "pinstripes":
        share = bars
    elif fabric.pattern == "checks":
        share = (bands + bars) / 2
    elif fabric.pattern == "blocks":
        share = ((down + rng.choice([0, 0, 1]) * np.abs(across - 64)) / rng.uniform(35, 90) % 1 < duty) * 1.0
    else:
        cells = int(rng.integers(8, 40))
        share = (noise(rng, CHART, (2 * cells, cells)) * 3 - rng.uniform(0, 3)).clip(0, 1)
    blend = np.broadcast_to(share, CHART).astype(np.float32)
    return cv2.blendLinear(flat(fabric.trim), flat(fabric.colour), blend, 1 - blend)
