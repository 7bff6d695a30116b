"""From the network's answer on the canvas back to a row in frame pixels.

The answer is a correction: logits, to which the row's own visible mask adds its vote at full size. Where the
correction is zero the outline stays as it was, pixel for pixel.
"""

from dataclasses import replace
from math import ceil, floor
from typing import NamedTuple

import cv2
import numpy as np

from gaitpoise.records import Body, Row
from gaitpoise.store.track import place
from gaitpoise.temporal.canvas import SIZE

VISIBLE_VOTE = 2
"""How many logits lie between a pixel inside the visible mask and one outside."""

_VOTE = 16 * VISIBLE_VOTE
_LEVEL = 127 + _VOTE // 2


class Mend(NamedTuple):
    correction: np.ndarray
    """uint8 on the canvas: sixteenths of a logit, with zero at 128."""
    window: np.ndarray
    points: np.ndarray
    """The joints, in frame pixels."""


def corrected(corrections: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """uint8 silhouettes on the canvas, given the soft visible masks there."""
    return (corrections > _LEVEL - (visible > 127) * np.uint8(_VOTE)) * np.uint8(255)


def redraw(row: Row, mend: Mend | None) -> Row:
    """The row as it was, if there is nothing to mend or nothing would be left of it."""
    if mend is None:
        return row
    body, (left, top, _, bottom) = row.body, mend.window.tolist()
    step, (column, line), (height, width) = (bottom - top) / SIZE[0], body.origin, body.visible.shape
    x, y, across, down = cv2.boundingRect((mend.correction > _LEVEL).view(np.uint8))
    if across:  # Room for what is added.
        right = max(column + width, ceil(left + (x + across + 1) * step))
        bottom = max(line + height, ceil(top + (y + down + 1) * step))
        column, line = min(column, floor(left + (x - 1) * step)), min(line, floor(top + (y - 1) * step))
        height, width = bottom - line, right - column
    matrix = np.array([[step, 0, left - column + step / 2 - 0.5], [0, step, top - line + step / 2 - 0.5]])
    levels = cv2.warpAffine(mend.correction, matrix, (width, height), borderValue=128)
    visible = place(body.visible, (body.origin[0] - column, body.origin[1] - line), (height, width))
    silhouette = (levels > _LEVEL) | (visible & (levels > _LEVEL - _VOTE))
    x, y, across, down = cv2.boundingRect(silhouette.view(np.uint8))
    if not across:
        return row
    silhouette, (column, line) = silhouette[y : y + down, x : x + across].copy(), (column + x, line + y)
    visible = visible[y : y + down, x : x + across] & silhouette
    box, joints = np.array([column, line, column + across, line + down], np.float32), body.joints.copy()
    joints[:, :2] = mend.points
    share = np.count_nonzero(visible) / np.count_nonzero(silhouette)
    return replace(row, body=Body(box, (column, line), silhouette, visible, joints, share, body.score))
