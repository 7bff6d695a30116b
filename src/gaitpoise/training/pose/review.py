"""What adaptation changed, judged without any label of the footage."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from gaitpoise.datasets.crops import SIZE, Crops
from gaitpoise.files import write_image
from gaitpoise.models import heatmaps
from gaitpoise.models.frozen import Frozen
from gaitpoise.skeletons import draw_skeleton
from gaitpoise.training.labelled import LabelledSets
from gaitpoise.training.sampling import Pool
from gaitpoise.training.validation import OCCLUDED, STILL, Validation, survey
from gaitpoise.training.views import move_joints

_SURE = 0.5
_SHOWN = 6


class Review:
    """Figures on held-out source people, and on held-out footage against the joints that `start` is sure of there."""

    def __init__(self, start: Frozen, source: LabelledSets, held_out: Crops, device: torch.device) -> None:
        self._validations = {"source": source.validation(start.size)}
        if len(held_out):
            rows, parts = np.arange(len(held_out)), []
            for views, found in survey(start, Pool([held_out], device), rows, source.occluders):
                points = heatmaps.locate(found.heatmaps).cpu().numpy()
                points[..., 2] = points[..., 2] >= _SURE
                parts.append(move_joints(points, np.linalg.inv(views.matrices), SIZE))
            pool = Pool([replace(held_out, joints=np.concatenate(parts))], device)
            self._validations["footage"] = Validation(pool, rows, start.size, source.occluders)

    def __call__(self, network: nn.Module) -> dict[str, float]:
        """There is no `score`: agreeing with the starting model is not the aim, so no checkpoint is chosen by it."""
        return {
            f"{domain}_{name}": value
            for domain, validation in self._validations.items()
            for name, value in validation(network).items()
            if name != "score"
        }


def write_before_and_after(
    path: Path, before: Frozen, after: Frozen, pool: Pool, rows: np.ndarray, source: LabelledSets
) -> None:
    """Some of `rows` as filmed and with pasted occluders: the joints before adaptation above, and after it below."""
    rows = rows[np.linspace(0, len(rows), min(_SHOWN, len(rows)), endpoint=False).astype(int)]
    strips = []
    for network in (before, after):
        tiles: list[np.ndarray] = []
        for settings in (STILL, OCCLUDED):
            for views, found in survey(network, pool, rows, source.occluders, settings):
                pictures = views.images.permute(0, 2, 3, 1).byte().cpu().numpy()
                tiles += map(draw_skeleton, pictures, heatmaps.locate(found.heatmaps).cpu().numpy())
        strips.append(np.hstack(tiles))
    write_image(path, np.vstack(strips))
