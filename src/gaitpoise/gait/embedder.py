"""Embedding walks, with frames that several walks share going through the network once."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from gaitpoise.device import cpu_threads
from gaitpoise.gait import network
from gaitpoise.gait.network import COLUMNS, FRAME_SHAPE
from gaitpoise.gait.pooling import pool, weigh
from gaitpoise.gait.settings import STRIPS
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
        self._batch_size = 32 if device == "cpu" else 256
        key = f"gait-{weights.sha256[:16]}-{digest([Path(__file__), Path(network.__file__)])[:8]}"
        example, shapes = (np.zeros((2, *FRAME_SHAPE), np.uint8),), ((-1, *FRAME_SHAPE),)
        backbone = self._network.backbone
        recipe = Recipe(lambda: _Backbone(backbone).eval(), example, shapes, key, replayable=True)
        self._run = load_runner(recipe, device)

    def __call__(
        self, frames: np.ndarray, walks: Sequence[np.ndarray] | None = None, seen: Sequence[np.ndarray] | None = None
    ) -> np.ndarray:
        """Embeddings `[len(walks), channels, parts]` from aligned uint8 `[T, 64, 64]` frames.

        Each walk is a list of indices into `frames`; by default they are all one walk. An empty walk gives NaN.
        With `seen`, each walk's shares in view as `[frames, STRIPS]`, a power mean counts what was hidden for less.
        """
        settings, walks = self._network.settings, [np.arange(len(frames))] if walks is None else walks
        weights = np.zeros((len(walks), len(frames), STRIPS), np.float32)
        for index, walk in enumerate(walks):
            if len(walk):
                shares = np.ones((len(walk), STRIPS), np.float32) if seen is None else seen[index]
                np.add.at(weights[index], walk, weigh(shares))
        embeddings = np.full((len(walks), *settings.shape), np.nan, np.float32)
        if (filled := weights.any((1, 2))).any():
            sides = (COLUMNS, _MIRRORED_COLUMNS) if settings.mirror else (COLUMNS,)
            embeddings[filled] = np.mean([self._embed(frames[..., side], weights[filled]) for side in sides], 0)
        return embeddings

    def _embed(self, frames: np.ndarray, weights: np.ndarray) -> np.ndarray:
        batches = [slice(start, start + self._batch_size) for start in range(0, len(frames), self._batch_size)]
        maps = (torch.from_numpy(self._run(np.ascontiguousarray(frames[batch]))[0]) for batch in batches)
        shares = (torch.from_numpy(weights[:, batch]) for batch in batches)
        with torch.inference_mode(), cpu_threads(1):  # How a product is shared among threads changes its last bit.
            return self._network.embed(pool(zip(maps, shares, strict=True), self._network.settings.pooling)).numpy()
