"""How a run checks itself without labels: people in full view, held out, behind pasted occluders."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

from gaitpoise.datasets.crops import Crops
from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import write_image
from gaitpoise.training.validation import Validation

_VIEWS = 192
_RUNS = 3
_SHOWN = 10


def hold_out(crops: Crops, share: float) -> tuple[np.ndarray, np.ndarray]:
    """Rows to learn from, and rows in full view to check on. Few of those are repeated, to meet more occluders."""
    if not share:
        return np.arange(len(crops)), np.arange(0)
    groups, clear = crops.groups, np.flatnonzero(crops.is_whole)
    if len(np.unique(groups[clear])) * share < 1:  # One whole stretch would be too much, so take runs of its frames.
        groups = np.arange(len(crops)) // max(1, round(share * len(crops) / _RUNS))
    found = np.random.default_rng(0).permutation(np.unique(groups[clear]))
    if len(found) < 2:
        raise GaitpoiseError(
            f"The run cannot check itself, as only {len(clear)} of {len(crops)} crops show somebody in full view. "
            "Add footage in which people do, or set 'held_out: 0' to train unchecked."
        )
    held_out = np.isin(groups, found[: max(1, int(len(found) * min(share, _VIEWS / len(clear))))])
    return np.flatnonzero(~held_out), np.resize(np.flatnonzero(held_out & crops.is_whole), _VIEWS)


def is_better(after: dict[str, float], before: dict[str, float]) -> bool:
    """Occluded people must gain, and by more than clean ones lose."""
    gain = after["iou_occluded"] - before["iou_occluded"]
    return gain > max(0, before["iou_clean"] - after["iou_clean"])


@torch.no_grad()
def write_before_and_after(path: Path, check: Validation, before: nn.Module, after: nn.Module) -> None:
    """Four rows: occluded people, the teacher's mask without the occluder, and each network's whole body."""
    views = next(views for name, views in check.batches if name == "occluded")
    images, boxes = views.images[:_SHOWN], views.boxes[:_SHOWN]
    masks = [views.whole[:_SHOWN] > 0.5, *(network(images, boxes).whole > 0 for network in (before, after))]
    rows = torch.stack([images, *(255.0 * mask[:, None].expand_as(images) for mask in masks)])
    write_image(path, rows.permute(0, 3, 1, 4, 2).flatten(2, 3).flatten(0, 1).byte().cpu().numpy())
