"""PyTorch: half precision on a GPU, and on the CPU for networks that cannot be converted."""

import numpy as np
import torch
from torch import nn

BATCH_SIZES = {"cuda": (32, 128), "mps": (2, 8, 32, 128)}
"""Batches are filled up to one of these, as a GPU takes up to seconds to plan its kernels for each new size."""


class TorchRunner:
    def __init__(self, network: nn.Module, device: str, batched: bool = True) -> None:
        self._device = device
        self._batch_sizes = BATCH_SIZES.get(device, ()) if batched else ()
        self._network = network.to(device).eval()

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        count, on_gpu = len(inputs[0]), self._device != "cpu"
        rows = np.arange(next((size for size in self._batch_sizes if size >= count), count)) % count
        with torch.inference_mode(), torch.autocast(self._device, torch.float16, enabled=on_gpu):
            outputs = self._network(*(torch.from_numpy(array[rows]).to(self._device) for array in inputs))
            return [output[:count].cpu().numpy() for output in outputs]
