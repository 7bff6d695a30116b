"""Draws a lit mesh, with its exact mask, and lays it over a picture."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from gaitpoise.synthetic.camera import Camera
from gaitpoise.synthetic.fabrics import shade
from gaitpoise.synthetic.mesh import CHART, Mesh
from gaitpoise.synthetic.raster import facing, nearest_faces, planes
from gaitpoise.synthetic.skeleton import turn

_FAR = 1e3


@dataclass(frozen=True)
class Light:
    direction: np.ndarray
    """Towards the sun."""
    sun: np.ndarray
    sky: np.ndarray
    """RGB gains of direct and of ambient light."""
    sheen: float = 12.0
    haze: float = 3.0
    """Grey levels added to highlights and to everything, which is why black cloth shows its form."""

    @classmethod
    def sample(cls, rng: np.random.Generator, camera_azimuth: float) -> Self:
        """Anything from overcast to hard sun, more often from the camera's side than against it."""
        direction = (turn("y", camera_azimuth + rng.normal(0, 75)) @ turn("x", -rng.uniform(15, 75)))[:, 2]
        hardness, exposure = rng.uniform(0.15, 0.7), rng.triangular(0.6, 1.05, 1.3)
        warmth, cast = rng.normal(0.02, 0.04) * np.array([1, 0.1, -1.2]), rng.normal(1, 0.025, 3) * exposure
        sun, sky = 1.15 * hardness * (1 + 2 * warmth) * cast, (1 - 0.72 * hardness) * (1 - warmth / 2) * cast
        return cls(direction, sun, sky, rng.uniform(4, 30), rng.exponential(5))


@dataclass(frozen=True)
class Sprite:
    """A drawn mesh. Its arrays cover `window` of the camera's picture, at two samples a pixel each way."""

    window: tuple[slice, slice]
    size: tuple[int, int]
    depth: np.ndarray
    colour: np.ndarray | None

    def mask(self) -> np.ndarray:
        """The pixels that are more than half covered; ties go by one sample, so that the area is unbiased."""
        hit = (self.depth < _FAR).view(np.uint8)
        mask = np.zeros(self.size, bool)
        mask[self.window] = 2 * hit[::2, ::2] + hit[1::2, ::2] + hit[::2, 1::2] + hit[1::2, 1::2] >= 3
        return mask

    def layer(self) -> tuple[np.ndarray, np.ndarray]:
        """Within the window: float32 RGB that is multiplied by coverage, and the coverage."""
        assert self.colour is not None
        return _halve(self.colour).astype(np.float32), _halve((self.depth < _FAR).astype(np.float32))

    def paste(self, picture: np.ndarray) -> None:
        if self.depth.size:
            colour, coverage = self.layer()
            picture[self.window] = (colour + picture[self.window] * cv2.merge([1 - coverage] * 3) + 0.5).clip(0, 255)

    def hides(self, points: np.ndarray, margin: np.ndarray | float = 0.0) -> np.ndarray:
        """Whether the surface lies more than `margin` metres in front of each projected point."""
        column, row = np.floor(2 * (points[:, :2] - [self.window[1].start, self.window[0].start])).astype(int).T
        depth = np.pad(self.depth, 1, constant_values=_FAR)
        return (
            depth[(row + 1).clip(0, len(depth) - 1), (column + 1).clip(0, depth.shape[1] - 1)] < points[:, 2] - margin
        )


