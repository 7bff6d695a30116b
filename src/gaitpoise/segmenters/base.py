"""What every segmenter offers."""

from typing import Protocol

import numpy as np
from torch import Tensor


class Segmenter(Protocol):
    batch_size: int
    """How many pictures are worth giving at once."""

    def __call__(self, images: Tensor, boxes: np.ndarray) -> Tensor:
        """Logits `[N, H, W]` of the person in each of `boxes` `[N, 4]`. `images` is RGB 0..255 `[N, 3, H, W]`."""
