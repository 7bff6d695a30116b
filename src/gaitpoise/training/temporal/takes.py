"""A few seconds of one rendered person, followed by an unsteady camera."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from gaitpoise.geometry import cut, mask_box
from gaitpoise.synthetic.backdrops import list_photos, painted_backdrop, photo_backdrop
from gaitpoise.synthetic.body import sample_body
from gaitpoise.synthetic.bvh import read_bvh
from gaitpoise.synthetic.camera import Camera
from gaitpoise.synthetic.chance import pick
from gaitpoise.synthetic.figure import Figure
from gaitpoise.synthetic.mocap import retarget
from gaitpoise.synthetic.postures import hold, jitter, standing, to_pose
from gaitpoise.synthetic.render import Light, draw
from gaitpoise.synthetic.skeleton import SIDES, mirror
from gaitpoise.synthetic.walk import Gait
from gaitpoise.synthetic.wardrobe import sample_outfit
from gaitpoise.training.degrade import degrade

SIDE = 224
BODY_SHARE = 0.72
"""Of a picture's side, how much a person's height takes."""

_CAPTURE_FPS = 30
_RATES = {7: 1, 10: 2, 15: 3, 20: 2, 25: 8, 30: 2, 50: 1}


@dataclass(frozen=True)
class Take:
    times_s: np.ndarray
    pictures: np.ndarray
    """uint8 RGB `[T, H, W, 3]`."""
    masks: np.ndarray
    """bool `[T, H, W]`, the whole body."""

    @property
    def boxes(self) -> np.ndarray:
        return np.array([mask_box(mask) for mask in self.masks])


class Stage:
    """Take number N is the same whatever was filmed before."""

    def __init__(self, seed: int, captures: Sequence[Path] = (), backgrounds: Path | None = None) -> None:
        """`captures` are BVH files. They drive most takes, and a parametric gait the rest."""
        self._seed, self._captures = seed, captures
        self._photos = list_photos(backgrounds) if backgrounds else []

    def film(self, number: int, most_frames: int) -> Take:
        rng = np.random.default_rng([self._seed, number, 2])
        body = sample_body(rng)
        figure, fps = Figure(body, sample_outfit(rng, body.female)), pick(rng, _RATES)
        times = np.arange(min(most_frames, round(6 * fps))) / fps
        poses = self._captured(rng, times) if self._captures and rng.random() < 0.6 else _walked(rng, figure, times)
        times = times[: len(poses)]

        azimuth = rng.choice([-1, 1]) * (rng.normal(90, 20) if rng.random() < 0.65 else rng.uniform(0, 180))
        azimuths = azimuth + (times - times.mean()) * 5 * rng.standard_t(3) + 3 * wander(rng, times, 1.5)
        elevation = rng.uniform(10, 35) if rng.random() < 0.2 else rng.triangular(-5, 3, 15)
        distance, light, roll = rng.uniform(4, 12), Light.sample(rng, azimuth), rng.normal(0, 1.5)
        zooms = np.exp(rng.normal(0, 0.1) * (times - times[-1] / 2) / max(times[-1] / 2, 1))
        shake = rng.exponential(1.5) * wander(rng, times, 0.3, (2,))
        scene, scroll = self._scene(rng), rng.uniform(-1, 1) * SIDE / max(times[-1], 1)

        pictures, masks = [], []
        for time_s, pose, turned, zoom, shift in zip(times, poses, azimuths, zooms, shake, strict=True):
            focal = BODY_SHARE * SIDE * distance / 1.8 * min(zoom, 1.15)
            camera = Camera.orbit((0, 0.88, 0), distance, (turned, elevation, roll), focal, (SIDE, SIDE))
            sprite = draw(figure.pose(pose)[0], replace(camera, centre=camera.centre + shift), light)
            left = SIDE / 2 + scroll * (time_s - times[-1] / 2)
            picture = cut(scene, np.array([left, SIDE, left + SIDE, 2 * SIDE]), (SIDE, SIDE))
            sprite.paste(picture)
            pictures.append(cv2.GaussianBlur(picture, (0, 0), 0.5))
            masks.append(sprite.mask())
        return Take(times, degraded(np.stack(pictures), 1.5, rng), np.stack(masks))

    def _scene(self, rng: Generator) -> np.ndarray:
        if not self._photos:
            return painted_backdrop(rng, 2 * SIDE)
        return photo_backdrop(rng, self._photos[rng.integers(len(self._photos))], 2 * SIDE)

    def _captured(self, rng: Generator, times_s: np.ndarray) -> np.ndarray:
        """Fewer poses than times, if the capture is shorter."""
        file = self._captures[int(rng.integers(len(self._captures)))]
        poses = retarget(read_bvh(file, _CAPTURE_FPS), str(file))
        steps = _unsteady(rng, times_s) * rng.uniform(0.7, 1.15) * _CAPTURE_FPS
        steps = steps[steps <= len(poses) - 1]
        steps += rng.random() * (len(poses) - 1 - steps[-1])
        before, share = steps.astype(int), (steps % 1)[:, None, None, None]
        poses = (1 - share) * poses[before] + share * poses[np.minimum(before + 1, len(poses) - 1)]
        return _disturbed(rng, mirror(poses) if rng.random() < 0.5 else poses, times_s[: len(poses)])


def degraded(pictures: np.ndarray, strength: float, rng: Generator) -> np.ndarray:
    """A take's pictures, all through the same poor camera."""
    strip = torch.from_numpy(np.concatenate(pictures)).permute(2, 0, 1)[None].float()
    torch.manual_seed(int(rng.spawn(1)[0].integers(2**31)))  # The noise is PyTorch's.
    return degrade(strip, strength, rng)[0].permute(1, 2, 0).byte().contiguous().numpy().reshape(pictures.shape)


