"""Filming a walk as a cheap camera would: small, soft, noisy, often grey, and among shadows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from gaitpoise.synthetic.backdrops import painted_backdrop
from gaitpoise.synthetic.camera import Camera
from gaitpoise.synthetic.chance import noise
from gaitpoise.synthetic.fabrics import shade
from gaitpoise.synthetic.mesh import Mesh
from gaitpoise.synthetic.render import Light, cast_shadow, draw

_MARGIN_PX = 14
_BACKDROP_SIDE = 128


class Camcorder:
    """Stands where `camera` does, and frames the whole of `meshes`. The person is 65 to 140 pixels tall."""

    def __init__(self, rng: np.random.Generator, camera: Camera, azimuth: float, meshes: Sequence[Mesh]) -> None:
        self._rng, self._meshes, self._light = rng, meshes, Light.sample(rng, azimuth)
        zoom = rng.triangular(65, 80, 140) / np.ptp(camera.project(meshes[len(meshes) // 2].vertices)[:, 1])
        points = camera.project(np.concatenate([mesh.vertices[::8] for mesh in meshes]))[:, :2]
        width, height = (2 * np.ceil(zoom * np.ptp(points, axis=0) / 2 + _MARGIN_PX)).astype(int).tolist()
        centre = _MARGIN_PX + zoom * (camera.centre - points.min(0))
        self._camera = replace(camera, focal_px=camera.focal_px * zoom, centre=centre, size=(height, width))
        self.crf = int(rng.integers(18, 29))

    def frames(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each picture, and its true mask."""
        rng, size, scene = self._rng, self._camera.size, self._scene()
        on_ground, on_wall, grey = rng.random(3) < (0.45, 0.3, 0.6)
        behind = np.array([[1, rng.normal(0, 0.1), rng.normal(0, 9)], [0, 1, rng.uniform(0, 10)]])
        depth, softness = rng.uniform(0.1, 0.45), rng.uniform(1, 4)
        blur, halo, grain = rng.uniform(0.3, 0.9, 2), rng.uniform(-0.3, 0.9), rng.uniform(0, 4)
        contrast = rng.uniform(0.6, 1.2)
        for mesh in self._meshes:
            picture, sprite = scene.copy(), draw(mesh, self._camera, self._light)
            mask = sprite.mask()
            if on_ground:
                cast_shadow(picture, mesh, self._camera, self._light, softness)
            if on_wall:
                shadow = cv2.warpAffine(mask.astype(np.float32), behind, size[::-1])
                picture = shade(picture, 1 - depth * cv2.GaussianBlur(shadow, (0, 0), softness))
            sprite.paste(picture)
            levels: np.ndarray = (cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if grey else picture).astype(np.float32)
            levels = cv2.GaussianBlur(levels, (0, 0), blur[0], sigmaY=blur[1])
            levels = np.atleast_3d(levels + halo * (levels - cv2.GaussianBlur(levels, (0, 0), 1.5)))
            levels = 128 + contrast * (levels - 128) + grain * rng.standard_normal((*size, 1), np.float32)
            yield np.broadcast_to(levels.clip(0, 255).astype(np.uint8), (*size, 3)), mask

    def _scene(self) -> np.ndarray:
        """Anything from a cluttered scene to a bare wall or field."""
        rng, size = self._rng, self._camera.size
        cluttered = cv2.resize(painted_backdrop(rng, _BACKDROP_SIDE), size[::-1])
        bare = np.full_like(cluttered, rng.uniform(70, 215))
        bare = shade(bare, 1 + 0.05 * noise(rng, size, (4, 3)) + rng.uniform(0, 0.05) * noise(rng, size, (50, 30)))
        clutter = rng.random() ** 2
        return cv2.addWeighted(cluttered, clutter, bare, 1 - clutter, 0)
