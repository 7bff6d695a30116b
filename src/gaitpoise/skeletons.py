"""Joints drawn on a picture."""

import cv2
import numpy as np

from gaitpoise.joints import LIMBS, NAMES, SKELETON

_COLOURS = {("left", "left"): (0, 200, 255), ("right", "right"): (255, 150, 0)}


def draw_skeleton(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A copy of a uint8 RGB picture with the limbs of `points` `[17, 2+]`: the left blue, and the right orange."""
    image, places = image.copy(), points[:, :2].astype(int).tolist()
    for first, second in SKELETON:
        if first in LIMBS and second in LIMBS:
            colour = _COLOURS.get((NAMES[first].partition("_")[0], NAMES[second].partition("_")[0]), (255, 255, 255))
            cv2.line(image, places[first], places[second], colour, 2, cv2.LINE_AA)
    return image
