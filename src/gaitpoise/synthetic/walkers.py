"""A gait data set in CASIA-B's layout. An identity is a body, its hair and its way of walking."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from gaitpoise.alignment import align_silhouette
from gaitpoise.exporting.trees import write_pickle
from gaitpoise.files import write_image
from gaitpoise.settings import Settings
from gaitpoise.synthetic.body import sample_body
from gaitpoise.synthetic.camcorder import Camcorder
from gaitpoise.synthetic.camera import Camera
from gaitpoise.synthetic.chance import pick
from gaitpoise.synthetic.figure import Figure
from gaitpoise.synthetic.jobs import fresh_folder, run_jobs
from gaitpoise.synthetic.labels import mot_row
from gaitpoise.synthetic.mesh import Mesh
from gaitpoise.synthetic.park import FPS, daylight, paint_park
from gaitpoise.synthetic.render import cast_shadow, draw
from gaitpoise.synthetic.stroll import stroll
from gaitpoise.synthetic.walk import Gait
from gaitpoise.synthetic.wardrobe import BAGS, Outfit, sample_coat, sample_outfit
from gaitpoise.video.writer import write_video

TAKES = ("nm-01", "nm-02", "nm-03", "nm-04", "nm-05", "nm-06", "bg-01", "bg-02", "cl-01", "cl-02")
_SIZE, _FOCAL_PX = (240, 320), 540
_STAGED_FRAMES, _CYCLE_FRAMES = 60, 14


class WalkerSettings(Settings):
    subjects: int = Field(124, ge=1)
    test_subjects: int | None = Field(None, ge=0)
    """How many, counted from the last, `partition.json` keeps for testing. By default CASIA-B's share, 50 of 124."""
    views: tuple[Annotated[int, Field(ge=0, lt=360)], ...] = Field(tuple(range(0, 181, 18)), min_length=1)
    conditions: tuple[Literal["nm", "bg", "cl"], ...] = Field(("nm", "bg", "cl"), min_length=1)
    frames: int | None = Field(None, ge=1, le=150)
    """By default 60, and 14 for varied walks."""
    format: Literal["videos", "png", "opengait"] = "videos"
    varied_walks: int | None = Field(None, ge=1, le=99)
    """For training: this many walks, each with its own clothes and camera, in place of takes and views."""
    cycles: float = Field(1, gt=0, le=4)
    """The length of a varied walk, over which its frames are spread."""
    side_views: float = Field(0.55, ge=0, le=1)
    """The share of varied walks that are seen from about 90 degrees. The others are seen from anywhere."""
    take_variation: float = Field(0.25, ge=0, le=1)
    """How much a person's gait changes from walk to walk, as a share of its spread between people."""
    seed: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _check_split(self) -> Self:
        if (self.test_subjects or 0) > self.subjects:
            raise ValueError(f"test_subjects is {self.test_subjects}, but there are only {self.subjects} subjects")
        return self


@dataclass(frozen=True)
class _Shot:
    view: int
    elevation: float
    distance_m: float

    def camera(self) -> Camera:
        return Camera.orbit((0, 0.9, 0), self.distance_m, (self.view, self.elevation, 0), _FOCAL_PX, _SIZE)


@dataclass(frozen=True)
class _Sequence:
    take: str
    shot: _Shot
    meshes: list[Mesh]
    fps: float
    rng: np.random.Generator


class _Walker:
    """One identity. A take depends only on the seed, the subject and the take's name."""

    def __init__(self, settings: WalkerSettings, number: int) -> None:
        # The 1 keeps these bodies apart from those of `synth people` with the same seed.
        self.settings, self.key = settings, [settings.seed, number, 1]
        rng = np.random.default_rng(self.key)
        self.body, self.gait = sample_body(rng), Gait().varied(rng)
        self.look = sample_outfit(rng, self.body.female)
        self.outfits = {"nm": self._everyday(rng)}
        self.outfits |= {condition: _add(rng, self.outfits["nm"], condition) for condition in ("bg", "cl")}

    def staged(self) -> Iterator[_Sequence]:
        """CASIA-B's takes, each seen by all cameras at once. They stand back far enough to see the whole walk."""
        frames, variation = self.settings.frames or _STAGED_FRAMES, self.settings.take_variation
        times = (np.arange(frames) - frames / 2) / FPS
        distance = max(7.5, (0.5 + 0.75 * frames / FPS) * 2 * _FOCAL_PX / _SIZE[1])
        for index, take in enumerate(TAKES, 1):
            if take[:2] in self.settings.conditions:
                rng = np.random.default_rng([*self.key, index])
                meshes = self._walk(rng, self.outfits[take[:2]], self.gait.varied(rng, variation), times)
                for view in sorted(set(self.settings.views)):
                    yield _Sequence(take, _Shot(view, 3, distance), meshes, FPS, rng)

    def varied(self, count: int) -> Iterator[_Sequence]:
        settings, frames = self.settings, self.settings.frames or _CYCLE_FRAMES
        odds = {name: {"nm": 3, "bg": 1, "cl": 1}[name] for name in settings.conditions}
        for index in range(1, count + 1):
            rng = np.random.default_rng([*self.key, len(TAKES) + index])
            condition, gait = pick(rng, odds), self.gait.varied(rng, settings.take_variation)
            outfit = _add(rng, self._everyday(rng) if rng.random() < 0.6 else self.outfits["nm"], condition)
            view = round(rng.normal(90, 15) if rng.random() < settings.side_views else rng.uniform(0, 180))
            shot = _Shot(view % 360, rng.triangular(0, 2, 22), rng.uniform(6, 11))
            duration_s = settings.cycles / gait.cycles_per_s
            meshes = self._walk(rng, outfit, gait, (np.arange(frames) / frames - 0.5) * duration_s)
            yield _Sequence(f"{condition}-{index:02}", shot, meshes, frames / duration_s, rng)

    def _everyday(self, rng: np.random.Generator) -> Outfit:
        outfit, look = sample_outfit(rng, self.body.female), self.look
        own = replace(outfit, skin=look.skin, hair=look.hair, hair_colour=look.hair_colour)
        return replace(own, coat=None, bag="none", hat="none", collar="none")

    def _walk(self, rng: np.random.Generator, outfit: Outfit, gait: Gait, times_s: np.ndarray) -> list[Mesh]:
        figure = Figure(self.body, outfit, painted=self.settings.format == "videos")
        through = (rng.normal(0, 0.1), 0, 0)
        return [mesh for mesh, _ in stroll(figure, gait, times_s, rng.random(), rng.normal(0, 1.5), through)]


