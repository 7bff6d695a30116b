"""Pooling the backbone's maps `[C, STRIPS, W]` over time.

GaitBase takes the maximum, which keeps every frame's errors. The power mean, the fourth root of the mean fourth power,
is nearly as indifferent to how long each phase of the stride is in view, and can count some frames for less.
"""

from collections.abc import Iterable
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from gaitpoise.gait.settings import Pooling

_OWN_STRIP, _WHOLE_FRAME = 1.0, 7.0
"""How fast a strip's weight falls with its own hidden share, and with its frame's, which also upsets the alignment."""


def weigh(seen: np.ndarray) -> np.ndarray:
    """From a walk's shares in view `[T, STRIPS]`, weights that add up to 1 in each strip."""
    weights = np.exp(_OWN_STRIP * seen + _WHOLE_FRAME * seen.mean(1, keepdims=True))
    return weights / weights.sum(0)


def pool_evenly(maps: Tensor, pooling: Pooling) -> Tensor:
    """Of `[walks, T, ...]`."""
    return maps.max(1).values if pooling == "max" else _root(_power(maps).mean(1).float())


def pool(batches: Iterable[tuple[Tensor, Tensor]], pooling: Pooling) -> Tensor:
    """From batches of maps `[T, ...]`, each with weights `[walks, T, STRIPS]`. A maximum heeds only which are zero."""
    if pooling == "max":
        return reduce(torch.maximum, (_maxima(maps, weights.any(2)) for maps, weights in batches))
    sums = (torch.einsum("nts,tcsw->ncsw", weights, _power(maps.float())) for maps, weights in batches)
    return _root(reduce(torch.add, sums))


def _maxima(maps: Tensor, members: Tensor) -> Tensor:
    """Maps are never negative, so zeros stand for a walk with no frame among them."""
    return torch.stack([maps[own].amax(0) if own.any() else torch.zeros_like(maps[0]) for own in members]).float()


def _power(maps: Tensor) -> Tensor:
    return (squares := maps * maps) * squares


def _root(means: Tensor) -> Tensor:
    """The offset keeps the gradient finite at zero."""
    return (means + 1e-12).sqrt().sqrt()
