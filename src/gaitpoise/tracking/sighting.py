"""What the network saw when it looked at one box."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

INSIDE = 128
"""The level from which a pixel of a soft mask belongs to the person."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """Masks stay at the crop's size until they are known to be needed. All else is in frame pixels."""

    window: np.ndarray
    """The box of the frame that the masks cover."""
    visible: np.ndarray
    """uint8 `[H, W]`: logits, scaled so that the outline lies just below `INSIDE`."""
    whole: np.ndarray
    """The same for the whole body."""
    joints: np.ndarray
    box: np.ndarray
    """Around the whole body."""
    presence: float

    @cached_property
    def visible_fraction(self) -> float:
        return int(np.count_nonzero(self.visible >= INSIDE)) / max(int(np.count_nonzero(self.whole >= INSIDE)), 1)


class Entry(NamedTuple):
    """A sighting with its place in a track."""

    track_id: int
    sighting: Sighting
    observed: bool
