"""POISE's equations 2 and 3. All take logits `[N, H, W]` of the whole body, and average over every pixel."""

from torch import Tensor
from torch.nn import functional


def segmentation_loss(logits: Tensor, segmented: Tensor) -> Tensor:
    """Equation 2a on the foreground alone, since the segmenter takes hidden parts for background."""
    return (functional.softplus(-logits) * segmented).mean()


def pose_loss(logits: Tensor, posed: Tensor) -> Tensor:
    """Equation 2b. `posed` is Pose2Sil's 0..1 output."""
    return functional.binary_cross_entropy_with_logits(logits, posed)


def pseudo_label_loss(logits: Tensor, confidence: float) -> Tensor:
    """Equation 3: each pixel that the model is sure of, either way, is trained towards that answer."""
    sure = logits.detach().abs().sigmoid() > confidence
    return (functional.softplus(-logits.abs()) * sure).mean()
