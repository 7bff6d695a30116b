"""Distances between embeddings `[N, channels, parts]`, a bounded block at a time."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

Distance = Literal["euclidean", "cosine"]
_BLOCK_BYTES = 512 * 2**20
_TILE = 2048


def distance_rows(
    embeddings: np.ndarray, probes: np.ndarray, gallery: np.ndarray, distance: Distance
) -> Iterator[np.ndarray]:
    """For each index in `probes`, its float32 distances to those in `gallery`, taken per part and then averaged.

    An embedding that is not finite is infinitely far from all others.
    """
    # Lengths are squared on the way, so a large common offset would swamp the differences.
    sample = np.nan_to_num(embeddings[gallery[:_TILE]], posinf=0, neginf=0)
    centre = sample.mean(0) if distance == "euclidean" else np.zeros_like(sample[0])
    step = min(_TILE, max(1, _BLOCK_BYTES // (4 * len(gallery))))
    for start in range(0, len(probes), step):
        with np.errstate(invalid="ignore", over="ignore"):
            rows = _by_part(embeddings[probes[start : start + step]], centre, distance)
            block = np.empty((rows.shape[1], len(gallery)), np.float32)
            for first in range(0, len(gallery), _TILE):
                columns = _by_part(embeddings[gallery[first : first + _TILE]], centre, distance)
                tile = sum(_between(*pair, distance) for pair in zip(rows, columns, strict=True)) / len(rows)
                block[:, first : first + _TILE] = np.where(np.isfinite(tile), tile, np.inf)
        yield from block


def _by_part(embeddings: np.ndarray, centre: np.ndarray, distance: Distance) -> np.ndarray:
    parts = np.ascontiguousarray((embeddings - centre).transpose(2, 0, 1), np.float32)
    return parts if distance == "euclidean" else parts / np.linalg.norm(parts, axis=2, keepdims=True).clip(1e-12)


def _between(rows: np.ndarray, columns: np.ndarray, distance: Distance) -> np.ndarray:
    if distance == "cosine":
        return 1 - rows @ columns.T
    squares = (-2 * rows) @ columns.T
    squares += np.einsum("nc,nc->n", rows, rows)[:, None]
    squares += np.einsum("nc,nc->n", columns, columns)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
