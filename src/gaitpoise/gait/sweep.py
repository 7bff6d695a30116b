"""From a data set's walks to aligned silhouettes, for every method under every occlusion.

The clean video is extracted once. Each occluder and severity then costs one more pass, over only the frames of its
longest run; shorter runs lie inside that one and reuse its rows. Every pass is cached as the subject's track.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gaitpoise.gait.cache import Notes, Pass, Rows, cache_file, cached_pass
from gaitpoise.gait.extractor import Extractor, extractors
from gaitpoise.gait.methods import METHODS, Silhouette, aligned
from gaitpoise.gait.occluding import Occluding
from gaitpoise.gait.sequences import GIVEN, Dataset, Walk
from gaitpoise.gait.stored import read_silhouettes, stack
from gaitpoise.gait.sweep_settings import SweepSettings
from gaitpoise.occlusion.protocols import CLEAN, Occlusion
from gaitpoise.records import Frame
from gaitpoise.store.folder import WORK
from gaitpoise.store.track import Track

T = TypeVar("T")
_CONTEXT_S = 1.0
"""A large occluder can blind the detector, so the tracker gets to follow the person into its run and out again."""


class Variants(NamedTuple):
    """One walk under several occlusions."""

    frames: np.ndarray
    """uint8 `[T, 64, 64]`, each distinct silhouette once."""
    walks: list[np.ndarray]
    """For each occlusion, its indices into `frames`."""
    seen: list[np.ndarray] | None = None
    """For each occlusion, `Silhouette.seen` of those frames. Ready silhouettes have none."""


class Sweep:
    def __init__(
        self, dataset: Dataset, settings: SweepSettings, occlusions: Sequence[Occlusion], output: Path
    ) -> None:
        self.dataset, self.settings = dataset, settings
        self._arguments = dataset, settings, occlusions, output
        self.cache = settings.cache or output / WORK / "cache"
        self.occluding = Occluding(dataset, settings, lambda walk: self.clean(walk).track)
        self._longest = {each: each.longest_among(occlusions) for each in occlusions}
        self._pass = lru_cache(32)(self._load_pass)  # The last few walks' tracks, which are compressed.

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process loads models of its own."""
        return Sweep, self._arguments

    def extract(self, walk: Walk, method: str, occlusions: Sequence[Occlusion]) -> dict[Occlusion, Track | None]:
        """The passes that these silhouettes come from."""
        needed = {CLEAN, *map(self._longest.__getitem__, occlusions)}
        return {longest: self._pass(walk, longest, self._extractor(method)).track for longest in needed}

    def silhouettes(self, walk: Walk, method: str, occlusions: Sequence[Occlusion]) -> Variants:
        if method == GIVEN:
            frames = read_silhouettes(walk.path)
            return Variants(frames, [np.arange(len(frames))] * len(occlusions))
        walks = [found.values() for found in self.by_frame(walk, method, occlusions)]
        distinct = {each.mask.tobytes(): each.mask for found in walks for each in found}
        index = {key: position for position, key in enumerate(distinct)}
        members = [np.array([index[each.mask.tobytes()] for each in found], int) for found in walks]
        seen = [np.array([each.seen for each in found]) for found in walks]
        return Variants(stack(list(distinct.values())), members, seen)

    def by_frame(self, walk: Walk, method: str, occlusions: Sequence[Occlusion]) -> list[dict[int, Silhouette]]:
        """For each occlusion, the silhouettes by frame number."""
        extractor, passes = self._extractor(method), {}
        for longest, track in self.extract(walk, method, occlusions).items():
            passes[longest] = {frame: (track, row) for row, frame in enumerate(track.frame.tolist())} if track else {}
        if METHODS[method].across_frames:
            return [aligned(method, self._splice(walk, each, passes), extractor.device) for each in occlusions]
        silhouettes = {longest: aligned(method, rows, extractor.device) for longest, rows in passes.items()}
        return [self._splice(walk, each, silhouettes) for each in occlusions]

    def clean(self, walk: Walk) -> Pass:
        """The frozen network's view of the clean video. It places the occluders, so all methods meet the same ones."""
        return self._pass(walk, CLEAN, self._frozen)

    def hidden(self, walk: Walk, occlusion: Occlusion, method: str) -> list[float]:
        """The share of the body that is covered in each occluded frame, as noted in one method's pass."""
        hidden = self._pass(walk, self._longest[occlusion], self._extractor(method)).notes.hidden
        return [hidden[frame] for frame in self.occluding.run(walk, occlusion) if frame in hidden]

    def recipe(self, walk: Walk, method: str, occlusions: Sequence[Occlusion]) -> list[Any]:
        """All that these silhouettes depend on, besides the walk's files."""
        if method == GIVEN:
            return []
        passes = [self._pass_recipe(walk, self._longest[each], self._extractor(method)) for each in occlusions]
        return [method, METHODS[method].sha256(), occlusions, passes]

    @cached_property
    def extractors(self) -> tuple[Extractor, Extractor]:
        return extractors(self.settings.extract)

    @property
    def _frozen(self) -> Extractor:
        return self.extractors[1]

    def _extractor(self, method: str) -> Extractor:
        return self._frozen if METHODS[method].frozen else self.extractors[0]

    def _splice(self, walk: Walk, occlusion: Occlusion, passes: Mapping[Occlusion, Mapping[int, T]]) -> dict[int, T]:
        """By frame: the occluded pass inside the run, and the clean one outside it."""
        run, occluded = set(self.occluding.run(walk, occlusion)), passes[self._longest[occlusion]]
        outside = {frame: item for frame, item in passes[CLEAN].items() if frame not in run}
        return outside | {frame: item for frame, item in occluded.items() if frame in run}

    def _pass_recipe(self, walk: Walk, occlusion: Occlusion, extractor: Extractor) -> list[Any]:
        return [self._frozen.recipe(walk), self.occluding.recipe(walk, occlusion), extractor.recipe(walk)]

    def _load_pass(self, walk: Walk, occlusion: Occlusion, extractor: Extractor) -> Pass:
        file = cache_file(self.cache, ".npz", walk, self._pass_recipe(walk, occlusion, extractor))
        if occlusion == CLEAN and extractor is self._frozen:
            return cached_pass(file, walk, partial(extractor.find, walk))
        return cached_pass(file, walk, partial(self._find_again, walk, occlusion, extractor))

    def _find_again(self, walk: Walk, occlusion: Occlusion, extractor: Extractor, scratch: Path) -> tuple[Rows, Notes]:
        notes = Notes()
        if (clean := self.clean(walk).track) is None:
            return [], notes

        def frames() -> Iterator[Frame]:
            context_s = _CONTEXT_S if occlusion.severity is None and walk.boxes is None else 0
            for frame, lost in self.occluding.painted(walk, occlusion, context_s):
                if lost is not None:
                    notes.hidden[frame.number] = lost
                yield frame

        run = self.occluding.run(walk, occlusion)
        known = dict(zip(run, clean.box[np.searchsorted(clean.frame, run)], strict=True))
        return extractor.find_again(walk, frames(), known, scratch), notes
