"""From a data set's walks to aligned silhouettes, for every method under every occlusion.

The clean video is extracted once. Each occluder and severity then costs one more pass, over only the frames of its
longest run; shorter runs lie inside that one and reuse its rows. Every pass is cached as the subject's track.
"""

import hashlib
import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property, lru_cache
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, get_args

import numpy as np
import torch
from pydantic import BaseModel

from gaitpoise import __version__
from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import atomic, list_images, sha256
from gaitpoise.gait.methods import METHODS, aligned
from gaitpoise.gait.sequences import GIVEN, Dataset, Walk
from gaitpoise.gait.stored import find_pickle, read_silhouettes, stack
from gaitpoise.gait.subject import follow, prominence, usable_rows
from gaitpoise.gait.sweep_settings import SweepSettings
from gaitpoise.geometry import crop_windows, cut
from gaitpoise.models.folder import SHIPPED_PERSON, baseline_of
from gaitpoise.occlusion.protocols import CLEAN, Large, Occlusion
from gaitpoise.occlusion.protocols_paint import LargeOccluder, Passer, on_joint
from gaitpoise.occlusion.sprites import read_sprites
from gaitpoise.records import Frame
from gaitpoise.store.folder import FORMAT_VERSION, WORK
from gaitpoise.store.mot import read_mot
from gaitpoise.store.track import Track, TrackWriter, place
from gaitpoise.video.limits import UnreadableInput
from gaitpoise.video.reader import Footage

if TYPE_CHECKING:
    from gaitpoise.extraction.engine import Engine, Given

T = TypeVar("T")
_PASSER_SIZE, _PASSER_FRAMES = (256, 256), 100
_CONTEXT_S = 1.0
"""A large occluder can blind the detector, so the tracker gets to follow the person into its run and out again."""
_RIVAL = 0.5
"""Another track with this share of the subject's prominence is reported."""


class Notes(BaseModel):
    """What a pass found besides its rows."""

    faults: list[str] = []
    rival: bool = False
    hidden: dict[int, float] = {}
    """For each occluded frame, the share of the clean silhouette that was covered."""


class Pass(NamedTuple):
    track: Track | None
    notes: Notes


class Variants(NamedTuple):
    """One walk under several occlusions."""

    frames: np.ndarray
    """uint8 `[T, 64, 64]`, each distinct silhouette once."""
    walks: list[np.ndarray]
    """For each occlusion, its indices into `frames`."""


