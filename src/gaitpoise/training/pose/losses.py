"""OR-POSE's losses on unlabelled footage."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from gaitpoise.models import heatmaps
from gaitpoise.models.person import Prediction
from gaitpoise.models.prior import PosePrior, bone_vectors
from gaitpoise.training.losses import joint_error, supervised_losses, weighted_mean
from gaitpoise.training.pose.settings import PseudoLabels
from gaitpoise.training.settings import LossSettings
from gaitpoise.training.views import Views


def confident(peaks: np.ndarray, settings: PseudoLabels) -> np.ndarray:
    """The indicator of equation 3, from the teacher's heatmap peaks `[N, K]`."""
    lowered = np.quantile(peaks, 1 - settings.least_share, axis=0) if settings.least_share else np.inf
    return (peaks > 0) & (peaks >= np.minimum(settings.confidence, lowered))


def consistency(logits: Tensor, points: Tensor, squared: bool) -> Tensor:
    """Equation 3 for each person, `[N]`. `points` are the teacher's joints in this view, with their indicator."""
    return (joint_error(logits, points, squared) * points[..., 2]).mean(1)


def visibility(areas: Tensor) -> Tensor:
    """Equation 9, from each person's count of visible pixels."""
    return areas / areas.max().clamp(min=1e-6)


def curriculum(errors: Tensor, scores: Tensor, progress: float) -> Tensor:
    """Equations 10 and 11: at first the people in full view count most, and later all count nearly the same."""
    return torch.lerp(errors.mean(), weighted_mean(errors, scores), math.exp(-progress))


def anatomy(prior: PosePrior, logits: Tensor) -> Tensor:
    """Equation 8. The joints are centres of mass and not the highest cells, so the gradient reaches the heatmaps."""
    return prior(bone_vectors(heatmaps.locate(logits))).mean()


def retention(found: Prediction, before: Prediction, views: Views, settings: LossSettings) -> Tensor:
    """How far the heads other than the joints' are from what the starting model made of the same `views`."""
    everyone = torch.ones_like(views.present)
    as_before = replace(
        views,
        visible=before.visible.sigmoid(),
        whole=before.whole.sigmoid(),
        true_boxes=before.box,
        has_mask=everyone,
        is_whole=everyone,
        present=before.presence > 0,
    )
    terms = supervised_losses(found, as_before, settings)
    return torch.stack([term for name, term in terms.items() if name != "joints"]).sum()
