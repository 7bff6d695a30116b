"""Embedding walks, with frames that several walks share going through the network once."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from gaitpoise.gait import network
from gaitpoise.gait.network import COLUMNS, FRAME_SHAPE
from gaitpoise.gait.weights import GaitWeights
from gaitpoise.models.runtime import Recipe, digest, load_runner

_MIRRORED_COLUMNS = slice(COLUMNS.stop, COLUMNS.start, -1)
"""About column 32, on which alignment centres the body."""


class _Backbone(nn.Module):
    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, frames: Tensor) -> tuple[Tensor]:
        return (self.layers(frames[:, None].float() / 255),)


class Embedder:
    def __init__(self, weights: GaitWeights, device: str = "cpu") -> None:
        self.weights, self._network = weights, weights.network
        self.shape = (self._network.settings.embedding, self._network.settings.parts)
        self._batch_size = 32 if device == "cpu" else 256
        key = f"gait-{weights.sha256[:16]}-{digest([Path(__file__), Path(network.__file__)])[:8]}"
        example, shapes = (np.zeros((2, *FRAME_SHAPE), np.uint8),), ((-1, *FRAME_SHAPE),)
        self._run = load_runner(Recipe(lambda: _Backbone(self._network.backbone).eval(), example, shapes, key), device)

    def __call__(self, frames: np.ndarray, walks: Sequence[np.ndarray] | None = None) -> np.ndarray:
        """Embeddings `[len(walks), channels, parts]` from aligned uint8 `[T, 64, 64]` frames.

        Each walk is a list of indices into `frames`; by default they are all one walk. An empty walk gives NaN.
        """
        walks = [np.arange(len(frames))] if walks is None else walks
        members = np.array([np.isin(np.arange(len(frames)), walk) for walk in walks])
        embeddings = np.full((len(walks), *self.shape), np.nan, np.float32)
        if (filled := members.any(1)).any():
            sides = (COLUMNS, _MIRRORED_COLUMNS) if self._network.settings.mirror else (COLUMNS,)
            embeddings[filled] = np.mean([self._embed(frames[..., side], members[filled]) for side in sides], 0)
        return embeddings

    def _embed(self, frames: np.ndarray, members: np.ndarray) -> np.ndarray:
        patterns, groups = np.unique(members, axis=1, return_inverse=True)
        pooled: dict[int, np.ndarray] = {}  # For each group of frames that belong to the same walks.
        for start in range(0, len(frames), self._batch_size):
            batch = slice(start, start + self._batch_size)
            for group, maps in zip(groups[batch], self._run(np.ascontiguousarray(frames[batch]))[0], strict=True):
                pooled[group] = np.maximum(maps, pooled.get(group, maps))
        walks = [np.max([pooled[group] for group in np.flatnonzero(pattern).tolist()], 0) for pattern in patterns]
        with torch.inference_mode():
            return self._network.embed(torch.from_numpy(np.stack(walks)).float()).numpy()