def _add(rng: np.random.Generator, outfit: Outfit, condition: str) -> Outfit:
    if condition == "cl":
        coat = sample_coat(rng, pick(rng, {"jacket": 4, "padded": 3, "long": 3}))
        return replace(outfit, coat=coat, collar=pick(rng, {"collar": 3, "hood": 1}))
    return replace(outfit, bag=pick(rng, BAGS)) if condition == "bg" else outfit


def render_walkers(output: str | Path, settings: WalkerSettings, workers: int | None = None) -> Path:
    """Write a folder that `evaluate gait` and `train gait` read."""
    with fresh_folder(output) as folder:
        names = run_jobs(_write_subject, (settings, folder), range(1, settings.subjects + 1), workers, "Subjects")
        tested = settings.test_subjects if settings.test_subjects is not None else -(-len(names) * 50 // 124)
        split = len(names) - tested
        partition = {"TRAIN_SET": names[:split], "TEST_SET": names[split:]}
        record = {"version": 1, "settings": settings.model_dump()}
        for root in (folder, *folder.glob("silhouettes")):
            (root / "partition.json").write_text(json.dumps(partition), "utf-8")
            (root / "synthetic.json").write_text(json.dumps(record), "utf-8")
    return Path(output)


def _write_subject(shared: tuple[WalkerSettings, Path], number: int) -> str:
    settings, folder = shared
    subject, walker = f"{number:03}", _Walker(settings, number)
    for sequence in walker.varied(settings.varied_walks) if settings.varied_walks else walker.staged():
        label = (subject, sequence.take, f"{sequence.shot.view:03}")
        name, leaf = "-".join(label), folder.joinpath(*label)
        if settings.format == "videos" and settings.varied_walks:
            camcorder = Camcorder(sequence.rng, sequence.shot.camera(), sequence.shot.view, sequence.meshes)
            _write_footage(camcorder.frames(), folder, name, sequence.fps, crf=camcorder.crf)
            continue
        if settings.format == "videos":
            masks = _write_footage(_in_the_park(sequence, settings.seed), folder, name, sequence.fps)
            leaf = folder.joinpath("silhouettes", *label)
        else:
            masks = [draw(mesh, sequence.shot.camera(), None).mask() for mesh in sequence.meshes]
        if settings.format == "opengait":
            aligned = [mask for mask in map(align_silhouette, masks) if mask is not None]
            write_pickle(leaf / f"{leaf.name}.pkl", np.array(aligned))
        else:
            for frame, mask in enumerate(masks, 1):
                write_image(leaf / f"{name}-{frame:03}.png", mask * np.uint8(255))
    return subject


def _in_the_park(sequence: _Sequence, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    camera, light = sequence.shot.camera(), daylight(sequence.shot.view)
    for mesh in sequence.meshes:
        picture, sprite = _scene(seed, sequence.shot).copy(), draw(mesh, camera, light)
        cast_shadow(picture, mesh, camera, light)
        sprite.paste(picture)
        yield picture, sprite.mask()


def _write_footage(
    frames: Iterator[tuple[np.ndarray, np.ndarray]], folder: Path, name: str, fps: float, **encoding: int
) -> list[np.ndarray]:
    """From pictures and their masks, write the video and its boxes. Returns the masks."""
    pictures, masks = map(list, zip(*frames, strict=True))
    write_video(folder / "videos" / f"{name}.mp4", pictures, fps, **encoding)
    rows = [mot_row(frame, 1, mask) for frame, mask in enumerate(masks, 1) if mask.any()]
    (folder / "tracks").mkdir(exist_ok=True)
    (folder / "tracks" / f"{name}.txt").write_text("".join(rows), "utf-8")
    return masks


@lru_cache(maxsize=32)
def _scene(seed: int, shot: _Shot) -> np.ndarray:
    """Each camera faces its own part of the park, the same for all subjects."""
    return paint_park(np.random.default_rng([seed, shot.view]), replace(shot, view=0).camera())
