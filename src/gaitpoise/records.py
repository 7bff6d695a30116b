"""What the stages of extraction hand to each other. Coordinates follow `gaitpoise.geometry`."""

from dataclasses import dataclass

import numpy as np

GUESSED_BELOW = 0.5
"""A body is mostly guessed if less than this share of it is in view."""


@dataclass(frozen=True)
class Frame:
    """One upright picture with square pixels."""

    number: int
    """Counted from 1, in display order."""
    time_s: float
    """Since the first frame."""
    image: np.ndarray
    """uint8 RGB `[H, W, 3]`."""

    def blackened(self) -> "Frame":
        """This frame with a picture that takes no memory, so that many can wait for later stages."""
        return Frame(self.number, self.time_s, np.broadcast_to(np.uint8(0), self.image.shape))


@dataclass(frozen=True)
class Body:
    """One person in one frame, in frame pixels."""

    box: np.ndarray
    """float32 `[4]`, around the whole body. It may reach beyond the frame."""
    origin: tuple[int, int]
    """The column and row of the frame at which both masks start. They may reach beyond the frame."""
    silhouette: np.ndarray
    """bool `[h, w]`, as the chosen method gives it."""
    visible: np.ndarray
    """bool `[h, w]`, the part of the silhouette that is in view."""
    joints: np.ndarray
    """float32 `[17, 3]`: x, y and a confidence of 0..1, in COCO order."""
    visible_fraction: float
    """The share of the whole body that is in view, whatever the method."""
    score: float
    """0..1, how sure the network is that a person is there."""

    @property
    def guessed(self) -> bool:
        return self.visible_fraction < GUESSED_BELOW


@dataclass(frozen=True)
class Row:
    """One track's entry for one frame."""

    track_id: int
    frame: int
    time_s: float
    body: Body
    observed: bool
    """False where the person was not seen, and the row is filled in from its neighbours."""
