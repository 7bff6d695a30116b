"""Checking a detector's fast forms against float32, on the rendered scenes that ship with gaitpoise."""

from itertools import islice

import numpy as np

from gaitpoise.assets import ASSETS
from gaitpoise.detection.base import resize
from gaitpoise.files import list_images, read_image
from gaitpoise.models.runtime import Arrays, Trial

SURE = 0.9
MOST_SCORE_CHANGE, MOST_BOX_SHIFT = 0.02, 0.005
"""Medians over the boxes that either form is sure of. The shift is a share of the picture's side."""


def _samples() -> list[Arrays]:
    from gaitpoise.video.reader import Footage

    scenes = [frame.image for frame in islice(Footage(ASSETS / "demo.mp4"), 20, None, 60)]
    crowds = [read_image(path)[:512, :768] for path in list_images(ASSETS / "source")[:4]]
    return [(resize(picture, (320, 480))[None],) for picture in scenes + crowds]


def _agree(found: list[Arrays], exact: list[Arrays]) -> bool:
    boxes, scores = (np.array([[outputs[part] for outputs in each] for each in (found, exact)]) for part in (0, 1))
    sure = scores.max(0) >= min(SURE, scores[1].max())
    changes = [np.median(np.abs(both[0] - both[1])[sure]) for both in (scores, boxes)] if sure.any() else [np.inf] * 2
    return bool(changes[0] <= MOST_SCORE_CHANGE and changes[1] <= MOST_BOX_SHIFT)


DETECTOR_TRIAL = Trial(_samples, _agree, "convolutions")
