"""Supervised losses. Each takes from a view only the labels that its set has."""

import torch
from torch import Tensor
from torch.nn import functional

from gaitpoise.models import heatmaps
from gaitpoise.models.person import Prediction
from gaitpoise.training.settings import LossSettings
from gaitpoise.training.views import Views


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """Zero where nothing has weight."""
    return (values * weights).sum() / weights.sum().clamp(min=1e-6)


def mask_error(logits: Tensor, truth: Tensor) -> Tensor:
    """`[N]`: cross-entropy, plus the soft IoU error, which keeps thin and small people from counting for less."""
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none").mean((1, 2))
    found = logits.sigmoid()
    both = (found * truth).sum((1, 2))
    return 2 * entropy + 0.5 * (1 - (both + 50) / (found.sum((1, 2)) + truth.sum((1, 2)) - both + 50))


def joint_error(logits: Tensor, points: Tensor, squared: bool = False) -> Tensor:
    """`[N, K]`, between predicted heatmaps and Gaussians at `points` `[N, K, 2+]`.

    `squared` is the papers' squared distance. The default, the Kullback-Leibler divergence, has the same minimum and
    keeps its gradient when the prediction is far off.
    """
    truth = heatmaps.draw(points, logits.shape[2:])
    if squared:
        return (heatmaps.from_logits(logits) - truth).square().sum((2, 3))
    truth = functional.normalize(truth.flatten(2), p=1, dim=2)
    return (torch.xlogy(truth, truth) - truth * logits.float().flatten(2).log_softmax(2)).sum(2)


def supervised_losses(found: Prediction, views: Views, settings: LossSettings) -> dict[str, Tensor]:
    """The weighted terms of every head."""
    # Of a person who is not known to be whole, all that is sure is that the mask lies within the body.
    missed = (functional.softplus(-found.whole) * views.whole).mean((1, 2))
    whole = torch.where(views.is_whole, mask_error(found.whole, views.whole), missed)
    findable = views.present | (views.whole.amax((1, 2)) == 0)
    length = (views.true_boxes[:, 2:] - views.true_boxes[:, :2]).amax(1)
    box = (found.box - views.true_boxes).abs().mean(1) / length
    labelled = views.joints[..., 2] * views.present[:, None]
    joints = joint_error(found.heatmaps, views.joints, settings.squared_heatmaps)
    presence = functional.binary_cross_entropy_with_logits(found.presence, views.present.float())
    return {
        "visible": settings.visible * weighted_mean(mask_error(found.visible, views.visible), views.has_mask),
        "whole": settings.whole * weighted_mean(whole, views.has_mask & findable),
        "joints": settings.joints * weighted_mean(joints, labelled),
        "box": settings.box * weighted_mean(box, views.is_whole & views.present),
        "presence": settings.presence * presence,
    }
