"""Scoring a person network on held-out crops, clean and with pasted occluders."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from gaitpoise import joints
from gaitpoise.models import heatmaps
from gaitpoise.models.frozen import Frozen
from gaitpoise.models.person import Prediction
from gaitpoise.occlusion.random import Occluders
from gaitpoise.training.sampling import Pool
from gaitpoise.training.settings import ViewSettings
from gaitpoise.training.views import Views, draw_views

CLEAN = ViewSettings(
    rotation_deg=0, stretch=0, mirror=0, box_drift=0, visible_box=0, person_behind=0, new_background=0, degradation=0
).unoccluded()
OCCLUDED = CLEAN.model_copy(update={"occluders": {"object": 0.6, "patch": 0.25, "wall": 0.25, "pole": 0.25}})
STILL = CLEAN.model_copy(update={"box_noise": 0})
_BATCH_SIZE = 64


def iou(found: Tensor, truth: Tensor) -> Tensor:
    """`[N]`, between bool masks `[N, H, W]`."""
    return (found & truth).sum((1, 2)) / (found | truth).sum((1, 2)).clamp(min=1)


def survey(
    network: Frozen, pool: Pool, rows: np.ndarray, occluders: Occluders, settings: ViewSettings = STILL
) -> Iterator[tuple[Views, Prediction]]:
    """Batches of views of `rows`, the same at every call, with the network's answers."""
    for views in _batches(pool, rows, network.size, settings, occluders, np.random.default_rng(0)):
        yield views, network(views.images, views.boxes)


def _batches(
    pool: Pool, rows: np.ndarray, size: tuple[int, int], settings: ViewSettings, occluders: Occluders, rng: Generator
) -> Iterator[Views]:
    for start in range(0, len(rows), _BATCH_SIZE):
        yield draw_views(pool, rows[start : start + _BATCH_SIZE], size, settings, occluders, rng)


class Validation:
    """The same views of `rows` every time, so that scores differ by the network alone."""

    def __init__(self, pool: Pool, rows: np.ndarray, size: tuple[int, int], occluders: Occluders) -> None:
        rng = np.random.default_rng(0)
        self.batches: list[tuple[str, Views]] = [
            (name, views)
            for name, settings in (("clean", CLEAN), ("occluded", OCCLUDED))
            for views in _batches(pool, rows, size, settings, occluders, rng)
        ]

    @torch.no_grad()
    def __call__(self, network: nn.Module) -> dict[str, float]:
        """In %: whole-body IoU, limb joints within 5% of the person's length, and their mean as `score`."""
        results = defaultdict(list)
        for name, views in self.batches:
            found = network(views.images, views.boxes)
            results[f"iou_{name}"].append(iou(found.whole > 0, views.whole > 0.5)[views.is_whole & views.present])
            truth, points = (part[:, joints.LIMBS] for part in (views.joints, heatmaps.locate(found.heatmaps)))
            length = (views.true_boxes[:, 2:] - views.true_boxes[:, :2]).amax(1, keepdim=True)
            hits = (points - truth)[..., :2].norm(dim=2) < 0.05 * length
            results[f"pck_{name}"].append(hits[truth[..., 2] > 0].float())
        joined = {name: torch.cat(parts) for name, parts in sorted(results.items())}
        scores = {name: 100 * values.mean().item() for name, values in joined.items() if len(values)}
        return {**scores, "score": float(np.mean(list(scores.values())))} if scores else {}
