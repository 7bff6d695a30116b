"""One step of OR-POSE: equation 12."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from gaitpoise.joints import LIMBS, NAMES
from gaitpoise.models import heatmaps
from gaitpoise.models.frozen import Frozen, both_ways
from gaitpoise.models.person import Prediction
from gaitpoise.models.prior import PosePrior
from gaitpoise.training.labelled import LabelledSets
from gaitpoise.training.loop import Step, Task, freeze_statistics
from gaitpoise.training.losses import supervised_losses
from gaitpoise.training.pose import losses
from gaitpoise.training.pose.disturb import align_style, cover_joints
from gaitpoise.training.pose.settings import PoseSettings
from gaitpoise.training.sampling import Pool
from gaitpoise.training.settings import ViewSettings
from gaitpoise.training.views import Views, draw_views, move_joints
from gaitpoise.warping import to_device


@dataclass
class PoseTask(Task):
    """The loop's moving average is the teacher of equation 2."""

    source: LabelledSets
    footage: Pool
    rows: np.ndarray
    """Those of `footage` to learn from."""
    start: Frozen
    prior: PosePrior | None
    areas: np.ndarray | None
    """The visible pixels of each row of `footage`. Without them there is no curriculum."""
    check: Callable[[nn.Module], dict[str, float]]
    settings: PoseSettings

    def losses(self, step: Step) -> dict[str, Tensor]:
        settings, terms, rng = self.settings, self.settings.terms, step.rng
        count, size = settings.loop.batch_size, self.start.size
        if settings.frozen_statistics:
            freeze_statistics(step.network)
        source_views = settings.source_views if terms.occluded_source else settings.source_views.unoccluded()
        if not (terms.consistency or terms.prior or terms.retention or terms.style_alignment):
            source = self.source.draw(count, size, source_views, rng)
            return supervised_losses(step.network(source.images, source.boxes), source, settings.losses)

        rows = rng.choice(self.rows, count, replace=len(self.rows) < count)
        taught = self._view(rows, settings.teacher_views, rng)
        with torch.no_grad():
            if settings.pseudo_labels.both_ways:
                located = both_ways(step.average, taught.images, taught.boxes).joints
            else:
                located = heatmaps.locate(step.average(taught.images, taught.boxes).heatmaps)
        source = self.source.draw(count, size, source_views, rng)
        target = self._view(rows, settings.student_views, rng)
        # A_1 after the inverse of A_2. Fetching the joints only now lets a GPU work while the views are drawn.
        points = move_joints(located.cpu().numpy(), target.matrices @ np.linalg.inv(taught.matrices), size)
        self._disturb(source, target, points, rng)
        both = step.network(torch.cat([source.images, target.images]), torch.cat([source.boxes, target.boxes]))
        on_source, on_target = (Prediction(*half) for half in zip(*(part.chunk(2) for part in both), strict=True))

        found = supervised_losses(on_source, source, settings.losses)
        if terms.consistency:
            found["consistency"] = terms.consistency * self._consistency(on_target, points, rows, step.progress)
        if self.prior:
            found["prior"] = terms.prior * losses.anatomy(self.prior, on_target.heatmaps)
        if terms.retention:
            before = self.start(target.images, target.boxes)
            found["retention"] = terms.retention * losses.retention(on_target, before, target, settings.losses)
        return found

    def validate(self, network: nn.Module) -> dict[str, float]:
        return self.check(network)

    def _view(self, rows: np.ndarray, settings: ViewSettings, rng: Generator) -> Views:
        return draw_views(self.footage, rows, self.start.size, settings, self.source.occluders, rng)

    def _disturb(self, source: Views, target: Views, points: np.ndarray, rng: Generator) -> None:
        terms, labels = self.settings.terms, self.settings.pseudo_labels
        if terms.style_alignment:
            source.images, target.images = (
                align_style(own.images, other.images, terms.style_alignment, rng)
                for own, other in ((source, target), (target, source))
            )
        if terms.adaptive_occlusion:
            chosen = rng.random((len(points), 1)) < terms.adaptive_occlusion
            sure = chosen & (points[..., 2] >= labels.covering_confidence) & np.isin(range(len(NAMES)), LIMBS)
            target.images = cover_joints(target.images, points, sure, labels.covering_size * self.start.size[0], rng)

    def _consistency(self, found: Prediction, points: np.ndarray, rows: np.ndarray, progress: float) -> Tensor:
        labels = np.dstack([points[..., :2], losses.confident(points[..., 2], self.settings.pseudo_labels)])
        errors = losses.consistency(found.heatmaps, to_device(labels, found.box), self.settings.losses.squared_heatmaps)
        if self.areas is None:
            return errors.mean()
        return losses.curriculum(errors, losses.visibility(to_device(self.areas[rows], errors)), progress)
