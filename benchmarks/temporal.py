"""What time adds to the per-frame method, by kind of occluder, on rendered walks and on real ones.

    python benchmarks/temporal.py [--takes 24] [--bvh DIR] [--backgrounds DIR] [--weizmann DIR] [--temporal MODEL]

Two runs of a quarter of each walk are covered, or with --long one of 80%, and the covered frames are scored. Boxes are
given, with a detector's looseness. Neither network was trained on the kinds in `UNSEEN`.
"""

from collections import defaultdict

import click
import cv2
import numpy as np
from scipy.io import loadmat

from gaitpoise.cli import options
from gaitpoise.extraction.engine import Engine
from gaitpoise.extraction.settings import ExtractSettings
from gaitpoise.geometry import mask_box
from gaitpoise.occlusion.sprites import read_sprites
from gaitpoise.records import Frame
from gaitpoise.store.track import place
from gaitpoise.synthetic.chance import noise
from gaitpoise.synthetic.mocap import find_bvh
from gaitpoise.temporal.completion import Completer
from gaitpoise.training.temporal.takes import Stage, Take
from gaitpoise.video.reader import Footage

SEEN = ("patch", "object", "wall", "pole")
UNSEEN = ("leaves", "wheel", "caption", "mosaic", "smoke")
QUARTERS, LONG = ((1 / 8, 3 / 8), (5 / 8, 7 / 8)), ((0.2, 1),)
SIDE = 256
"""Occluders are drawn on a square of this many pixels, which is then scaled to the person's height."""


