"""Labelled sets as a training signal: their settings, split, views and validation."""

import zlib
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from pydantic import PositiveFloat, PositiveInt, model_validator

from gaitpoise.datasets.crops import Crops, read_crops
from gaitpoise.errors import GaitpoiseError
from gaitpoise.occlusion.random import Occluders
from gaitpoise.occlusion.sprites import read_scenes, read_sprites
from gaitpoise.settings import Settings
from gaitpoise.terminal import console
from gaitpoise.training.sampling import Pool, draw_rows
from gaitpoise.training.settings import Share, ViewSettings
from gaitpoise.training.validation import Validation
from gaitpoise.training.views import Views, draw_views

_MOST_HELD_OUT = 256


class SetSettings(Settings):
    """A labelled set. A bare path will do."""

    path: Path
    weight: PositiveFloat | None = None
    """Its part of each batch, relative to the other sets. By default the square root of its number of people."""
    held_out: Share = 0.05
    """The share, 256 people at most, that is kept for validation."""
    most_people: PositiveInt = 20_000
    """A larger set is sampled. A person takes 256 kB of memory on the training device."""

    @model_validator(mode="before")
    @classmethod
    def _accept_a_path(cls, values: Any) -> Any:
        return {"path": values} if isinstance(values, str | Path) else values


def load_occluders(sources: Sequence[Path], backgrounds: Path | None, pool: Pool) -> Occluders:
    """Without a folder of `backgrounds`, the corners of the pool's crops stand in for scenery."""
    device = pool.pixels.device
    scenes = torch.from_numpy(read_scenes(backgrounds)).to(device) if backgrounds else pool.pixels[:, 32:96, :64]
    return Occluders(torch.from_numpy(read_sprites(sources)).to(device), scenes)


def summarise(crops: Crops) -> dict[str, int]:
    """Enough to tell whether a resumed run has the same people."""
    return {"people": len(crops), "crc32": zlib.crc32(np.c_[crops.outlines[:, 0], crops.groups])}


class Split:
    """Rows to train on and rows to validate on, counted through all the sets in order."""

    def __init__(self, sets: Sequence[SetSettings], read: Sequence[Crops]) -> None:
        self._training, self._weights, self.held_out = [], [], np.empty(0, int)
        self.record: list[dict[str, Any]] = []
        """What the sets were, without their places on this disk."""
        for start, one, crops in zip(accumulate(map(len, read), initial=0), sets, read, strict=False):
            training, held_out = crops.split(one.held_out, _MOST_HELD_OUT)
            self._training.append(start + training)
            self._weights.append(one.weight or len(crops) ** 0.5)
            self.held_out = np.append(self.held_out, start + held_out)
            self.record.append({"name": one.path.name, **summarise(crops)})

    def draw_rows(self, count: int, rng: Generator) -> np.ndarray:
        return draw_rows(self._training, self._weights, count, rng)


class LabelledSets(Split):
    """Sets in memory, with the occluders to paste on them."""

    def __init__(
        self, sets: Sequence[SetSettings], occluders: Sequence[Path], backgrounds: Path | None, device: torch.device
    ) -> None:
        read = [_read(one) for one in sets]
        super().__init__(sets, read)
        self.pool = Pool(read, device)
        self.occluders = load_occluders(occluders, backgrounds, self.pool)

    def draw(self, count: int, size: tuple[int, int], settings: ViewSettings, rng: Generator) -> Views:
        return draw_views(self.pool, self.draw_rows(count, rng), size, settings, self.occluders, rng)

    def validation(self, size: tuple[int, int]) -> Validation:
        return Validation(self.pool, self.held_out, size, self.occluders)


def _read(settings: SetSettings) -> Crops:
    crops = read_crops(settings.path, settings.most_people)
    with_masks, with_joints = crops.has_mask.sum(), crops.joints[..., 2].any(1).sum()
    if not (with_masks or with_joints):
        raise GaitpoiseError(f"{settings.path} has boxes but no masks or joints. `gaitpoise label` can add them.")
    console.print(
        f"{settings.path}: {len(crops)} people, {with_masks} with masks "
        f"({crops.is_whole.sum()} of the whole body), {with_joints} with joints"
    )
    return crops
