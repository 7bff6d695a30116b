"""The scene of rendered videos: a paved square in front of a lawn, trees and houses."""

from dataclasses import replace

import cv2
import numpy as np

from gaitpoise.synthetic.camera import Camera
from gaitpoise.synthetic.chance import noise
from gaitpoise.synthetic.fabrics import shade
from gaitpoise.synthetic.props import make_prop
from gaitpoise.synthetic.render import Light, cast_shadow, draw
from gaitpoise.synthetic.skeleton import turn

FPS = 25
_LAWN_Z = -3.5
_FACADES = ((214, 196, 168), (186, 124, 100), (226, 220, 208), (172, 180, 186), (206, 168, 128))


def daylight(camera_azimuth: float = 0) -> Light:
    direction = (turn("y", camera_azimuth - 40) @ turn("x", -50))[:, 2]
    return Light(direction, np.array([0.5, 0.47, 0.41]), np.array([0.7, 0.71, 0.74]))


def paint_park(rng: np.random.Generator, camera: Camera) -> np.ndarray:
    """The empty scene, for a nearly level camera that looks along -Z at the origin."""
    picture = _ground_and_sky(rng, replace(camera, size=(2 * camera.size[0], 2 * camera.size[1])))
    picture = cv2.resize(picture, camera.size[::-1], interpolation=cv2.INTER_AREA)
    left = -34.0
    while left < 34:
        width, storeys = 2.5 * int(rng.integers(2, 5)), int(rng.integers(2, 4))
        _panel(picture, camera, (left, 0, width, 3 * storeys + 0.6), _FACADES[rng.integers(len(_FACADES))])
        _panel(picture, camera, (left, 3 * storeys + 0.6, width, 0.9), (112, 92, 88))
        for x in np.arange(left + 0.7, left + width - 1, 2.5):
            for storey in range(storeys):
                _panel(picture, camera, (x, 3 * storey + 1.1, 1.1, 1.5), (92, 110, 128))
        left += width
    rows = (("tree", -22, 14, 5), ("tree", -12, 9, 4), ("bush", -7, 7, 5), ("seat", _LAWN_Z - 0.3, 3.2, 2))
    for kind, z, reach, count in rows:
        for x in np.linspace(-reach, reach, count) + rng.normal(0, reach / 9, count):
            mesh = make_prop(rng, kind, (x, 0, z))
            cast_shadow(picture, mesh, camera, daylight())
            draw(mesh, camera, replace(daylight(), haze=-z)).paste(picture)
    return cv2.GaussianBlur(picture, (0, 0), 0.6)


def _ground_and_sky(rng: np.random.Generator, doubled: Camera) -> np.ndarray:
    size, eye = doubled.size, doubled.position
    row, column = (np.indices(size) + 0.5) / 2
    rays = np.dstack([column - doubled.centre[0], row - doubled.centre[1], np.full(size, doubled.focal_px)])
    rays = rays @ doubled.axes.T / doubled.focal_px
    x, _, z = np.moveaxis(eye + rays * eye[1] / (-rays[..., 1:2]).clip(1e-3), -1, 0)
    course = np.floor(z / 0.6)
    along = x / 0.9 + course / 2
    slabs = rng.normal(1, 0.03, (64, 64))[course.astype(int) % 64, np.floor(along).astype(int) % 64]
    paving = np.multiply.outer(slabs * np.where((along % 1 < 0.02) | (z / 0.6 % 1 < 0.06), 0.85, 1), (190, 183, 172))
    lawn = np.multiply.outer(1 + 0.06 * noise(rng, size, (size[0] // 3, size[1] // 8)), (112, 148, 76))
    clouds = (0.5 * noise(rng, size, (14, 7)) + 0.2 * noise(rng, size, (40, 24))).clip(0, 1)
    sky = np.add((156, 194, 232), np.multiply.outer(clouds, (90, 54, 18)))
    picture = np.where(rays[..., 1:2] > 0, sky, np.where(z[..., None] > _LAWN_Z, paving, lawn))
    return shade(picture.clip(0, 255).astype(np.uint8), 1 + 0.015 * noise(rng, size, (60, 30)))


def _panel(picture: np.ndarray, camera: Camera, rectangle: tuple[float, ...], colour: tuple[int, ...]) -> None:
    """Part of the house fronts: left, bottom, width and height in metres."""
    left, bottom, width, height = rectangle
    corners = np.array([(0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]) * (width, height, -60) + (left, bottom, 0)
    cv2.fillConvexPoly(picture, np.rint(camera.project(corners)[:, :2] * 16).astype(np.int32), colour, cv2.LINE_AA, 4)
