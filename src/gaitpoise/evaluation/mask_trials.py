"""People with true masks, put behind occluders, and the scores of masks drawn for them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from gaitpoise.datasets.crops import Crops
from gaitpoise.datasets.layouts import OnSkip, read_set
from gaitpoise.errors import GaitpoiseError
from gaitpoise.models.frozen import FrozenNetwork, pictures_of
from gaitpoise.occlusion.protocols_paint import LargeOccluder, Painted, on_joint
from gaitpoise.terminal import skipped

_BOX_NOISE = 0.03
_BATCH_SIZE = 64


class Condition(NamedTuple):
    occluder: str
    severity: int | None = None

    def __str__(self) -> str:
        return "clean" if self.occluder == "none" else f"{self.occluder} {self.severity or ''}".strip()


CLEAN = Condition("none")


@dataclass(frozen=True)
class Trial:
    """N pictures of 256 x 256 pixels."""

    images: np.ndarray
    boxes: np.ndarray
    """As loose as a detector's, so that they do not give the outline away."""
    truth: np.ndarray
    covered: np.ndarray

    def score(self, masks: np.ndarray) -> dict[str, float]:
        """In %: the mean of each person's IoU, and the IoU of all covered pixels together."""
        both, either = masks & self.truth, masks | self.truth
        scores = {"mIoU": 100 * float(np.mean(both.sum((1, 2)) / either.sum((1, 2))))}
        if hidden := either[self.covered].sum():
            scores["hidden-IoU"] = 100 * float(both[self.covered].sum() / hidden)
        return scores


def people_in_full_view(path: Path, last: int | None = None, most: int = 1000, on_skip: OnSkip = skipped) -> Crops:
    """From the `last` pictures of a labelled set. A set of more than `most` pictures is sampled evenly."""
    people = read_set(path, most, last, on_skip)
    parts = [crop for crop in (Crops.of([person]) for person in people) if crop.is_whole[0]]
    if not parts:
        raise GaitpoiseError(f"{path} has no mask of somebody in full view, so whole bodies cannot be scored on it.")
    return Crops.joined(parts)


class Trials:
    """As in the paper, occluders go on joints found in the clean picture. The shipped model finds them, always."""

    def __init__(self, people: Crops, sprites: np.ndarray, device: torch.device) -> None:
        self.people, self._sprites = people, torch.from_numpy(sprites)
        network = FrozenNetwork(None, device)
        batches = (people[start : start + _BATCH_SIZE] for start in range(0, len(people), _BATCH_SIZE))
        self._joints = (
            torch.cat([network(pictures_of(one.pixels, device), one.boxes).joints for one in batches]).cpu().numpy()
        )

    def draw(self, condition: Condition, rows: np.ndarray, rng: Generator) -> Trial:
        boxes = self.people.boxes[rows]
        length = (boxes[:, 2:] - boxes[:, :2]).max(1, keepdims=True)
        loose = boxes + rng.normal(size=boxes.shape).clip(-2, 2) * _BOX_NOISE * length
        loose[:, 2:] = np.maximum(loose[:, 2:], loose[:, :2] + 0.08 * length)
        images, covered = map(np.stack, zip(*self._paint(condition, rows, self._sprites, rng), strict=True))
        return Trial(images, loose.astype(np.float32), self.people.pixels[rows, ..., 3] > 127, covered)

    def everyone(self, condition: Condition, draws: int, seed: int) -> Trial:
        """Each person `draws` times."""
        return self.draw(condition, np.tile(np.arange(len(self.people)), draws), np.random.default_rng(seed))

    def _paint(self, condition: Condition, rows: np.ndarray, sprites: Tensor, rng: Generator) -> Iterator[Painted]:
        for row, box in zip(rows, self.people.boxes[rows], strict=True):
            image = np.ascontiguousarray(self.people.pixels[row, ..., :3])
            if condition == CLEAN:
                yield image, np.zeros(image.shape[:2], bool)
            elif condition.severity:
                objects = sprites if condition.occluder == "object" else None
                yield on_joint(image, box, self._joints[row], condition.severity, objects, rng)
            else:
                yield LargeOccluder(condition.occluder, box[None], sprites, None, rng)(image, 0)
