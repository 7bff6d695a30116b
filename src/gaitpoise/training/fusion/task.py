"""One step of fusion training: equation 4, pasted occluders and weak supervision."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from gaitpoise.errors import GaitpoiseError
from gaitpoise.models.person import Prediction
from gaitpoise.models.pose2sil import Pose2Sil
from gaitpoise.occlusion.random import Occluders
from gaitpoise.training.fusion import losses
from gaitpoise.training.fusion.settings import FusionSettings
from gaitpoise.training.labelled import LabelledSets
from gaitpoise.training.loop import Step, Task, freeze_statistics
from gaitpoise.training.losses import supervised_losses
from gaitpoise.training.sampling import Pool
from gaitpoise.training.validation import Validation
from gaitpoise.training.views import Views, draw_views


@dataclass
class FusionTask(Task):
    footage: Pool
    """As `Teachers.label` left it."""
    rows: np.ndarray
    """Those of `footage` to learn from."""
    occluders: Occluders
    labelled: LabelledSets | None
    pose2sil: Pose2Sil
    size: tuple[int, int]
    check: Validation | None
    settings: FusionSettings

    def __post_init__(self) -> None:
        settings, parts = self.settings, self.settings.parts
        self._clear = self.rows[self.footage.is_whole[self.rows]]
        shares = {
            "filmed": parts.filmed * settings.uses_equation_4,
            "pasted": parts.pasted * bool(len(self._clear)),
            "labelled": parts.labelled * bool(self.labelled),
        }
        if not (total := sum(shares.values())):
            raise GaitpoiseError("Nobody in the footage is in full view, which pasted occluders need.")
        batch = settings.loop.batch_size
        self._counts = {part: max(1, round(batch * share / total)) for part, share in shares.items() if share}

    def losses(self, step: Step) -> dict[str, Tensor]:
        """Each part counts by its share of the batch."""
        if self.settings.frozen_statistics and not self.settings.is_fresh:
            freeze_statistics(step.network)
        drawn = [self._draw(part, count, step.rng) for part, count in self._counts.items()]
        images, boxes = torch.cat([views.images for views in drawn]), torch.cat([views.boxes for views in drawn])
        answers = zip(*(head.split([*self._counts.values()]) for head in step.network(images, boxes)), strict=True)
        totals: dict[str, Tensor] = defaultdict(lambda: images.new_zeros(()))
        for part, views, answer in zip(self._counts, drawn, answers, strict=True):
            found = Prediction(*answer)
            terms = supervised_losses(found, views, self.settings.losses)
            whole = terms.pop("whole")
            terms |= self._equation_4(found.whole, views) if part == "filmed" else {part: whole}
            for name, term in terms.items():
                totals[name] = totals[name] + term * self._counts[part] / len(images)
        return totals

    def validate(self, network: nn.Module) -> dict[str, float]:
        return self.check(network) if self.check else {}

    def _draw(self, part: str, count: int, rng: Generator) -> Views:
        settings = self.settings.views
        if self.labelled and part == "labelled":
            return self.labelled.draw(count, self.size, settings, rng)
        if part == "pasted":
            return draw_views(self.footage, rng.choice(self._clear, count), self.size, settings, self.occluders, rng)
        as_filmed = settings.unoccluded().model_copy(update={"person_behind": 0, "new_background": 0})
        return draw_views(self.footage, rng.choice(self.rows, count), self.size, as_filmed, self.occluders, rng)

    def _equation_4(self, logits: Tensor, views: Views) -> dict[str, Tensor]:
        terms, found = self.settings.terms, {}
        if terms.segmentation:
            found["segmentation"] = terms.segmentation * losses.segmentation_loss(logits, views.visible)
        if terms.pose:
            found["pose"] = terms.pose * losses.pose_loss(logits, self.pose2sil.draw(views.joints, self.size).sigmoid())
        if terms.pseudo_labels:
            found["pseudo_labels"] = terms.pseudo_labels * losses.pseudo_label_loss(logits, terms.confidence)
        return found
