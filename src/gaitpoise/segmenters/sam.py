"""SAM 2.1, prompted with the box."""

import numpy as np
import torch
from torch import Tensor

from gaitpoise.models.sam import Sam
from gaitpoise.warping import to_device


class SamSegmenter:
    """Of SAM's three candidates, takes the one that it rates highest."""

    def __init__(self, name: str, device: torch.device) -> None:
        self._sam = Sam(device, name)
        self.batch_size = 32 if device.type == "cuda" else 1

    def __call__(self, images: Tensor, boxes: np.ndarray) -> Tensor:
        candidates, ratings = self._sam(images, to_device(boxes, images))
        return candidates.take_along_dim(ratings.argmax(1).view(-1, 1, 1, 1), 1)[:, 0]
