"""Checking a person network's fast forms against float32, on the rendered people that ship with gaitpoise."""

from functools import partial

import numpy as np

from gaitpoise.assets import ASSETS
from gaitpoise.geometry import boxes_to_crop, crop_windows, cut
from gaitpoise.models.runtime import Arrays, Trial
from gaitpoise.tracking.sighting import INSIDE

PEOPLE = ASSETS / "source"
MOST_MASK_CHANGE = 0.015
"""The share of the masks' area that may differ."""
MOST_JOINT_SHIFT_PX = 0.25
"""The median, in the crop."""


def person_trial(size: tuple[int, int]) -> Trial:
    return Trial(partial(_samples, size), _agree, "dense")


def _samples(size: tuple[int, int]) -> list[Arrays]:
    """People on loose boxes, half of them behind a patch."""
    from gaitpoise.datasets.crops import read_crops

    people, rng, samples = read_crops(PEOPLE, 48), np.random.default_rng(0), list[Arrays]()
    for picture, box in zip(people.pixels[..., :3].copy(), people.boxes, strict=True):
        if rng.random() < 0.5:
            top, left = rng.integers(40, 160, 2)
            picture[top : top + 80, left - 40 : left + 40] = rng.integers(0, 256, 3)
        loose = (box + rng.normal(0, 8, (1, 4))).astype(np.float32)
        window = crop_windows(loose, size)
        samples.append((cut(picture, window[0], size)[None], boxes_to_crop(loose, window, size)))
    return samples


def _agree(found: list[Arrays], exact: list[Arrays]) -> bool:
    masks, exact_masks = (np.array([outputs[0] for outputs in each]) >= INSIDE for each in (found, exact))
    shifts = np.array([one[1] - other[1] for one, other in zip(found, exact, strict=True)])[..., :2]
    changed = (masks != exact_masks).sum() / (exact_masks.sum() + 1)
    return bool(changed <= MOST_MASK_CHANGE and np.median(np.abs(shifts)) <= MOST_JOINT_SHIFT_PX)
