"""Which frames of a walk an occlusion covers, and those frames with the occluder on."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from itertools import takewhile
from typing import Any, get_args

import numpy as np
import torch

from gaitpoise.errors import GaitpoiseError, UnreadableInput
from gaitpoise.gait.sequences import Dataset, Walk
from gaitpoise.gait.sweep_settings import SweepSettings
from gaitpoise.geometry import crop_windows, cut
from gaitpoise.occlusion.protocols import CLEAN, Large, Occlusion
from gaitpoise.occlusion.protocols_paint import LargeOccluder, Passer, on_joint
from gaitpoise.occlusion.sprites import read_sprites
from gaitpoise.records import Frame
from gaitpoise.store.track import Track, place
from gaitpoise.video.reader import Footage

_PASSER_SIZE, _PASSER_FRAMES, _PASSER_CANDIDATES = (256, 256), 100, 8


class Occluding:
    """Occluders are placed by the subject's `clean` track and seeded by the walk's name."""

    def __init__(self, dataset: Dataset, settings: SweepSettings, clean: Callable[[Walk], Track | None]) -> None:
        self._dataset, self._settings, self._clean = dataset, settings, clean

    def run(self, walk: Walk, occlusion: Occlusion) -> list[int]:
        """The numbers of the frames that an occlusion applies to. For the clean row, all that count."""
        numbers = track.frame.tolist() if (track := self._clean(walk)) else []
        return numbers if occlusion == CLEAN else numbers[occlusion.frames(len(numbers), self._rng(walk).random())]

    def recipe(self, walk: Walk, occlusion: Occlusion) -> list[Any]:
        """What the occluder depends on besides the clean track."""
        if occlusion == CLEAN:
            return []
        objects = None if occlusion.occluder in ("erase", "person") else self._sprites_digest
        passers = [other.name for other in self._others(walk)] if occlusion.occluder == "person" else None
        return [occlusion, walk.name, self._settings.seed, objects, passers]

    def painted(self, walk: Walk, occlusion: Occlusion, context_s: float = 0) -> Iterator[tuple[Frame, float | None]]:
        """The run's frames, each with the share of the body that it loses, between `context_s` of untouched ones."""
        track, run = self._clean(walk), self.run(walk, occlusion)
        assert track is not None
        rows, kind = dict(zip(run, np.searchsorted(track.frame, run).tolist(), strict=True)), occlusion.occluder
        if kind in get_args(Large):
            passer = self._passer(walk) if kind == "person" else None
            rng = self._rng(walk, 0, get_args(Large).index(kind) + 1)
            large = LargeOccluder(kind, track.box[list(rows.values())], self._sprites, passer, rng)
        for frame in self._frames(walk, run, context_s):
            if occlusion == CLEAN or frame.number not in rows:
                yield frame, None
                continue
            body = track[rows[frame.number]].body
            if occlusion.severity is None:
                image, covered = large(frame.image, rows[frame.number] - rows[run[0]])
            else:
                sprites, rng = self._sprites if kind == "object" else None, self._rng(walk, frame.number)
                image, covered = on_joint(frame.image, body.box, body.joints, occlusion.severity, sprites, rng)
            under = place(covered, (-body.origin[0], -body.origin[1]), body.silhouette.shape)
            lost = under[body.silhouette].mean() if body.silhouette.any() else 0
            yield Frame(frame.number, frame.time_s, image), float(lost)

    @cached_property
    def _sprites(self) -> torch.Tensor:
        return torch.from_numpy(read_sprites(self._settings.occluders))

    @cached_property
    def _sprites_digest(self) -> str:
        return hashlib.sha256(self._sprites.numpy().tobytes()).hexdigest()

    def _rng(self, walk: Walk, *stream: int) -> np.random.Generator:
        name = int.from_bytes(hashlib.sha256(walk.name.encode(errors="replace")).digest()[:8])
        return np.random.default_rng([self._settings.seed, name, len(stream), *stream])

    def _frames(self, walk: Walk, numbers: Sequence[int], context_s: float = 0) -> Iterator[Frame]:
        footage = Footage(walk.path, self._settings.extract.fps)
        more = round(context_s * footage.fps)
        wanted = {*range(numbers[0] - more, numbers[0]), *numbers, *range(numbers[-1], numbers[-1] + more + 1)}
        with closing(iter(footage)) as frames:
            yield from (f for f in takewhile(lambda f: f.number <= numbers[-1] + more, frames) if f.number in wanted)

    def _others(self, walk: Walk) -> list[Walk]:
        """A few random walks by other people: not from the gallery, and in the same view, if there are any."""
        others = [other for other in self._dataset.walks if other.subject != walk.subject]
        others = [other for other in others if other.role != "gallery"] or others
        others = sorted([other for other in others if other.view == walk.view] or others, key=lambda other: other.name)
        return [others[index] for index in self._rng(walk, 0, 0).permutation(len(others))[:_PASSER_CANDIDATES]]

    def _passer(self, walk: Walk) -> Passer:
        for other in self._others(walk):
            try:
                if track := self._clean(other):
                    return self._cut_out(other, track)
            except UnreadableInput:
                continue
        raise GaitpoiseError(f"No other subject's walk could be cut out to pass in front of {walk.name}.")

    def _cut_out(self, walk: Walk, track: Track) -> Passer:
        crops = []
        for frame, row in zip(self._frames(walk, track.frame[:_PASSER_FRAMES].tolist()), track, strict=False):
            window = crop_windows(row.body.box, _PASSER_SIZE, margin=1.04)
            opacity = cut(row.body.visible * np.uint8(255), window - np.tile(row.body.origin, 2), _PASSER_SIZE, 0)
            crops.append(np.dstack([cut(frame.image, window, _PASSER_SIZE), opacity]))
        return Passer(torch.from_numpy(np.stack(crops)), float(track.box[-1, 0] - track.box[0, 0]))
