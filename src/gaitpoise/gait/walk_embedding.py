"""One walk's share of an evaluation: from its file to an embedding for each method and occlusion."""

import io
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gaitpoise.errors import UnreadableInput
from gaitpoise.files import atomic
from gaitpoise.gait.cache import Notes, cache_file
from gaitpoise.gait.embedder import Embedder
from gaitpoise.gait.sequences import Walk
from gaitpoise.gait.sweep import Sweep
from gaitpoise.gait.weights import GaitWeights
from gaitpoise.models.runtime import resolve_device
from gaitpoise.occlusion.protocols import Occlusion


class Embedded(NamedTuple):
    files: Mapping[str, Path] = {}
    """For each method, an array `[occlusions, channels, parts]`."""
    notes: Notes = Notes()
    hidden: Mapping[Occlusion, tuple[float, int]] = {}
    """The sum of the body's covered shares over the occluded frames, and their count."""
    unreadable: str | None = None
    """Why there is nothing else."""


class WalkEmbedder:
    """`weights` are by method. For the `discounted` methods, what was hidden counts for less."""

    def __init__(self, sweep: Sweep, weights: Mapping[str, GaitWeights], discounted: Collection[str]) -> None:
        self._sweep, self._discounted = sweep, discounted
        self.device = resolve_device(sweep.settings.extract.device)
        distinct = {each.sha256: each for each in weights.values()}
        embedders = {sha256: Embedder(each, self.device) for sha256, each in distinct.items()}
        self._embedders = {method: embedders[each.sha256] for method, each in weights.items()}

    def __call__(self, walk: Walk, occlusions: Sequence[Occlusion]) -> Embedded:
        """The clean row comes first among the `occlusions`."""
        try:
            files = {method: self._file(walk, method, occlusions) for method in self._embedders}
        except UnreadableInput as error:
            return Embedded(unreadable=str(error))
        if walk.stored:
            return Embedded(files)
        shares = {each: self._sweep.hidden(walk, each, next(iter(files))) for each in occlusions[1:]}
        return Embedded(files, self._sweep.clean(walk).notes, {each: (sum(s), len(s)) for each, s in shares.items()})

    def _file(self, walk: Walk, method: str, occlusions: Sequence[Occlusion]) -> Path:
        sweep, embedder, discounted = self._sweep, self._embedders[method], method in self._discounted
        recipe = sweep.recipe(walk, method, occlusions)
        file = cache_file(sweep.cache, ".npy", walk, recipe, embedder.weights.sha256, discounted)
        if not file.is_file():
            frames, walks, seen = sweep.silhouettes(walk, method, occlusions)
            np.save(buffer := io.BytesIO(), embedder(frames, walks, seen if discounted else None))
            with atomic(file) as partial:
                partial.write_bytes(buffer.getbuffer())  # NumPy itself can overlook a full disk.
        return file
