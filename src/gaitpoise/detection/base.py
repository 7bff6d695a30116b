"""What every detector gives."""

from typing import NamedTuple, Protocol

import cv2
import numpy as np

from gaitpoise.geometry import cut, to_xywh


class Detections(NamedTuple):
    boxes: np.ndarray
    """`[N, 4]` in frame pixels."""
    confident: np.ndarray
    """bool `[N]`. A confident detection may start a track; the others can only support one."""


class Detector(Protocol):
    sha256: str

    def load(self) -> object:
        """Get ready now, and not on the first picture."""

    def __call__(self, image: np.ndarray) -> Detections:
        """The people in a uint8 RGB picture, best first."""


def select(boxes: np.ndarray, scores: np.ndarray, lowest: float, confident: float) -> Detections:
    """Drop weak boxes, repeats of a better box, and boxes around a group whose members have better ones."""
    kept = np.array(cv2.dnn.NMSBoxes(to_xywh(boxes).tolist(), scores.tolist(), min(lowest, confident), 0.6), int)
    boxes, scores = boxes[kept], scores[kept]
    sides = boxes[:, 2:] - boxes[:, :2]
    shared = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(boxes[:, None, :2], boxes[:, :2])
    holds = shared.clip(0).prod(2) > 0.8 * sides.prod(1)
    # People far behind also lie within someone's box, but are much shorter.
    members = holds & (scores > scores[:, None]) & (sides[:, 1] > 0.7 * sides[:, None, 1])
    single = members.sum(1) < 2
    return Detections(boxes[single].astype(np.float32), scores[single] >= confident)


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The whole picture at `size` = (height, width)."""
    return cut(image, np.array([0, 0, *image.shape[1::-1]], np.float32), size)
