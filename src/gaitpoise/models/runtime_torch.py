"""PyTorch: half precision on a GPU, and on the CPU for networks that cannot be converted."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor, nn

from gaitpoise.errors import GaitpoiseError
from gaitpoise.models.runtime import Arrays, Runner

BATCH_SIZES = {"cuda": (32, 128), "mps": (2, 8, 32, 128)}
"""Batches are filled up to one of these, as a GPU takes up to seconds to plan its kernels for each new size."""


class TorchRunner(Runner):
    def __init__(self, network: nn.Module, device: str, batched: bool = True) -> None:
        self._device = device
        self._batch_sizes = BATCH_SIZES.get(device, ()) if batched else ()
        self._network = network.to(device).eval()
        self._most = 2**30
        """The largest batch that has not run out of memory."""

    def each(self, batches: Iterable[Arrays]) -> Iterator[list[np.ndarray]]:
        running = None
        for inputs in batches:  # The next batch is made while the GPU works on one, and runs while that is used.
            done = running and [output.cpu().numpy() for output in running]
            running = self._start(inputs)
            if done:
                yield done
        if running:
            yield [output.cpu().numpy() for output in running]

    def _start(self, inputs: Arrays) -> list[Tensor]:
        count = len(inputs[0])
        while True:
            size = min(next((size for size in self._batch_sizes if size >= count), count), self._most)
            try:
                parts = [self._run(inputs, np.arange(first, first + size) % count) for first in range(0, count, size)]
                return [torch.cat(pieces)[:count] for pieces in zip(*parts, strict=True)]
            except torch.OutOfMemoryError:
                if size == 1:
                    raise GaitpoiseError("The GPU is out of memory. Use fewer --workers, or --device cpu.") from None
                self._most = size // 2

    def _run(self, inputs: Arrays, rows: np.ndarray) -> tuple[Tensor, ...]:
        with torch.inference_mode(), torch.autocast(self._device, torch.float16, enabled=self._device != "cpu"):
            return self._network(*(torch.from_numpy(array[rows]).to(self._device) for array in inputs))
