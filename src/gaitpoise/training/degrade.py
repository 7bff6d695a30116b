"""What real cameras do to a picture: other light and colour, grey, blur, low resolution and noise."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from gaitpoise.training.sampling import some
from gaitpoise.warping import to_device

_LUMA = np.array([0.299, 0.587, 0.114])


def degrade(images: Tensor, strength: float, rng: Generator) -> Tensor:
    """RGB 0..255 `[N, 3, H, W]`. A `strength` of 1 is the usual amount, and 0 changes nothing."""
    if not strength:
        return images
    images = _recolour(images, strength, rng)
    count, _, height, width = images.shape
    for least_shrink, most_shrink, share in ((1.2, 1.8, 0.14), (1.8, 2.6, 0.12), (2.6, 4.5, 0.07)):
        if len(rows := to_device(some(count, share * strength, rng), images)):
            shrink = rng.uniform(least_shrink, most_shrink)
            size = (round(height / shrink), round(width / shrink))
            small = functional.interpolate(images[rows], size, mode="bilinear", antialias=bool(rng.random() < 0.7))
            images[rows] = functional.interpolate(_noisy(small, 4, rng), (height, width), mode="bilinear")
    if len(rows := to_device(some(count, 0.06 * strength, rng), images)):
        reach = int(rng.integers(1, 5))
        images[rows] = functional.avg_pool2d(images[rows], (1, 2 * reach + 1), 1, (0, reach), count_include_pad=False)
    if len(rows := to_device(some(count, 0.15 * strength, rng), images)):
        images[rows] = _noisy(images[rows], 10, rng)
    return images.clamp_(0, 255)


def _noisy(images: Tensor, most_sigma: float, rng: Generator) -> Tensor:
    sigma = to_device(rng.uniform(0, most_sigma, (len(images), 1, 1, 1)), images)
    return torch.addcmul(images, torch.randn_like(images[:, :1]), sigma)


def _recolour(images: Tensor, strength: float, rng: Generator) -> Tensor:
    count = len(images)
    saturation = np.exp(rng.normal(0, 0.3 * strength, count)) * (rng.random(count) > 0.15 * strength)
    mixes = _LUMA + saturation[:, None, None] * (np.eye(3) - _LUMA)
    for row in some(count, 0.1 * strength, rng):
        mixes[row] = mixes[row, rng.permutation(3)]
    contrast = np.exp(rng.normal(-0.05 * strength, 0.25 * strength, (count, 1)))
    gains = contrast * np.exp(rng.normal(0, 0.06 * strength, (count, 3)) * (saturation[:, None] > 0))
    offsets = 114 * (1 - contrast) + rng.normal(0, 18 * strength, (count, 1))
    mixed = torch.einsum("noi,nihw->nohw", to_device(mixes * gains[..., None], images), images)
    return mixed.add_(to_device(offsets, images)[..., None, None]).clamp_(0, 255)
