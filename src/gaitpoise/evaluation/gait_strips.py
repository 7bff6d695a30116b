"""Strips that show a few probes' frames, and what each method makes of them."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from gaitpoise.evaluation.blocks import Pictures
from gaitpoise.gait.network import COLUMNS, FRAME_SHAPE
from gaitpoise.gait.sequences import Walk
from gaitpoise.gait.stored import read_silhouettes
from gaitpoise.gait.sweep import Sweep
from gaitpoise.geometry import crop_windows, cut
from gaitpoise.occlusion.protocols import Occlusion

T = TypeVar("T")
_WALKS, _FRAMES = 2, 18
_BLANK = np.full((64, 64), 128, np.uint8)
_NOTE = "Evenly spaced frames, aligned as GaitBase gets them. Grey means that there is no silhouette."


def strips(
    sweep: Sweep, probes: Sequence[Walk], methods: Sequence[str], occlusions: Sequence[Occlusion]
) -> Iterator[Pictures]:
    for walk in _spread(probes, _WALKS):
        if walk.stored:
            if masks := _spread(list(read_silhouettes(walk.path)), _FRAMES):
                yield Pictures(walk.name, {methods[0]: np.hstack([mask[:, COLUMNS] for mask in masks])}, _NOTE)
        elif track := sweep.clean(walk).track:
            boxes = dict(zip(track.frame.tolist(), track.box, strict=True))
            found = {method: sweep.by_frame(walk, method, occlusions) for method in methods}
            for index, occlusion in enumerate(occlusions):
                numbers = _spread(sweep.occluding.run(walk, occlusion), _FRAMES)
                frames = (frame for frame, _ in sweep.occluding.painted(walk, occlusion) if frame.number in numbers)
                crops = [
                    cut(frame.image, crop_windows(boxes[frame.number], FRAME_SHAPE, 1.05), FRAME_SHAPE)
                    for frame in frames
                ]
                images = {"video": np.hstack(crops)}
                for method, walks in found.items():
                    masks = [walks[index][number].mask if number in walks[index] else _BLANK for number in numbers]
                    images[method] = np.hstack([mask[:, COLUMNS] for mask in masks])
                yield Pictures(f"{walk.name}: {occlusion}", images, _NOTE)


def _spread(items: Sequence[T], most: int) -> list[T]:
    count = min(most, len(items))
    return [items[int((index + 0.5) * len(items) / count)] for index in range(count)]
