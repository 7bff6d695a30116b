"""From a box in a frame to a body: cropping, the network, and masks back in frame pixels."""

from collections import deque
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from gaitpoise import models
from gaitpoise.extraction.settings import Method
from gaitpoise.extraction.trial import person_trial
from gaitpoise.geometry import boxes_to_crop, crop_windows, cut, mask_box, to_crop, to_frame
from gaitpoise.models.folder import model_hash, read_config
from gaitpoise.models.runtime import Recipe, Runner, digest, load_runner
from gaitpoise.models.settings import NetworkSettings
from gaitpoise.records import Body
from gaitpoise.tracking.appearance import Appearance
from gaitpoise.tracking.sighting import INSIDE, Sighting

if TYPE_CHECKING:
    from torch import nn

MAX_REFITS = 2

BEYOND = 0.05
"""A body that reaches the edge of its crop is taken to go on for at least this share of the crop's height."""

SPECK = 0.02
"""A separate piece of a mask is dropped if it is below this share of the largest. A foot is larger."""


class Estimator:
    """One model folder's network, loaded on first use."""

    def __init__(self, folder: Path, device: str) -> None:
        self.folder, self._device = folder, device
        self.size = NetworkSettings.load(**read_config(folder, "person")["network"]).size
        self.sha256 = model_hash(folder, "person")

    @cached_property
    def runner(self) -> Runner:
        def build() -> "nn.Module":
            from gaitpoise.models.factory import load_network
            from gaitpoise.models.runtime_person import PersonGraph

            return PersonGraph(load_network(self.folder)).eval()

        code = digest(sorted(Path(models.__file__).parent.glob("*.py")))
        example = np.zeros((2, *self.size, 3), np.uint8), np.zeros((2, 4), np.float32)
        shapes, key = ((-1, *self.size, 3), (-1, 4)), f"person-{self.sha256[:16]}-{code[:8]}"
        recipe = Recipe(build, example, shapes, key, person_trial(self.size), replayable=True)
        return load_runner(recipe, self._device, side_by_side=True)

    def look(self, images: Sequence[np.ndarray], boxes: Sequence[np.ndarray]) -> list[Sighting]:
        """One sighting for each box in its image. Where the body overflows the crop, a new crop fits it."""
        sightings, again = self.glance(images, boxes), list(range(len(boxes)))
        for _ in range(MAX_REFITS):
            if not (again := [index for index in again if _overflows(sightings[index])]):
                break
            refitted = self.glance([images[index] for index in again], [sightings[index].box for index in again])
            for index, sighting in zip(again, refitted, strict=True):
                sightings[index] = sighting
        return sightings

    def glance(self, images: Sequence[np.ndarray], boxes: Sequence[np.ndarray]) -> list[Sighting]:
        """One pass of the network for each box."""
        if not len(boxes):
            return []
        runner, size = self.runner, self.size
        given = np.array(boxes, np.float32)
        windows = crop_windows(given, size)
        prompts = boxes_to_crop(given, windows, size)
        crops: deque[np.ndarray] = deque()

        def inputs(batch: slice) -> tuple[np.ndarray, np.ndarray]:
            pixels = np.array([cut(*both, size) for both in zip(images[batch], windows[batch], strict=True)])
            crops.extend(pixels)
            return pixels, prompts[batch]

        batches = runner.batches(len(boxes))
        answers = (answer for outputs in runner.each(map(inputs, batches)) for answer in zip(*outputs, strict=True))
        sightings = []
        for window, prompt, (masks, joints, extent, presence) in zip(windows, prompts, answers, strict=True):
            visible, whole, tight = _clean(masks, prompt)
            colours = Appearance.of(crops.popleft(), visible >= INSIDE, whole >= INSIDE)
            points = to_frame(np.concatenate([_body_box(tight, extent, size), joints[:, :2]]), window, size)
            joints[:, :2] = points[2:]
            sightings.append(Sighting(window, visible, whole, joints, points[:2].ravel(), float(presence), colours))
        return sightings


def _overflows(sighting: Sighting) -> bool:
    box, window = sighting.box, sighting.window
    return sighting.presence >= 0.5 and bool((box[:2] < window[:2]).any() or (box[2:] > window[2:]).any())


def _body_box(tight: np.ndarray, regressed: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The corners of the mask's box, the more exact. The regressed one says how far a body goes beyond the crop."""
    cut_off = tight == (0, 0, *size[::-1])
    if not cut_off.any():
        return tight.reshape(2, 2)
    regressed = np.sort(regressed.reshape(2, 2), 0)
    if not tight.any():
        return regressed
    outwards = np.array([-1, -1, 1, 1], np.float32)
    furthest = np.maximum(tight * outwards + BEYOND * size[0], regressed.ravel() * outwards) * outwards
    return np.where(cut_off, furthest, tight).reshape(2, 2)


def _clean(masks: np.ndarray, prompt: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The visible mask, the whole one that includes it, and its box, without specks or pieces of a neighbour."""
    visible, whole = masks[0].copy(), cv2.max(masks[0], masks[1])
    count, labels = cv2.connectedComponents((whole >= INSIDE).view(np.uint8))
    if count > 2:
        slack = 0.1 * (prompt[3] - prompt[1])
        left, right = np.clip([prompt[0] - slack, prompt[2] + slack], 0, None).astype(int)
        pieces = [labels == label for label in range(1, count)]
        areas, within = np.array([(np.count_nonzero(one), np.count_nonzero(one[:, left:right])) for one in pieces]).T
        kept = (areas >= SPECK * areas.max()) & (within >= areas / 2)
        kept[within.argmax()] = True
        for stray in compress(pieces, ~kept):
            visible[stray] = whole[stray] = 0
    return visible, whole, mask_box(whole >= INSIDE)


def render(sighting: Sighting, method: Method, frame_size: tuple[int, ...]) -> Body:
    """Resample a sighting's logits to the pixels of a frame of `frame_size` = (height, width)."""
    soft = sighting.visible if method == "segmentation" else sighting.whole
    origin, (silhouette, visible) = resample([soft, sighting.visible], sighting.window, frame_size)
    return Body(
        sighting.box, origin, silhouette, visible, sighting.joints, sighting.visible_fraction, sighting.presence
    )


def resample(
    masks: Sequence[np.ndarray], window: np.ndarray, frame_size: tuple[int, ...]
) -> tuple[tuple[int, int], list[np.ndarray]]:
    """Soft masks of one window as bool masks in frame pixels, cut to the first one's extent, and where they start."""
    size = masks[0].shape[0], masks[0].shape[1]
    corners = to_frame(mask_box(masks[0] >= INSIDE).reshape(2, 2) + np.array([[-1], [1]]), window, size)
    reach = max(frame_size)  # A wild box must not become a mask of any size.
    low = np.floor(corners[0]).clip(-reach, np.array(frame_size[::-1]) + reach)
    high = np.ceil(corners[1]).clip(low + 1, np.array(frame_size[::-1]) + reach + 1)
    width, height = map(int, high - low)
    part = to_crop(np.array([low, high]), window, size).ravel()
    return (int(low[0]), int(low[1])), [cut(mask, part, (height, width), padding=0) >= INSIDE for mask in masks]