class Sweep:
    def __init__(
        self, dataset: Dataset, settings: SweepSettings, occlusions: Sequence[Occlusion], output: Path
    ) -> None:
        self.dataset, self.settings, self.occlusions = dataset, settings, occlusions
        self.cache = settings.cache or output / WORK / "cache"
        self._recipes: dict[tuple[Engine, bool], dict[str, Any]] = {}
        self._pass = lru_cache(32)(self._load_pass)  # The last few walks' tracks, which are compressed.

    def silhouettes(self, walk: Walk, method: str, occlusions: Sequence[Occlusion]) -> Variants:
        if method == GIVEN:
            frames = read_silhouettes(walk.path)
            return Variants(frames, [np.arange(len(frames))] * len(occlusions))
        walks = self.by_frame(walk, method, occlusions)
        distinct = {mask.tobytes(): mask for masks in walks for mask in masks.values()}
        index = {key: position for position, key in enumerate(distinct)}
        members = [np.array([index[mask.tobytes()] for mask in masks.values()], int) for masks in walks]
        return Variants(stack(list(distinct.values())), members)

    def by_frame(self, walk: Walk, method: str, occlusions: Sequence[Occlusion]) -> list[dict[int, np.ndarray]]:
        """For each occlusion, the aligned silhouettes by frame number."""
        engine, passes = self._engines[METHODS[method].frozen], {}
        for longest in {CLEAN, *(occlusion.longest_among(self.occlusions) for occlusion in occlusions)}:
            track = self._pass(walk, longest, engine).track
            passes[longest] = {frame: (track, row) for row, frame in enumerate(track.frame.tolist())} if track else {}
        if METHODS[method].across_frames:
            return [aligned(method, self._splice(walk, each, passes), engine.device) for each in occlusions]
        silhouettes = {longest: aligned(method, rows, engine.device) for longest, rows in passes.items()}
        return [self._splice(walk, each, silhouettes) for each in occlusions]

    def _splice(self, walk: Walk, occlusion: Occlusion, passes: Mapping[Occlusion, Mapping[int, T]]) -> dict[int, T]:
        """By frame: the occluded pass inside the run, and the clean one outside it."""
        run, occluded = set(self.run(walk, occlusion)), passes[occlusion.longest_among(self.occlusions)]
        outside = {frame: item for frame, item in passes[CLEAN].items() if frame not in run}
        return outside | {frame: item for frame, item in occluded.items() if frame in run}

    def clean(self, walk: Walk) -> Pass:
        """The frozen network's view of the clean video. It places the occluders, so all methods meet the same ones."""
        return self._pass(walk, CLEAN, self._engines[True])

    def run(self, walk: Walk, occlusion: Occlusion) -> list[int]:
        """The numbers of the frames that an occlusion applies to. For the clean row, all that count."""
        track = self.clean(walk).track
        numbers = track.frame.tolist() if track else []
        return numbers if occlusion == CLEAN else numbers[occlusion.frames(len(numbers), self._rng(walk).random())]

    def hidden(self, walk: Walk, occlusion: Occlusion) -> list[float]:
        """The share of the body that is covered in each occluded frame."""
        hidden = self._pass(walk, occlusion.longest_among(self.occlusions), self._engines[True]).notes.hidden
        return [hidden[frame] for frame in self.run(walk, occlusion) if frame in hidden]

    def painted(
        self, walk: Walk, occlusion: Occlusion, hidden: dict[int, float], context_s: float = 0
    ) -> Iterator[Frame]:
        """The occlusion's run with the occluder on, between `context_s` of clean frames on either side.

        `hidden` is told how much of the body each frame loses.
        """
        track, run = self.clean(walk).track, self.run(walk, occlusion)
        assert track is not None
        rows, kind = dict(zip(run, np.searchsorted(track.frame, run).tolist(), strict=True)), occlusion.occluder
        if kind in get_args(Large):
            passer = self._passer(walk) if kind == "person" else None
            rng = self._rng(walk, 0, get_args(Large).index(kind) + 1)
            large = LargeOccluder(kind, track.box[list(rows.values())], self._sprites, passer, rng)
        for frame in self._frames(walk, run, context_s):
            if occlusion == CLEAN or frame.number not in rows:
                yield frame
                continue
            body = track[rows[frame.number]].body
            if occlusion.severity is None:
                image, covered = large(frame.image, rows[frame.number] - rows[run[0]])
            else:
                sprites, rng = self._sprites if kind == "object" else None, self._rng(walk, frame.number)
                image, covered = on_joint(frame.image, body.box, body.joints, occlusion.severity, sprites, rng)
            under = place(covered, (-body.origin[0], -body.origin[1]), body.silhouette.shape)
            hidden[frame.number] = float((under & body.silhouette).sum() / max(body.silhouette.sum(), 1))
            yield Frame(frame.number, frame.time_s, image)

    def key(self, walk: Walk, occlusions: Sequence[Occlusion], *more: Any) -> str:
        """A digest of everything that these silhouettes of the walk depend on, and of `more`."""
        folder = walk.path.is_dir() and not find_pickle(walk.path)
        files = list_images(walk.path) if folder else [find_pickle(walk.path) or walk.path]
        parts = [
            __version__,
            FORMAT_VERSION,
            [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files],
        ]
        parts += [str(walk.path.resolve()), walk.track, walk.boxes and sha256(walk.boxes), *more]
        if not walk.stored:
            parts.append(self.recipe(True, walk))
        for occlusion in {each.longest_among(self.occlusions): None for each in occlusions if each != CLEAN}:
            objects = None if occlusion.occluder in ("erase", "person") else self._sprites_digest
            passers = [other.name for other in self._others(walk)] if occlusion.occluder == "person" else None
            parts.append([occlusion, walk.name, self.settings.seed, objects, passers])
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]

    def recipe(self, frozen: bool, walk: Walk) -> dict[str, Any]:
        """The models and settings that extract this walk."""
        engine, detects = self._engines[frozen], walk.boxes is None
        if (engine, detects) not in self._recipes:
            hashes = {part: model["sha256"] for part, model in engine.fingerprint(detector=detects).items()}
            kept = {"fps", "segmenter", *(("detection", "tracking") if detects else ())}
            self._recipes[engine, detects] = engine.settings.model_dump(mode="json", include=kept) | hashes
        return self._recipes[engine, detects]

    @cached_property
    def _engines(self) -> dict[bool, "Engine"]:
        """By whether a method is frozen. Unless the baselines have a network of their own, both are the same."""
        from gaitpoise.extraction.engine import Engine

        settings = self.settings.extract
        whole = Engine(settings.model_copy(update={"method": "poise", "segmenter": None}))
        if settings.segmenter is None and baseline_of(settings.model) == (settings.model or SHIPPED_PERSON):
            return {True: whole, False: whole}
        kind = "segmentation" if settings.segmenter else "poise"
        return {
            True: Engine(settings.model_copy(update={"method": kind, "model": baseline_of(settings.model)})),
            False: whole,
        }

    @cached_property
    def _sprites(self) -> torch.Tensor:
        return torch.from_numpy(read_sprites(self.settings.occluders))

    @cached_property
    def _sprites_digest(self) -> str:
        return hashlib.sha256(self._sprites.numpy().tobytes()).hexdigest()

    def _rng(self, walk: Walk, *stream: int) -> np.random.Generator:
        name = int.from_bytes(hashlib.sha256(walk.name.encode(errors="replace")).digest()[:8])
        return np.random.default_rng([self.settings.seed, name, len(stream), *stream])

    def _frames(self, walk: Walk, numbers: Sequence[int], context_s: float = 0) -> Iterator[Frame]:
        footage = Footage(walk.path, self.settings.extract.fps)
        more = round(context_s * footage.fps)
        wanted = {*range(numbers[0] - more, numbers[0]), *numbers, *range(numbers[-1], numbers[-1] + more + 1)}
        with closing(iter(footage)) as frames:
            yield from (f for f in takewhile(lambda f: f.number <= numbers[-1] + more, frames) if f.number in wanted)

    def _load_pass(self, walk: Walk, occlusion: Occlusion, engine: "Engine") -> Pass:
        frozen = engine is self._engines[True]
        name = self.key(walk, [occlusion], self.recipe(frozen, walk))
        notes_file, track_file = (self.cache / name[:2] / f"{name}{suffix}" for suffix in (".json", ".npz"))
        if not notes_file.is_file():
            self.cache.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=self.cache) as scratch:
                if frozen and occlusion == CLEAN:
                    rows, notes = self._find_subject(walk, engine, Path(scratch))
                else:
                    rows, notes = self._find_again(walk, occlusion, engine, Path(scratch))
            if rows:
                with atomic(track_file) as partial:
                    writer = TrackWriter(partial)
                    for track, index in rows:
                        writer.append(track[index], tuple(track.frame_size[index]))
                    writer.finish(rows[0][0].track_id, walk.name, engine.settings.method)
            with atomic(notes_file) as partial:
                partial.write_text(notes.model_dump_json(), encoding="utf-8")
        subject = Track.load(track_file) if track_file.is_file() else None
        return Pass(subject, Notes.model_validate_json(notes_file.read_bytes()))

    def _find_subject(self, walk: Walk, engine: "Engine", scratch: Path) -> tuple[Sequence[tuple[Track, int]], Notes]:
        footage = Footage(walk.path, self.settings.extract.fps)
        given, scores = _given(walk)
        files = _extract(engine, footage, given, scratch)
        if given is None:
            tracks = map(Track.load, files.values())
            scores = {track.track_id: prominence(track.box[track.observed]) for track in tracks}
        notes = Notes(faults=footage.faults)
        if not scores or (subject := _choose(walk, scores)) not in files:
            return [], notes
        notes.rival = walk.track is None and sum(score >= _RIVAL * scores[subject] for score in scores.values()) > 1
        track = Track.load(files[subject])
        return [(track, int(row)) for row in usable_rows(track)], notes

    def _find_again(
        self, walk: Walk, occlusion: Occlusion, engine: "Engine", scratch: Path
    ) -> tuple[Sequence[tuple[Track, int]], Notes]:
        notes = Notes()
        if (clean := self.clean(walk).track) is None:
            return [], notes
        context_s = _CONTEXT_S if occlusion.severity is None and walk.boxes is None else 0
        files = _extract(engine, self.painted(walk, occlusion, notes.hidden, context_s), _given(walk)[0], scratch)
        boxes = dict(zip(clean.frame.tolist(), clean.box, strict=True))
        return follow(
            {frame: boxes[frame] for frame in self.run(walk, occlusion)}, map(Track.load, files.values())
        ), notes

    def _others(self, walk: Walk) -> list[Walk]:
        """A few random walks by other people, in the same view if there are any."""
        others = [other for other in self.dataset.walks if other.subject != walk.subject and other.role != "gallery"]
        others = others or [other for other in self.dataset.walks if other.subject != walk.subject]
        others = sorted([other for other in others if other.view == walk.view] or others, key=lambda other: other.name)
        return [others[index] for index in self._rng(walk, 0, 0).permutation(len(others))[:8]]

    def _passer(self, walk: Walk) -> Passer:
        for other in self._others(walk):
            try:
                track = self.clean(other).track
            except UnreadableInput:
                continue
            if track:
                crops = []
                for frame, row in zip(self._frames(other, track.frame[:_PASSER_FRAMES].tolist()), track, strict=False):
                    window = crop_windows(row.body.box, _PASSER_SIZE, margin=1.04)
                    opacity = cut(
                        row.body.visible * np.uint8(255), window - np.tile(row.body.origin, 2), _PASSER_SIZE, 0
                    )
                    crops.append(np.dstack([cut(frame.image, window, _PASSER_SIZE), opacity]))
                return Passer(torch.from_numpy(np.stack(crops)), float(track.box[-1, 0] - track.box[0, 0]))
        raise GaitpoiseError(f"No other subject's walk could be cut out to pass in front of {walk.name}.")


