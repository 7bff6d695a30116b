"""Takes behind moving occluders, as the person network sees them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from scipy.interpolate import make_interp_spline

from gaitpoise.extraction.estimator import Estimator, render
from gaitpoise.files import atomic
from gaitpoise.geometry import mask_box
from gaitpoise.occlusion.random import Occluders
from gaitpoise.records import Body, Row
from gaitpoise.store.track import place
from gaitpoise.synthetic.chance import pick
from gaitpoise.tracking.sighting import Sighting
from gaitpoise.training.temporal.takes import Take, wander

_KINDS = {"object": 26, "patch": 16, "wall": 28, "pole": 13, "border": 4, "person": 10, "railing": 3}


@dataclass(frozen=True)
class Trial:
    """Row-aligned arrays, small enough to keep many and plain enough to store."""

    times_s: np.ndarray
    observed: np.ndarray
    boxes: np.ndarray
    joints: np.ndarray
    bits: np.ndarray
    """Packed `[T, 4, H, W]`: the network's silhouette and its visible part, the true body, and the occluder."""

    def masks(self) -> np.ndarray:
        return np.unpackbits(self.bits, axis=-1).view(bool)

    def rows(self) -> Iterator[Row]:
        for index, (silhouette, visible, _, _) in enumerate(self.masks()):
            share = int(np.count_nonzero(visible)) / max(int(np.count_nonzero(silhouette)), 1)
            body = Body(self.boxes[index], (0, 0), silhouette, visible, self.joints[index], share, 1)
            yield Row(1, index + 1, float(self.times_s[index]), body, bool(self.observed[index]))


def save_trials(path: Path, trials: Sequence[Trial]) -> None:
    """Those of one take."""
    columns: dict[str, Any] = {item.name: [getattr(trial, item.name) for trial in trials] for item in fields(Trial)}
    with atomic(path) as partial:
        np.savez_compressed(partial, **columns)


def load_trials(path: Path) -> list[Trial]:
    with np.load(path) as columns:
        return list(map(Trial, *(columns[item.name] for item in fields(Trial))))


def stage_trials(
    take: Take, passer: Take, count: int, estimator: Estimator, occluders: Occluders, rng: Generator
) -> Iterator[Trial]:
    """Each has one or two runs of frames with one kind of occluder. The frames between them are clear."""
    boxes = take.boxes
    clear = estimator.look(list(take.pictures), list(_prompts(boxes, take.times_s, rng)))
    for _ in range(count):
        kind, covered, sightings = pick(rng, _KINDS), np.zeros_like(take.masks), list(clear)
        prompts, observed = _prompts(boxes, take.times_s, rng), np.ones(len(boxes), bool)
        for run in _runs(len(boxes), rng):
            pictures = take.pictures[run]
            for picture, index, layer in zip(
                pictures, run, _layers(kind, boxes[run], take, passer, occluders, rng), strict=True
            ):
                covered[index] = layer[..., 3] > 127
                cv2.copyTo(np.ascontiguousarray(layer[..., :3]), covered[index].view(np.uint8), picture)
            if rng.random() < 0.15:  # A detector's boxes, which hold only what is in view.
                shrunk = np.array([mask_box(mask) for mask in take.masks[run] & ~covered[run]])
                prompts[run] = np.where(shrunk[:, 3:] - shrunk[:, 1:2] > 40, shrunk, prompts[run])
            sightings[run[0] : run[-1] + 1] = estimator.look(list(pictures), list(prompts[run]))
            if rng.random() < 0.08:
                first, last = np.sort(rng.choice(run, 2))
                observed[first : last + 1] = False
        observed[[0, -1]] = True
        covered[~observed] = True
        yield _trial(take, sightings, observed, covered)


