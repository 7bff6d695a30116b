"""Labelled stills of single people, for training masks and pose."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydantic import Field

from gaitpoise.files import write_image
from gaitpoise.settings import Settings
from gaitpoise.synthetic.backdrops import list_photos, painted_backdrop, photo_backdrop
from gaitpoise.synthetic.body import sample_body
from gaitpoise.synthetic.camera import Camera
from gaitpoise.synthetic.chance import pick
from gaitpoise.synthetic.figure import Figure
from gaitpoise.synthetic.jobs import fresh_folder, run_jobs
from gaitpoise.synthetic.labels import annotate, keypoints, write_coco
from gaitpoise.synthetic.mocap import read_pose_bank
from gaitpoise.synthetic.postures import athletic, hold, jitter, standing, to_pose
from gaitpoise.synthetic.render import Light, cast_shadow, draw
from gaitpoise.synthetic.skeleton import SIDES, mirror, turn
from gaitpoise.synthetic.walk import Gait
from gaitpoise.synthetic.wardrobe import sample_outfit


class PeopleSettings(Settings):
    count: int = Field(1000, ge=1)
    seed: int = Field(0, ge=0)
    size: int = Field(256, ge=64, le=2048)
    """The side of each picture in pixels. The person spans about 78% of it."""
    athletic: float = Field(0.5, ge=0, le=1)
    """The share of people in sport or captured poses. The rest walk or stand in street clothes."""
    poses_per_person: int = Field(4, ge=1)
    """Dressing a person costs about as much as two pictures, so raising this trades variety for speed."""


@dataclass(frozen=True)
class Still:
    picture: np.ndarray  # uint8 RGB
    mask: np.ndarray  # bool
    keypoints: np.ndarray  # [17, 3]


class Studio:
    """Makes stills. Person number N is the same whichever process draws them, and whoever was drawn before."""

    def __init__(self, settings: PeopleSettings, bvh: Sequence[Path] = (), backgrounds: Path | None = None) -> None:
        self.settings = settings
        self.photos = list_photos(backgrounds) if backgrounds else []
        self.bank = read_pose_bank(bvh) if bvh else None

    def stills(self, person: int) -> Iterator[Still]:
        """One person in `poses_per_person` poses, each with its own view, light and background."""
        rng = np.random.default_rng([self.settings.seed, person])
        body, active = sample_body(rng), rng.random() < self.settings.athletic
        outfit = sample_outfit(rng, body.female, sporty=rng.random() < (0.8 if active else 0.04))
        figure = Figure(body, outfit, self._photo(rng, 128) if self.photos else None)
        for _ in range(self.settings.poses_per_person):
            yield self._shoot(rng, figure, self._active_pose(rng) if active else _everyday_pose(rng, figure), active)

    def _photo(self, rng: np.random.Generator, side: int) -> np.ndarray:
        return photo_backdrop(rng, self.photos[rng.integers(len(self.photos))], side)

    def _active_pose(self, rng: np.random.Generator) -> np.ndarray:
        source = pick(rng, {"sport": 55, "run": 13, "captured": 0 if self.bank is None else 36})
        if source == "run":
            angles = Gait().varied(rng).angles(rng.random(), running=rng.uniform(0.5, 1.7))
            return jitter(rng, to_pose(angles), 6)
        if source == "captured" and self.bank is not None:
            pose = self.bank[rng.integers(len(self.bank))]
            return jitter(rng, mirror(pose) if rng.random() < 0.5 else pose, rng.uniform(2, 12))
        pose = athletic(rng)
        if rng.random() < 0.07:  # diving or tumbling
            pose[0] = turn("x", rng.normal(20, 70)) @ turn("z", rng.normal(0, 50)) @ pose[0]
        return pose

    def _shoot(self, rng: np.random.Generator, figure: Figure, pose: np.ndarray, active: bool) -> Still:
        side = self.settings.size
        airborne = active and rng.random() < 0.2
        mesh, joints = figure.pose(pose, (0, rng.uniform(0, 0.5) * airborne, 0))
        # Photographers of sport favour the front, and stand on the ground.
        azimuth = rng.normal(0, 55) if active and rng.random() < 0.5 else rng.uniform(-180, 180)
        elevation = rng.uniform(-10, 45) if rng.random() < (0.2 if active else 0.4) else rng.triangular(-6, 3, 18)
        angles = (azimuth, elevation, rng.normal(0, 5 if active else 2))
        camera = Camera.orbit(joints.mean(0), 2.8 * 6 ** rng.random(), angles, side, (side, side))
        camera = camera.framing(mesh.vertices, side * rng.uniform(0.74, 0.82), side * rng.uniform(0.48, 0.52, 2))
        light = Light.sample(rng, azimuth)
        picture = self._photo(rng, side) if self.photos and rng.random() < 0.9 else painted_backdrop(rng, side)
        if rng.random() < 0.8:
            cast_shadow(picture, mesh, camera, light, rng.uniform(1, 4))
        sprite = draw(mesh, camera, light)
        sprite.paste(picture)
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.3, 0.75) * side / 256)
        return Still(picture, sprite.mask(), keypoints(joints, camera, sprite))


def _everyday_pose(rng: np.random.Generator, figure: Figure) -> np.ndarray:
    clearance, walking = figure.arm_clearance, rng.random() < 0.75
    angles = Gait().varied(rng, 1.2).angles(rng.random(), clearance) if walking else standing(rng, clearance)
    holds = {"": 150 if walking else 35, "pocket": 16, "call": 4, "read": 12, "strap": 6}
    both = pick(rng, {"": 85, "pocket": 7, "read": 3} | ({} if walking else {"folded": 12, "behind": 6, "akimbo": 6}))
    for side in SIDES:
        carrying = figure.outfit.bag == "hand" and side == figure.outfit.bag_side
        if name := "carry" if carrying else both or pick(rng, holds):
            hold(angles, side, name, clearance)
    return jitter(rng, to_pose(angles), rng.uniform(1, 4 if walking else 6))


def render_people(
    output: str | Path,
    settings: PeopleSettings,
    bvh: Sequence[Path] = (),
    backgrounds: Path | None = None,
    workers: int | None = None,
) -> Path:
    """Write `images/*.jpg` and their COCO file into a new folder, and return that file."""
    with fresh_folder(output) as folder:
        people = range(-(-settings.count // settings.poses_per_person))
        shared = (Studio(settings, bvh, backgrounds), folder)
        annotations = [row for rows in run_jobs(_write_person, shared, people, workers, "People") for row in rows]
        size = {"width": settings.size, "height": settings.size}
        images = [{"id": row["image_id"], "file_name": _file_name(row["image_id"]), **size} for row in annotations]
        write_coco(folder / "annotations.json", images, annotations, settings)
    return Path(output, "annotations.json")


def _file_name(image_id: int) -> str:
    return f"images/{image_id:06}.jpg"


def _write_person(shared: tuple[Studio, Path], person: int) -> list[dict[str, Any]]:
    studio, folder = shared
    ids = range(person * studio.settings.poses_per_person + 1, studio.settings.count + 1)
    annotations = []
    for image_id, still in zip(ids, studio.stills(person), strict=False):
        write_image(folder / _file_name(image_id), still.picture)
        annotations.append({"image_id": image_id, "person_id": person + 1, **annotate(still.mask, still.keypoints)})
    return annotations
