"""A person network's visible head."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from gaitpoise.models.frozen import FrozenNetwork


class HeadSegmenter:
    batch_size = 32

    def __init__(self, folder: Path, device: torch.device) -> None:
        self._network = FrozenNetwork(folder, device, mirror=True)

    def __call__(self, images: Tensor, boxes: np.ndarray) -> Tensor:
        return self._network(images, boxes).visible
