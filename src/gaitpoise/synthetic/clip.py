"""A short video of people who walk behind things, with the truth of what is hidden."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import Field

from gaitpoise.files import write_image
from gaitpoise.settings import Settings
from gaitpoise.synthetic.body import sample_body
from gaitpoise.synthetic.camera import Camera
from gaitpoise.synthetic.figure import Figure
from gaitpoise.synthetic.jobs import fresh_folder
from gaitpoise.synthetic.labels import annotate, keypoints, mot_row, write_coco
from gaitpoise.synthetic.park import FPS, daylight, paint_park
from gaitpoise.synthetic.props import make_prop
from gaitpoise.synthetic.render import cast_shadow, draw
from gaitpoise.synthetic.stroll import stroll
from gaitpoise.synthetic.walk import Gait
from gaitpoise.synthetic.wardrobe import sample_outfit
from gaitpoise.video.writer import write_video

_SIZE = (360, 640)
_PATHS = ((90, (0.2, 0, 0.0)), (-90, (0.35, 0, -1.1)))
"""Each person's heading and midpoint, from the nearest to the farthest."""


class ClipSettings(Settings):
    people: int = Field(2, ge=1, le=len(_PATHS))
    seconds: float = Field(4, ge=0.04, le=10)
    seed: int = Field(0, ge=0)


def render_clip(output: str | Path, settings: ClipSettings) -> Path:
    """Write `clip.mp4`, its `frames/`, and the truth as `annotations.json` and `tracks.txt`. Returns the video."""
    with fresh_folder(output) as folder:
        rng, light = np.random.default_rng(settings.seed), daylight()
        camera = Camera.orbit((0, 1.1, 0), 8, (0, 4, 0), 820, _SIZE)
        scene, planter = paint_park(rng, camera), make_prop(rng, "planter", (-0.6, 0, 1.0))
        cast_shadow(scene, planter, camera, light)
        occluder = draw(planter, camera, light)
        count = round(settings.seconds * FPS)
        walks = []
        for heading, through in _PATHS[: settings.people]:
            body = sample_body(rng)
            figure = Figure(body, replace(sample_outfit(rng, body.female), hat="none"))
            times = (np.arange(count) - count / 2) / FPS
            walks.append(stroll(figure, Gait().varied(rng, 0.6), times, rng.random(), heading, through))

        pictures, images, annotations, rows = [], [], [], []
        for frame, people in enumerate(zip(*walks, strict=True), 1):
            picture, nearer = scene.copy(), [occluder]
            for track, (mesh, joints) in enumerate(people, 1):
                cast_shadow(picture, mesh, camera, light, 2.5)
                sprite = draw(mesh, camera, light)
                if (mask := sprite.mask()).any():
                    visible = 1 - float(np.any([other.mask() for other in nearer], 0)[mask].mean())
                    ids = {"image_id": frame, "track_id": track, "visible_fraction": round(visible, 3)}
                    annotations.append(ids | annotate(mask, keypoints(joints, camera, sprite, *nearer)))
                    rows.append(mot_row(frame, track, mask, visible))
                nearer.append(sprite)
            for sprite in reversed(nearer):
                sprite.paste(picture)
            name = f"frames/{frame:06}.jpg"
            write_image(folder / name, picture)
            images.append({"id": frame, "frame_id": frame, "file_name": name, "height": _SIZE[0], "width": _SIZE[1]})
            pictures.append(picture)
        write_video(folder / "clip.mp4", pictures, FPS)
        write_coco(folder / "annotations.json", images, annotations, settings)
        (folder / "tracks.txt").write_text("".join(rows), "utf-8")
    return Path(output, "clip.mp4")
