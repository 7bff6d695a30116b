"""Choosing the frames that the detector sees: those in which something has changed that no track explains."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from gaitpoise.detection.base import resize
from gaitpoise.records import Frame

STRETCH_BYTES = 100 * 2**20
"""The most that the frames of a stretch may take, so large frames get shorter stretches."""

_SHORT_SIDE = 120
_LEAST_CHANGE = 12
"""In levels of the colour that changes most. Shrinking the picture has averaged its noise to far less."""

_SPOT, _SPOT_SHARE = (3, 7), 0.7
"""Width and height of the smallest person worth detecting, in the shrunk picture, and how much must change."""

_AROUND = np.array([-0.25, -0.1, 0.25, 0.1])
"""In body heights: what a person's stride, shadow and a change of pace add to their box."""


def weight(frame: Frame) -> int:
    """The bytes that holding a frame counts for. A small one still has its sightings."""
    return max(frame.image.nbytes, 2**20)


def stretches(frames: Iterable[Frame], interval_s: float) -> Iterator[list[Frame]]:
    """Runs of frames whose last one may become a keyframe. The first frame is a run of its own."""
    stretch: list[Frame] = []
    due_s = -np.inf
    for frame in frames:
        stretch.append(frame)
        if frame.time_s >= due_s - 1e-3 or sum(map(weight, stretch)) >= STRETCH_BYTES:
            yield stretch
            stretch, due_s = [], frame.time_s + interval_s
    if stretch:
        yield stretch


class Scene:
    """A keyframe, and where known people have been since."""

    def __init__(self, keyframe: Frame) -> None:
        self.time_s, self._shape = keyframe.time_s, keyframe.image.shape
        self._scale = min(_SHORT_SIDE / min(self._shape[:2]), 1)
        self._picture = self._shrunk(keyframe)
        self._unexplained = np.ones(self._picture.shape[:2], bool)

    def explain(self, boxes: Iterable[np.ndarray]) -> None:
        """Changes at these people's boxes are no news."""
        for box in boxes:
            left, top, right, bottom = ((box + _AROUND * (box[3] - box[1])) * self._scale).clip(0).round().astype(int)
            self._unexplained[top:bottom, left:right] = False

    def has_changed(self, frame: Frame) -> bool:
        if frame.image.shape != self._shape:
            return True
        changed = (cv2.absdiff(self._shrunk(frame), self._picture).max(2) > _LEAST_CHANGE) & self._unexplained
        return bool(cv2.blur(changed.astype(np.float32), _SPOT).max() >= _SPOT_SHARE)

    def _shrunk(self, frame: Frame) -> np.ndarray:
        height, width = self._shape[:2]
        size = max(round(height * self._scale), 1), max(round(width * self._scale), 1)
        return resize(frame.image, size)
