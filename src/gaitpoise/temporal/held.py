"""A row while it waits for the rest of its window."""

import zlib
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from gaitpoise.records import Row

WHOLLY_SEEN = 0.995
"""From this share in view, the rest is a rim of single pixels."""

_UPPER_BODY = 0.55
_END = 0.015
"""An end of the body is in view if the visible part comes within this share of its height."""

_SKETCH_ROWS = 96
_PACKED_FROM, _DEFLATED_FROM = 2**13, 2**18
"""In pixels. Each saves memory only where there is much to save, as deflating takes twenty times as long as packing."""

_NO_MASK = np.zeros((0, 0), bool)


class Sketch(NamedTuple):
    """A row's masks as soft uint8 at about the canvas's scale, and its measures in frame pixels."""

    silhouette: np.ndarray
    visible: np.ndarray
    grid: tuple[float, float, float, float]
    """The frame's column and row at which the masks start, and the width and height of one of their pixels."""
    extent: tuple[float, float, float, bool]
    """The middle of the upper body, the top, the height, and whether both ends are in view."""


class Held:
    """Large masks are packed, so that seconds of a crowd take little memory."""

    def __init__(self, row: Row) -> None:
        body = row.body
        self.time_s, self.joints, self._row = row.time_s, body.joints, row
        self.visible_area = int(np.count_nonzero(body.visible)) if row.observed else 0
        self.seen = self.visible_area / max(int(np.count_nonzero(body.silhouette)), 1)
        """The share of the silhouette that is in view."""
        self._shape, self._pixels, self._packed = body.silhouette.shape, body.silhouette.size, []
        if self._pixels >= _PACKED_FROM:
            self._packed = [np.packbits(mask).tobytes() for mask in (body.silhouette, body.visible)]
            self._row = self._with(_NO_MASK, _NO_MASK)
        if self._pixels >= _DEFLATED_FROM:
            self._packed = [zlib.compress(bits, 1) for bits in self._packed]

    def row(self) -> Row:
        return self._with(*self._masks()) if self._packed else self._row

    def _with(self, silhouette: np.ndarray, visible: np.ndarray) -> Row:
        return replace(self._row, body=replace(self._row.body, silhouette=silhouette, visible=visible))

    def _masks(self) -> list[np.ndarray]:
        if not self._packed:
            return [self._row.body.silhouette, self._row.body.visible]
        packed = map(zlib.decompress, self._packed) if self._pixels >= _DEFLATED_FROM else self._packed
        bits = (np.unpackbits(np.frombuffer(each, np.uint8), count=self._pixels) for each in packed)
        return [each.view(bool).reshape(self._shape) for each in bits]

    @cached_property
    def sketch(self) -> Sketch:
        if not self.seen:
            left, top, right, bottom = self._row.body.box.tolist()
            return Sketch(_NO_MASK, _NO_MASK, (left, top, 1, 1), ((left + right) / 2, top, max(bottom - top, 1), False))
        (silhouette, visible), (column, line) = (mask.view(np.uint8) for mask in self._masks()), self._row.body.origin
        (_, top, _, height), (_, seen_top, _, seen_height) = cv2.boundingRect(silhouette), cv2.boundingRect(visible)
        measured = max(seen_top - top, top + height - seen_top - seen_height) <= _END * height
        silhouette = _shrunk(silhouette, height / _SKETCH_ROWS)
        visible = silhouette if self.seen >= WHOLLY_SEEN else _shrunk(visible, height / _SKETCH_ROWS)
        step_y, step_x = self._shape[0] / silhouette.shape[0], self._shape[1] / silhouette.shape[1]
        upper = cv2.moments(silhouette[: int((top + _UPPER_BODY * height) / step_y) + 1])
        middle = column + (upper["m10"] / max(upper["m00"], 1) + 0.5) * step_x
        return Sketch(silhouette, visible, (column, line, step_x, step_y), (middle, line + top, height, measured))


def _shrunk(mask: np.ndarray, factor: float) -> np.ndarray:
    """From 0 and 1 to 0..255. A pixel is the mean of four samples, so that the cost does not grow with the mask."""
    if factor > 1.3:
        height, width = (max(round(side / factor), 1) for side in mask.shape)
        samples = cv2.resize(mask, (2 * width, 2 * height), interpolation=cv2.INTER_NEAREST_EXACT)
        return cv2.resize(samples * np.uint8(255), (width, height), interpolation=cv2.INTER_AREA)
    return mask * np.uint8(255)
