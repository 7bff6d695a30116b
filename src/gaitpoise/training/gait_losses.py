"""GaitBase's two losses, each taken per strip and then averaged."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gaitpoise.warping import to_device

MARGIN = 0.2
SCALE = 16
SMOOTHING = 0.1


def triplet_loss(embeddings: Tensor, labels: np.ndarray) -> Tensor:
    """The mean of the non-zero terms among all triplets of `[N, channels, parts]`. An anchor is its own positive."""
    strips = embeddings.float().permute(2, 0, 1)
    lengths = strips.square().sum(2)
    squares = lengths[:, :, None] + lengths[:, None] - 2 * strips @ strips.mT
    others = to_device(~np.eye(len(labels), dtype=bool), strips)
    distances = squares.clamp(min=1e-12).sqrt() * others
    same = labels[:, None] == labels
    anchors, positives = np.nonzero(same)
    negatives = to_device(~same[anchors], strips)
    from_anchor = distances.index_select(1, to_device(anchors, strips))
    to_positive = from_anchor.gather(2, to_device(positives, strips)[None, :, None].expand(len(strips), -1, 1))
    terms = (MARGIN + to_positive - from_anchor).relu() * negatives
    return (terms.sum((1, 2)) / torch.count_nonzero(terms, (1, 2)).clamp(min=1)).mean()


def identity_loss(cosines: Tensor, labels: np.ndarray) -> Tensor:
    """Smoothed cross-entropy of `[N, subjects, parts]` cosines."""
    logits = SCALE * cosines.float().transpose(1, 2).flatten(0, 1)
    return functional.cross_entropy(
        logits, to_device(labels.repeat(cosines.shape[2]), logits), label_smoothing=SMOOTHING
    )
