"""What the network saw when it looked at one box."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gaitpoise.geometry import box_iou, cut, mask_box, to_crop
from gaitpoise.tracking.appearance import Appearance

INSIDE = 128
"""The level from which a pixel of a soft mask belongs to the person."""

CLEAR = 0.9
"""From this share in view, a body or a part of one counts as seen whole."""

_END = 0.05
"""The share of the body's height that counts as its end."""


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
    appearance: Appearance

    @cached_property
    def visible_fraction(self) -> float:
        return int(np.count_nonzero(self.visible >= INSIDE)) / max(int(np.count_nonzero(self.whole >= INSIDE)), 1)

    @cached_property
    def legs_hidden(self) -> bool:
        """Whether the body is in view down to some height and not below it, as behind a wall but not a passer-by."""
        visible, whole = self.visible >= INSIDE, self.whole >= INSIDE
        (_, top, _, bottom), cut_at = mask_box(whole), int(mask_box(visible)[3])
        above = np.count_nonzero(whole[:cut_at])
        return bool(bottom - cut_at > _END * (bottom - top) and np.count_nonzero(visible) > CLEAR * above)

    def overlap(self, other: Self) -> float:
        """The IoU of the two visible masks. Unlike their boxes, two people share none of them."""
        if not box_iou(self.box, other.box):
            return 0.0
        own = self.visible[::2, ::2] >= INSIDE
        part = to_crop(self.window.reshape(2, 2), other.window, other.visible.shape).ravel()
        both = self._area(own & (cut(other.visible, part, own.shape, padding=0) >= INSIDE))
        return both / max(self._area(own) + other._area(other.visible >= INSIDE) - both, 1)

    def _area(self, mask: np.ndarray) -> float:
        return float(np.count_nonzero(mask) / mask.size * np.prod(self.window[2:] - self.window[:2]))

    def hidden_at(self, box: np.ndarray) -> Self:
        """This body moved to `box`, with nothing of it in view."""
        zoom = (box[3] - box[1]) / (self.box[3] - self.box[1])
        shift = (box[:2] + box[2:] - zoom * (self.box[:2] + self.box[2:])) / 2
        window = self.window * zoom + np.tile(shift, 2)
        joints = np.c_[self.joints[:, :2] * zoom + shift, np.zeros(len(self.joints), np.float32)]
        return replace(self, window=window, visible=np.zeros_like(self.visible), joints=joints, box=box, presence=0.0)


class Entry(NamedTuple):
    """A sighting with its place in a track."""

    track_id: int
    sighting: Sighting
    observed: bool
