"""The README's picture: a rendered walker behind a planter, by plain segmentation and by gaitpoise.

python benchmarks/comparison_picture.py [-o docs/images/comparison.webp] [--seed 0]
"""

import tempfile
from pathlib import Path

import click
import cv2
import numpy as np
from PIL import Image

import gaitpoise
from gaitpoise.cli import options
from gaitpoise.extraction.preview import FILLED
from gaitpoise.files import read_image
from gaitpoise.geometry import crop_windows, cut
from gaitpoise.synthetic.clip import ClipSettings, render_clip

TILE = (216, 150)
COLUMNS = 7


def titled(title, tiles):
    heading = np.full((30, len(tiles) * TILE[1], 3), 255, np.uint8)
    cv2.putText(heading, title, (4, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (30, 30, 30), 1, cv2.LINE_AA)
    return np.vstack([heading, np.hstack(tiles)])


@click.command(help=__doc__)
@click.option("-o", "--output", type=options.PATH, default=Path(__file__).parents[1] / "docs/images/comparison.webp")
@click.option("--seed", default=0)
def main(output, seed):
    with tempfile.TemporaryDirectory() as scratch:
        clip = Path(scratch, "clip")
        video = render_clip(clip, ClipSettings(people=1, seed=seed))
        gaitpoise.extract(video, Path(scratch, "out"), tracks=clip / "tracks.txt")
        (track,) = gaitpoise.load_tracks(Path(scratch, "out"))
        covered = np.flatnonzero(np.loadtxt(clip / "tracks.txt", delimiter=",")[:, 8] < 0.97)
        columns = []
        for index in np.linspace(covered[0] - 2, covered[-1] + 2, COLUMNS).round().astype(int):
            plain = cv2.merge([track.full_frame(index, visible=True) * np.uint8(255)] * 3)
            whole = np.maximum(plain, track.full_frame(index)[..., None] * np.array(FILLED, np.uint8))
            frame = read_image(clip / f"frames/{track.frame[index]:06}.jpg")
            columns.append(
                [cut(image, crop_windows(track.box[index], TILE, 1.15), TILE) for image in (frame, plain, whole)]
            )
    titles = ("Frame (rendered)", "Plain segmentation", "gaitpoise, with the filled-in part in magenta")
    output.parent.mkdir(exist_ok=True)
    Image.fromarray(np.vstack(list(map(titled, titles, zip(*columns, strict=True))))).save(output, quality=92)


if __name__ == "__main__":
    main()
