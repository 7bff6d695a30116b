"""Drawing people from several sets."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from gaitpoise.datasets.crops import Crops
from gaitpoise.warping import to_device


class Pool:
    """Sets of crops with their pixels on the training device. Rows count through all the sets in order."""

    def __init__(self, sets: Sequence[Crops], device: torch.device) -> None:
        self.starts = np.cumsum([0, *map(len, sets)])
        self.pixels = torch.empty((self.starts[-1], *sets[0].pixels.shape[1:]), dtype=torch.uint8, device=device)
        for start, crops in zip(self.starts, sets, strict=False):
            self.pixels[start : start + len(crops)] = torch.from_numpy(crops.pixels)
        self.outlines, self.joints, self.has_mask, self.is_whole = (
            np.concatenate([getattr(crops, name) for crops in sets])
            for name in ("outlines", "joints", "has_mask", "is_whole")
        )

    def __len__(self) -> int:
        return len(self.pixels)

    def pictures(self, rows: np.ndarray) -> Tensor:
        """uint8 `[N, 4, 256, 256]`."""
        return self.pixels[to_device(rows, self.pixels)].permute(0, 3, 1, 2)


def draw_rows(groups: Sequence[np.ndarray], weights: Sequence[float], count: int, rng: Generator) -> np.ndarray:
    """`count` rows in random order, each of the `groups` of rows supplying about its weight's share."""
    counts = rng.multinomial(count, np.divide(weights, sum(weights)))
    return rng.permutation(np.concatenate([rng.choice(rows, n) for rows, n in zip(groups, counts, strict=True)]))


def some(count: int, share: float, rng: Generator) -> np.ndarray:
    """Each of the numbers below `count`, with probability `share`."""
    return np.flatnonzero(rng.random(count) < share)
