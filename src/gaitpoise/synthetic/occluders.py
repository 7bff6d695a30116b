"""Cut-out objects to paste over people."""

from pathlib import Path

import numpy as np
from pydantic import Field

from gaitpoise.settings import Settings
from gaitpoise.synthetic.camera import Camera
from gaitpoise.synthetic.jobs import fresh_folder
from gaitpoise.synthetic.props import KINDS, make_prop
from gaitpoise.synthetic.render import Light, draw
from gaitpoise.synthetic.webp import write_webp

_SIDE = 160


class OccluderSettings(Settings):
    count: int = Field(75, ge=1)
    seed: int = Field(0, ge=0)


def render_occluders(output: str | Path, settings: OccluderSettings) -> Path:
    """Write RGBA WebP files into a new folder, taking the kinds of object in turn."""
    with fresh_folder(output) as folder:
        for number in range(settings.count):
            rng, kind = np.random.default_rng([settings.seed, number]), list(KINDS)[number % len(KINDS)]
            mesh, angles = make_prop(rng, kind), (rng.normal(0, 25), rng.uniform(0, 25), rng.normal(0, 3))
            camera = Camera.orbit(mesh.vertices.mean(0), 8, angles, _SIDE, (_SIDE, _SIDE))
            camera = camera.framing(mesh.vertices, _SIDE - 2, np.full(2, _SIDE / 2))
            colour, coverage = draw(mesh, camera, Light.sample(rng, angles[0])).layer()
            picture = np.dstack([colour / coverage.clip(0.25)[..., None], 255 * coverage])
            write_webp(folder / f"{number + 1:03}-{kind}.webp", picture.clip(0, 255).astype(np.uint8), quality=85)
    return Path(output)
