"""Equation 1: what the frozen teachers make of each crop."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np
import torch

from gaitpoise.datasets.crops import Crops, outline_of
from gaitpoise.models.frozen import FrozenNetwork, pictures_of
from gaitpoise.segmenters.base import Segmenter
from gaitpoise.terminal import progress_bar
from gaitpoise.training.validation import iou

_LEAST_CONFIDENCE = 0.25
_MOST_HIDDEN = 0.025
_LEAST_AGREEMENT = 0.8


@dataclass(frozen=True)
class Teachers:
    segmenter: Segmenter
    poser: FrozenNetwork
    judge: FrozenNetwork
    """Only says who is in full view."""
    device: torch.device

    def label(self, crops: Crops, budget_s: float = math.inf, least: int = 1) -> Crops:
        """`crops` with I_S as their mask and P's joints. Those in full view are marked whole.

        If `budget_s` runs out, the result is an even sample of them, of `least` crops or more.
        """
        started, size = time.monotonic(), self.segmenter.batch_size
        order = np.random.default_rng(0).permutation(len(crops))
        parts = []
        with progress_bar() as bar:
            for start in bar.track(range(0, len(crops), size), description="Labelling"):
                if start >= least and time.monotonic() - started > budget_s:
                    break
                parts.append(self._label(crops[order[start : start + size]]))
        labelled = Crops.joined(parts)
        return labelled[np.argsort(order[: len(labelled)])]

    def _label(self, crops: Crops) -> Crops:
        images, boxes = pictures_of(crops.pixels, self.device), crops.boxes
        segmented, judged = self.segmenter(images, boxes), self.judge(images, boxes)
        hidden = ((judged.whole > 0) & (judged.visible < -1)).sum((1, 2)) / (judged.whole > 0).sum((1, 2))
        clear = ((hidden < _MOST_HIDDEN) & (iou(segmented > 0, judged.whole > 0) > _LEAST_AGREEMENT)).cpu().numpy()
        masks = (255 * (2 * segmented).sigmoid()).round().byte().cpu().numpy()
        points = self.poser(images, boxes).joints.cpu().numpy()
        points[..., 2] = points[..., 2] > _LEAST_CONFIDENCE
        outlines = crops.outlines.copy()
        for row in np.flatnonzero(clear):
            outlines[row] = outline_of(masks[row], boxes[row])
        pixels = np.concatenate([crops.pixels[..., :3], masks[..., None]], 3)
        return replace(
            crops, pixels=pixels, outlines=outlines, joints=points, has_mask=masks.max((1, 2)) > 127, is_whole=clear
        )