def _halve(samples: np.ndarray) -> np.ndarray:
    return cv2.resize(samples, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def draw(mesh: Mesh, camera: Camera, light: Light | None) -> Sprite:
    """Without a light, only the shape is drawn."""
    x, y, z = np.ascontiguousarray(camera.project(mesh.vertices).T)
    left, right = np.clip([np.floor(x.min()), np.ceil(x.max())], 0, camera.size[1]).astype(int).tolist()
    top, bottom = np.clip([np.floor(y.min()), np.ceil(y.max())], 0, camera.size[0]).astype(int).tolist()
    size = (2 * (bottom - top), 2 * (right - left))
    points = np.stack([2 * (x - left), 2 * (y - top)], 1)
    front = facing(points, mesh.faces)
    faces = mesh.faces.take(front, 0)
    corners = points.take(faces, 0)
    pixels, face = nearest_faces(corners, z[faces], size)

    values = z[faces][..., None]
    if light is not None:
        sun = ((mesh.normals @ light.direction.astype(np.float32) + 0.15) / 1.15).clip(0) ** 0.8
        sky = 0.7 + 0.2 * mesh.normals[:, 1] + 0.17 * np.abs(mesh.normals @ camera.axes[:, 2].astype(np.float32))
        values = np.concatenate([np.stack([z, sun, sky], 1).take(faces, 0), mesh.texels.take(front, 0)], -1)
    a, b, c = planes(corners, values).take(face, 2)
    row, column = np.divmod(pixels, max(size[1], 1))
    samples = a * (column.astype(np.float32) + 0.5) + b * (row.astype(np.float32) + 0.5) + c
    depth = np.full(size, _FAR, np.float32)
    depth.ravel()[pixels] = samples[0]
    colour = None
    if light is not None:
        colour = np.zeros((*size, 3), np.uint8)
        if len(pixels):
            colour.reshape(-1, 3)[pixels] = _shade(mesh, camera, light, depth, row, column, samples)
    return Sprite((slice(top, bottom), slice(left, right)), camera.size, depth, colour)


def _shade(
    mesh: Mesh,
    camera: Camera,
    light: Light,
    depth: np.ndarray,
    row: np.ndarray,
    column: np.ndarray,
    samples: np.ndarray,
) -> np.ndarray:
    """Colours `[P, 3]` of the covered samples. Shadows that the mesh casts on itself are estimated from `depth`."""
    z, sun, sky, across, down = samples
    per_metre = 2 * camera.focal_px / float(z.mean())
    towards = light.direction @ camera.axes

    shadow = np.zeros_like(z)
    for metres in (0.04, 0.08, 0.14):
        dx, dy = np.round(towards[:2] * metres * per_metre).astype(int)
        ahead = depth.ravel()[
            (row + dy).clip(0, len(depth) - 1) * depth.shape[1] + (column + dx).clip(0, depth.shape[1] - 1)
        ]
        gap = z + np.float32(towards[2] * metres) - ahead
        shadow += ((gap - 0.012) * 40).clip(0, 1) * (gap < 0.25)
    sun = sun.clip(0, 1) * (1 - 0.45 * shadow).clip(0.1)

    covered, window = (depth < _FAR).astype(np.float32), (2 * int(0.035 * per_metre) + 1,) * 2
    around = cv2.blur((depth - z.min()) * covered, window)[row, column] / cv2.blur(covered, window)[row, column]
    sky = sky * (1 - (7 * (z - z.min() - around)).clip(0, 0.35))

    texels = down.astype(np.intp) * CHART[1] + across.astype(np.intp) % CHART[1]
    albedo = mesh.charts.reshape(-1, 3).take(texels, 0, mode="clip")
    gain = np.stack([sun, sky], 1) @ np.array([light.sun, light.sky], np.float32)
    return (albedo * gain + (np.float32(light.sheen) * sun**3 + np.float32(light.haze))[:, None]).clip(0, 255)


def cast_shadow(picture: np.ndarray, mesh: Mesh, camera: Camera, light: Light, softness_px: float = 1.5) -> None:
    """Darken the ground, Y = 0, where the mesh keeps the sun off it and close under the mesh."""
    height, width = size = (camera.size[0] // 2 + 1, camera.size[1] // 2 + 1)
    flattened = mesh.vertices - mesh.vertices[:, 1:2] * (light.direction / light.direction[1]).astype(np.float32)
    seen = camera.project(flattened) / 2
    faces = mesh.faces[facing(seen, mesh.faces)]
    darkness = np.zeros(size, np.float32)
    sunless, _ = nearest_faces(seen[faces, :2], np.ones(faces.shape, np.float32), size)
    darkness.ravel()[sunless] = 0.75 * light.sun.sum() / (light.sun + light.sky).sum()
    x, y, _ = camera.project(mesh.vertices[mesh.vertices[:, 1] < 0.12] * np.array([1, 0, 1], np.float32)).T / 2
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    darkness[y[inside].astype(int), x[inside].astype(int)] = 0.7
    gain = cv2.resize(1 - cv2.GaussianBlur(darkness, (0, 0), softness_px / 2), None, fx=2, fy=2)
    picture[:] = shade(picture, gain[: camera.size[0], : camera.size[1]])