def occluder(kind, sprites, rng):
    """uint8 RGBA, centred on the person."""
    colour = np.clip(rng.uniform(40, 215, 3) + 25 * noise(rng, (SIDE, SIDE), (12, 12))[..., None], 0, 255)
    layer = np.dstack([colour, np.zeros((SIDE, SIDE))]).astype(np.uint8)
    alpha = np.zeros((SIDE, SIDE), np.uint8)
    x, y = spot = (SIDE * rng.uniform((0.44, 0.25), (0.56, 0.8))).astype(int)
    if kind == "object":
        return np.dstack([place(plane, spot - 64, alpha.shape) for plane in rng.choice(sprites).transpose(2, 0, 1)])
    if kind in ("patch", "mosaic"):
        alpha[y - 40 : y + 40, x - 40 : x + 40] = 255
    elif kind == "wall":
        alpha[int(0.62 * SIDE) :] = 255
    elif kind == "pole":
        alpha[:, SIDE // 2 - 14 : SIDE // 2 + 14] = 255
    elif kind == "leaves":
        for centre in rng.normal(spot, 34, (130, 2)).astype(int).tolist():
            for picture, paint in ((layer, (rng.uniform(0.4, 1.5) * np.array([80, 130, 50])).tolist()), (alpha, 255)):
                cv2.ellipse(picture, centre, (11, 5), sum(centre) * 37 % 180, 0, 360, paint, -1)
    elif kind == "wheel":
        cv2.circle(alpha, spot.tolist(), 52, 255, 20)
        for angle in np.arange(7) * 2 * np.pi / 7:
            cv2.line(alpha, spot.tolist(), (int(x + 52 * np.cos(angle)), int(y + 52 * np.sin(angle))), 255, 7)
    elif kind == "caption":
        for line, text in enumerate(("CAMERA 04", "12:45:07 REC")):
            for picture, paint, width in ((layer, (0, 0, 0), 14), (layer, (255, 255, 255), 4), (alpha, 255, 14)):
                cv2.putText(picture, text, (8, int(y) + 38 * line - 8), cv2.FONT_HERSHEY_SIMPLEX, 1.2, paint, width)
    else:
        distance = np.hypot(*(np.indices(alpha.shape) - spot[::-1, None, None]))
        alpha = (255 * (1.8 - distance / 42 + 0.2 * noise(rng, alpha.shape, (14, 14))).clip(0, 1)).astype(np.uint8)
        layer[..., :3] = 190 + 10 * noise(rng, alpha.shape, (10, 10))[..., None]
    return np.dstack([layer[..., :3], alpha])


def occlude(take, kind, runs, sprites, rng):
    """The take's pictures with the occluder on, and what it covers."""
    pictures, covered, count = take.pictures.copy(), np.zeros_like(take.masks), len(take.masks)
    for first, last in (count * np.array(runs)).astype(int) if kind != "none" else ():
        drawn, travel = occluder(kind, sprites, rng), rng.choice([-1, 1]) * 0.3 * (kind == "pole" or rng.random() < 0.4)
        for index in range(first, last):
            box = mask_box(take.masks[index])
            length = 1.1 * (box[3] - box[1])
            corner = (box[:2] + box[2:] - length) / 2 + (length * travel * ((index - first) / (last - first) - 0.5), 0)
            size = covered.shape[:0:-1]
            layer = cv2.warpAffine(drawn, np.c_[np.eye(2) * length / SIDE, corner], size)
            if kind == "mosaic":
                blocks = cv2.resize(pictures[index], None, fx=10 / length, fy=10 / length, interpolation=cv2.INTER_AREA)
                layer[..., :3] = cv2.resize(blocks, size, interpolation=cv2.INTER_NEAREST)
            opacity = layer[..., 3:] / np.float32(255)
            pictures[index] = opacity * layer[..., :3] + (1 - opacity) * pictures[index]
            covered[index] = layer[..., 3] > 127
    return pictures, covered


def per_frame(engine, take, pictures, rng):
    boxes = take.boxes
    boxes += 0.03 * (boxes[:, 3:] - boxes[:, 1:2]) * rng.normal(size=boxes.shape).clip(-2, 2)
    frames = [Frame(n, time_s, picture) for n, (time_s, picture) in enumerate(zip(take.times_s, pictures, strict=True))]
    return [row for _, (row,) in engine.run(frames, {number: [(1, box)] for number, box in enumerate(boxes)})]


def score(rows, truth, covered):
    """In %: IoU, IoU inside the occluder, and the height's error. They are of the covered frames, if there are any."""
    chosen = np.flatnonzero(covered.any((1, 2))) if covered.any() else np.arange(len(rows))
    found = np.array([place(rows[i].body.silhouette, rows[i].body.origin, truth.shape[1:]) for i in chosen])
    both, either = found & truth[chosen], found | truth[chosen]
    heights = np.array([[mask.any(1).sum() for mask in masks] for masks in (found, truth[chosen])])
    return 100 * np.array(
        [
            np.mean(both.sum((1, 2)) / either.sum((1, 2))),
            (both & covered[chosen]).sum() / max((either & covered[chosen]).sum(), 1),
            np.abs(heights[0] / heights[1] - 1).mean(),
        ]
    )


def weizmann(folder):
    masks = loadmat(folder / "original_masks.mat")["original_masks"]
    for video in sorted(folder.glob("walk/*.avi")):
        frames = list(Footage(video))
        truth = masks[video.stem][0, 0].transpose(2, 0, 1)[: len(frames)] > 0
        yield Take(np.array([frame.time_s for frame in frames]), np.array([frame.image for frame in frames]), truth)


@click.command(help=__doc__)
@click.option("--takes", default=24, help="Rendered people.")
@click.option("--bvh", multiple=True, type=options.EXISTING, help="Captured motion for them.")
@click.option("--backgrounds", type=options.EXISTING)
@click.option("--weizmann", "real", type=options.EXISTING, help="Score the Weizmann walks instead, five times each.")
@click.option("--long", is_flag=True, help="Cover all but the first fifth of each walk.")
@click.option("--model", type=options.EXISTING)
@click.option("--temporal", type=options.EXISTING)
@options.occluders
def main(takes, bvh, backgrounds, real, long, model, temporal, occluders):
    engine, completer, sprites = Engine(ExtractSettings(model=model)), Completer(temporal), read_sprites(occluders)
    stage, rng, scores = Stage(1000, find_bvh(bvh), backgrounds), np.random.default_rng(0), defaultdict(list)
    for take in 5 * list(weizmann(real)) if real else (stage.film(number, 72) for number in range(takes)):
        for kind in ("none", *SEEN, *UNSEEN):
            pictures, covered = occlude(take, kind, LONG if long else QUARTERS, sprites, rng)
            rows = per_frame(engine, take, pictures, rng)
            scores[kind].append([score(each, take.masks, covered) for each in (rows, list(completer.track(rows)))])
    click.echo("| Occluder | Trained on | IoU | Hidden IoU | Height error |\n|---|---|---|---|---|")
    for kind, values in scores.items():
        cells = " | ".join(f"{before:.1f} → {after:.1f}" for before, after in np.mean(values, 0).T)
        click.echo(f"| {kind} | {'no' if kind in UNSEEN else 'yes'} | {cells} |")


if __name__ == "__main__":
    main()