def _choose(walk: Walk, scores: dict[int, float]) -> int:
    if walk.track is not None and walk.track not in scores:
        raise GaitpoiseError(f"{walk.path} has no track {walk.track}. Its tracks are {sorted(scores)}.")
    return max(scores, key=scores.__getitem__) if walk.track is None else walk.track


def _given(walk: Walk) -> tuple["Given | None", dict[int, float]]:
    """The subject's given boxes, and each given track's prominence."""
    if walk.boxes is None:
        return None, {}
    tracks: dict[int, dict[int, np.ndarray]] = {}
    for frame, entries in read_mot(walk.boxes).boxes.items():
        for track_id, box in entries:
            tracks.setdefault(track_id, {})[frame] = box
    if not (scores := {track_id: prominence(np.array(list(boxes.values()))) for track_id, boxes in tracks.items()}):
        return {}, {}
    subject = _choose(walk, scores)
    return {frame: [(subject, box)] for frame, box in tracks[subject].items()}, scores


def _extract(engine: "Engine", frames: Iterable[Frame], given: "Given | None", folder: Path) -> dict[int, Path]:
    """Each track's file, by its id."""
    writers: dict[int, TrackWriter] = {}
    for frame, rows in engine.run(frames, given):
        for row in rows:
            writer = writers.setdefault(row.track_id, TrackWriter(folder / f"{row.track_id}.npz"))
            writer.append(row, frame.image.shape[:2])
    for track_id, writer in writers.items():
        writer.finish(track_id, "", engine.settings.method)
    return {track_id: writer.path for track_id, writer in writers.items()}
