"""Boxes, and the crop around a person.

Boxes are `left, top, right, bottom`. Coordinates are continuous: pixel (0, 0) spans 0..1, so its centre is at 0.5.
A crop is described by its window, the box of the frame that it shows.
"""

from math import ceil, floor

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
    left, top, right, bottom = window.tolist()  # Plain floats, as this runs several times for every silhouette.
    step_x, step_y = (right - left) / size[1], (bottom - top) / size[0]
    halvings = int(min(step_x, step_y) * 0.625).bit_length()  # Until a step is 0.8 to 1.6 pixels.
    shrink = 2**halvings
    if shrink > 1:  # Bilinear sampling alone would alias, so average whole blocks first.
        x, y = max(floor(left) - shrink, 0), max(floor(top) - shrink, 0)
        across = (min(ceil(right) + shrink, image.shape[1]) - x) // shrink
        down = (min(ceil(bottom) + shrink, image.shape[0]) - y) // shrink
        if across > 0 and down > 0:
            image = image[y : y + down * shrink, x : x + across * shrink]
            for _ in range(halvings):  # OpenCV is five times faster at halving than at any other factor.
                image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            left, top, step_x, step_y = (left - x) / shrink, (top - y) / shrink, step_x / shrink, step_y / shrink
    matrix = np.array([[step_x, 0, left + step_x / 2 - 0.5], [0, step_y, top + step_y / 2 - 0.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, size[::-1], flags=flags, borderValue=(padding,) * 4)


def mask_box(mask: np.ndarray) -> np.ndarray:
    """The tight float32 box of a mask's non-zero pixels; all zeros for an empty mask."""
    left, top, width, height = cv2.boundingRect(np.asarray(mask, bool).view(np.uint8))
    return np.array([left, top, left + width, top + height], np.float32)


def box_iou(first: np.ndarray, second: np.ndarray) -> float:
    """Of two single boxes, in plain floats, which for so few numbers is ten times faster than NumPy."""
    (a_left, a_top, a_right, a_bottom), (b_left, b_top, b_right, b_bottom) = first.tolist(), second.tolist()
    shared = max(min(a_right, b_right) - max(a_left, b_left), 0) * max(min(a_bottom, b_bottom) - max(a_top, b_top), 0)
    return shared and shared / (
        (a_right - a_left) * (a_bottom - a_top) + (b_right - b_left) * (b_bottom - b_top) - shared
    )


def from_xywh(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], -1)


def to_xywh(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[..., :2], boxes[..., 2:] - boxes[..., :2]], -1)
