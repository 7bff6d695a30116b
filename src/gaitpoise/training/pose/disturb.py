"""Two ways from UDAPE to make the student's pictures harder than the teacher's."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from gaitpoise.occlusion import layers
from gaitpoise.warping import to_device


def align_style(images: Tensor, styles: Tensor, share: float, rng: Generator) -> Tensor:
    """Move a `share` of `images` part of the way to the colours of `styles`: AdaIN, on pixels instead of features."""
    strength = rng.random(len(images)) * (rng.random(len(images)) < share)
    (spread, mean), (new_spread, new_mean) = (torch.std_mean(part, (2, 3), keepdim=True) for part in (images, styles))
    restyled = (images - mean) * ((new_spread + 1) / (spread + 1)).clamp(0.4, 2.5) + new_mean
    return torch.lerp(images, restyled, to_device(strength, images).view(-1, 1, 1, 1)).clamp_(0, 255)


def cover_joints(images: Tensor, points: np.ndarray, sure: np.ndarray, side: float, rng: Generator) -> Tensor:
    """In each picture that has any, put a square from elsewhere in it on one of the `sure` `[N, K]` of `points`."""
    count, size = len(images), images.shape[2:]
    chosen = (rng.random(sure.shape) * sure).argmax(1)
    centres = np.where(sure.any(1, keepdims=True), points[np.arange(count), chosen, :2], -2 * side)
    elsewhere = images.roll([int(length * rng.uniform(0.25, 0.75)) for length in size], (2, 3))
    return layers.paste(images, layers.patches(elsewhere, layers.Placement(size, centres, np.full((count, 2), side))))
