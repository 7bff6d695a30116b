"""A row while it waits for the rest of its window."""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from gaitpoise.geometry import mask_box
from gaitpoise.records import Row
from gaitpoise.store.track import pack_masks, unpack_masks

_UPPER_BODY = 0.55
_END = 0.015
"""An end of the body is in view if the visible part comes within this share of its height."""

_NO_MASK = np.zeros((0, 0), bool)


class Held:
    """Its masks are compressed, so that seconds of a crowd take little memory."""

    def __init__(self, row: Row) -> None:
        body = row.body
        self.time_s, self.origin, self.joints = row.time_s, body.origin, body.joints
        self._packed, self._size = pack_masks(body), body.silhouette.shape
        self._rest = replace(row, body=replace(body, silhouette=_NO_MASK, visible=_NO_MASK))
        self.visible_area = int(np.count_nonzero(body.visible)) if row.observed else 0
        self.seen = self.visible_area / max(int(np.count_nonzero(body.silhouette)), 1)
        """The share of the silhouette that is in view."""
        self._box = body.box

    def masks(self) -> np.ndarray:
        """bool `[2, h, w]`: the silhouette and its visible part."""
        return unpack_masks(self._packed, self._size)

    def row(self) -> Row:
        silhouette, visible = self.masks()
        return replace(self._rest, body=replace(self._rest.body, silhouette=silhouette, visible=visible))

    @cached_property
    def extent(self) -> tuple[float, float, float, bool]:
        """The middle of the upper body, the top and the height in frame pixels, and whether both ends are in view."""
        if not self.seen:
            left, top, right, bottom = self._box.tolist()
            return (left + right) / 2, top, max(bottom - top, 1), False
        silhouette, visible = self.masks()
        (_, top, _, bottom), (_, seen_top, _, seen_bottom) = mask_box(silhouette).tolist(), mask_box(visible).tolist()
        height = bottom - top
        upper = silhouette[int(top) : int(top + _UPPER_BODY * height) + 1]
        columns = cv2.reduce(upper.view(np.uint8), 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[0]
        middle = float(columns @ np.arange(len(columns))) / float(columns.sum()) + 0.5
        measured = max(seen_top - top, bottom - seen_bottom) <= _END * height
        return self.origin[0] + middle, self.origin[1] + top, height, measured
