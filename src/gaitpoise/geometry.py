"""Boxes, and the crop around a person.

Boxes are `left, top, right, bottom`. Coordinates are continuous: pixel (0, 0) spans 0..1, so its centre is at 0.5.
A crop is described by its window, the box of the frame that it shows.
"""

import cv2
import numpy as np

CROP_MARGIN = 1.2
"""How many times larger than the person's box a crop is, along the side where the box fits tightest."""

PADDING = 114
"""The grey level of whatever lies outside the frame."""


def crop_windows(boxes: np.ndarray, size: tuple[int, int], margin: float = CROP_MARGIN) -> np.ndarray:
    """The windows `[..., 4]`, shaped like a `size` = (height, width) crop, that are centred on `boxes`."""
    extent = np.array(size[::-1], np.float32)
    centre = (boxes[..., :2] + boxes[..., 2:]) / 2
    zoom = (np.maximum(boxes[..., 2:] - boxes[..., :2], 1) / extent).max(-1, keepdims=True) * margin
    return np.concatenate([centre - zoom * extent / 2, centre + zoom * extent / 2], -1)


def to_crop(points: np.ndarray, windows: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Frame coordinates `[..., K, 2]` as coordinates in the crops that show `windows` `[..., 4]`."""
    corner, span = windows[..., None, :2], windows[..., None, 2:] - windows[..., None, :2]
    return (points - corner) * np.array(size[::-1], np.float32) / span


def boxes_to_crop(boxes: np.ndarray, windows: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """`to_crop` for boxes `[N, 4]`."""
    return to_crop(boxes.reshape(-1, 2, 2), windows, size).reshape(-1, 4)


def to_frame(points: np.ndarray, windows: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The inverse of `to_crop`."""
    corner, span = windows[..., None, :2], windows[..., None, 2:] - windows[..., None, :2]
    return points * span / np.array(size[::-1], np.float32) + corner


def cut(image: np.ndarray, window: np.ndarray, size: tuple[int, int], padding: float = PADDING) -> np.ndarray:
    """Resample what `window` shows of `image` to `size` = (height, width)."""
    corner, step = window[:2].astype(float), (window[2:] - window[:2]) / size[::-1]
    shrink = int(step.min() + 0.5)
    if shrink > 1:  # Bilinear sampling alone would alias, so average whole blocks first.
        low = np.clip(np.floor(corner) - shrink, 0, None).astype(int)
        high = np.minimum(np.ceil(window[2:]) + shrink, image.shape[1::-1]).astype(int)
        blocks = (high - low) // shrink
        if (blocks > 0).all():
            high = low + blocks * shrink
            image = cv2.resize(image[low[1] : high[1], low[0] : high[0]], tuple(blocks), interpolation=cv2.INTER_AREA)
            corner, step = (corner - low) / shrink, step / shrink
    matrix = np.c_[np.diag(step), corner + step / 2 - 0.5]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, size[::-1], flags=flags, borderValue=(padding,) * 4)


def mask_box(mask: np.ndarray) -> np.ndarray:
    """The tight float32 box of a mask's non-zero pixels; all zeros for an empty mask."""
    left, top, width, height = cv2.boundingRect((mask > 0).view(np.uint8))
    return np.array([left, top, left + width, top + height], np.float32)


def from_xywh(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], -1)


def to_xywh(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[..., :2], boxes[..., 2:] - boxes[..., :2]], -1)