def _trial(take: Take, sightings: list[Sighting], observed: np.ndarray, covered: np.ndarray) -> Trial:
    """Where the person was not observed, the box moves on in a straight line, as the tracker's does."""
    boxes, size = np.array([sighting.box for sighting in sightings]), covered.shape[1:]
    boxes = make_interp_spline(take.times_s[observed], boxes[observed], k=1)(take.times_s).astype(np.float32)
    bodies = [
        render(sighting if seen else sighting.hidden_at(box), "poise", size)
        for sighting, seen, box in zip(sightings, observed, boxes, strict=True)
    ]
    found = np.array([[place(mask, body.origin, size) for mask in (body.silhouette, body.visible)] for body in bodies])
    bits = np.packbits(np.concatenate([found, take.masks[:, None], covered[:, None]], 1), axis=-1)
    return Trial(take.times_s, observed, boxes, np.array([body.joints for body in bodies]), bits)


def _prompts(boxes: np.ndarray, times_s: np.ndarray, rng: Generator) -> np.ndarray:
    """Loose boxes. Half of the time they do not follow the stride, as a tracker's do not."""
    heights = boxes[:, 3:] - boxes[:, 1:2]
    if rng.random() < 0.5:
        return (boxes + heights * rng.uniform(0.01, 0.035) * rng.normal(size=boxes.shape).clip(-2, 2)).astype("f4")
    return (boxes.mean(0) + heights * 0.025 * wander(rng, times_s, 0.3, (4,))).astype("f4")


def _runs(count: int, rng: Generator) -> list[np.ndarray]:
    if rng.random() < 0.45 and count >= 16:
        halves, shares = np.array_split(np.arange(count), 2), rng.uniform(0.25, 0.7, 2)
    else:
        halves, shares = [np.arange(count)], rng.triangular(0.1, 0.6, 1.1, 1)
    lengths = [int(np.clip(share * len(half), 1, len(half))) for half, share in zip(halves, shares, strict=True)]
    return [half[rng.integers(len(half) - n + 1) :][:n] for half, n in zip(halves, lengths, strict=True)]


def _layers(
    kind: str, boxes: np.ndarray, take: Take, passer: Take, occluders: Occluders, rng: Generator
) -> Iterator[np.ndarray]:
    """uint8 RGBA for each box. An occluder keeps to its place on the body, passes across it, or jumps about."""
    height, width = take.masks.shape[1:]
    manner = pick(rng, {"stays": 4, "passes": 4 + 6 * (kind == "pole"), "jumps": 1.5 * (kind in ("object", "patch"))})
    shifts = np.zeros((len(boxes), 2))
    if manner == "passes" or kind == "person":
        shifts[:, 0] = np.linspace(-1, 1, len(boxes)) * rng.choice([-1, 1]) * rng.uniform(0.1, 0.4) * width
    elif manner == "jumps":
        shifts = rng.uniform(-1, 1, shifts.shape) * (0.12 * width, 0.3 * height)
    else:
        shifts[:, 0] = (boxes[:, 0] + boxes[:, 2] - (boxes[:, 0] + boxes[:, 2]).mean()) / 2 * rng.integers(2)
    if kind == "person":
        shifts += (0, rng.uniform(0, 0.2) * height)
        turns = np.arange(len(boxes)) % len(passer.masks)
        sources = [np.dstack([passer.pictures[turn], passer.masks[turn] * np.uint8(255)]) for turn in turns]
    else:
        shifts[:, 0] -= width // 2
        box = boxes.mean(0, keepdims=True) + np.array([width // 2, 0] * 2)
        drawn = occluders.draw(kind, box, (height, 2 * width), rng)[0].permute(1, 2, 0)  # type: ignore[arg-type]
        sources = [(drawn * torch.tensor([1, 1, 1, 255])).byte().contiguous().numpy()] * len(boxes)
    for source, shift in zip(sources, shifts.round(), strict=True):
        yield cv2.warpAffine(source, np.c_[np.eye(2), shift], (width, height), flags=cv2.INTER_NEAREST)
