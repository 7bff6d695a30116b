"""PyTorch: half precision on a GPU, and on the CPU for networks that cannot be converted."""

import numpy as np
import torch
from torch import nn


class TorchRunner:
    def __init__(self, network: nn.Module, device: str) -> None:
        self._device = device
        self._network = network.to(device).eval()

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        count, on_gpu = len(inputs[0]), self._device != "cpu"
        # A GPU plans its kernels anew for each batch size, so batches are filled up to a power of two.
        rows = np.arange(1 << (count - 1).bit_length() if on_gpu else count) % count
        with torch.inference_mode(), torch.autocast(self._device, torch.float16, enabled=on_gpu):
            outputs = self._network(*(torch.from_numpy(array[rows]).to(self._device) for array in inputs))
            return [output[:count].cpu().numpy() for output in outputs]