def wander(rng: Generator, times_s: np.ndarray, every_s: float, shape: tuple[int, ...] = ()) -> np.ndarray:
    """Smooth noise `[T, *shape]` of about unit spread."""
    knots = np.arange(-2, times_s[-1] / every_s + 2) + rng.random()
    return CubicSpline(knots * every_s, rng.normal(size=(len(knots), *shape)))(times_s)


def _unsteady(rng: Generator, times_s: np.ndarray) -> np.ndarray:
    """Times on a clock whose pace drifts, since nobody keeps step exactly."""
    return np.cumsum(np.diff(times_s, prepend=0) * np.exp(rng.uniform(0, 0.1) * wander(rng, times_s, 1)))


def _walked(rng: Generator, figure: Figure, times_s: np.ndarray) -> np.ndarray:
    """Mostly walking. Some run, stand, or stop and start."""
    gait, clearance = Gait().varied(rng, 1.2), figure.arm_clearance
    manner = pick(rng, {"walk": 78, "run": 8, "halt": 9, "stand": 5})
    pace = gait.cycles_per_s * (1.45 if manner == "run" else rng.uniform(0.6, 1.2))
    angles = gait.angles(rng.random() + pace * _unsteady(rng, times_s), clearance, running=0.8 * (manner == "run"))
    vigour = {"halt": (0.6 + wander(rng, times_s, 1.5)).clip(0, 1), "stand": 0 * times_s}
    swing = vigour.get(manner, rng.uniform(0.8, 1.05) + 0.06 * wander(rng, times_s, 0.8))[:, None, None]
    angles = swing * angles + (1 - swing) * standing(rng, clearance)
    for side in SIDES:
        carrying = figure.outfit.bag == "hand" and side == figure.outfit.bag_side
        if name := "carry" if carrying else pick(rng, {"": 20, "pocket": 3, "call": 1, "read": 1, "strap": 1}):
            hold(angles, side, name, clearance)
    return _disturbed(rng, to_pose(angles), times_s)


def _disturbed(rng: Generator, poses: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """With a posture of the person's own, which changes slowly."""
    knots = (np.arange(-1, times_s[-1] / 0.7 + 2) - rng.random()) * 0.7
    own, degrees = jitter(rng, np.tile(np.eye(3), (poses.shape[1], 1, 1)), 2), rng.uniform(0.5, 3)
    blended = poses @ CubicSpline(knots, [jitter(rng, own, degrees) for _ in knots])(times_s)
    return Rotation.from_matrix(blended.reshape(-1, 3, 3)).as_matrix().reshape(poses.shape)
