"""PyTorch: half precision on a GPU, and on the CPU for networks that cannot be converted."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor, nn

from gaitpoise.errors import GaitpoiseError
from gaitpoise.models.runtime import GPU_BATCH, Arrays, Runner

BATCH_SIZES = {"cuda": (32, GPU_BATCH), "mps": (2, 8, 32, GPU_BATCH)}
"""Batches are filled up to one of these, as a GPU takes up to seconds to plan its kernels for each new size."""

_KEPT_PLANS = 8
_PLANNING = threading.Lock()
"""Loading kernels can wait for the whole GPU, which would spoil another thread's recording."""

Layout = tuple[tuple[tuple[int, ...], np.dtype], ...]
"""The shape and type of each input."""


class TorchRunner(Runner):
    """`device` may name one GPU of several, as in `cuda:1`. See `Recipe` for `replayable`."""

    def __init__(self, network: nn.Module, device: str, batched: bool = True, replayable: bool = False) -> None:
        self._device = torch.device(device)
        self._batch_sizes = BATCH_SIZES.get(self._device.type, ()) if batched else ()
        self._most = max(self._batch_sizes, default=2**30)
        """The largest batch that has not run out of memory."""
        self._stream = torch.cuda.Stream(self._device) if self._device.type == "cuda" else None
        """Its own, so that networks run side by side."""
        with torch.cuda.stream(self._stream):
            network = network.to(self._device).eval()
        self._plan = lru_cache(_KEPT_PLANS)(partial(_Plan, network, self._device, replayable))

    def each(self, batches: Iterable[Arrays]) -> Iterator[list[np.ndarray]]:
        running = None
        for inputs in batches:  # The next batch is made while the GPU works on one, and runs while that is used.
            earlier, running = running, self._start(inputs)
            if earlier:
                yield earlier.result()
        if running:
            yield running.result()

    def _start(self, inputs: Arrays) -> "_Running":
        count = len(inputs[0])
        while True:
            size = min(next((size for size in self._batch_sizes if size >= count), count), self._most)
            try:
                with torch.inference_mode(), torch.cuda.stream(self._stream):
                    plan = self._plan(tuple(((size, *array.shape[1:]), array.dtype) for array in inputs))
                    parts = [plan([array[first : first + size] for array in inputs]) for first in range(0, count, size)]
                    return _Running(parts, self._device)
            except torch.OutOfMemoryError:
                if size == 1:
                    raise GaitpoiseError("The GPU is out of memory. Use fewer --workers, or --device cpu.") from None
                self._most = size // 2
                self._plan.cache_clear()


class _Plan:
    """A network with inputs of one layout. On CUDA its kernels can be recorded, and then launch as one."""

    def __init__(self, network: nn.Module, device: torch.device, replayable: bool, layout: Layout) -> None:
        self._network, self._kind = network, device.type
        self._inputs = [torch.from_numpy(np.zeros(*each)).to(device) for each in layout]
        self._graph = None
        if device.type == "cuda":
            with _PLANNING:
                self._forward()  # Kernels are loaded and planned in a first pass, which cannot be recorded.
                if replayable:
                    self._graph, self._outputs = self._record()

    def _record(self) -> tuple[torch.cuda.CUDAGraph, list[Tensor]]:
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin(capture_error_mode="thread_local")
        try:
            return graph, self._forward()
        finally:
            graph.capture_end()

    def __call__(self, arrays: Arrays) -> list[Tensor]:
        """On CUDA this returns at once, with outputs in main memory that are yet to be filled."""
        count, unawaited = len(arrays[0]), self._kind == "cuda"
        for place, array in zip(self._inputs, arrays, strict=True):
            staged = torch.empty(array.shape, dtype=place.dtype, pin_memory=unawaited)
            staged.numpy()[:] = array
            place[:count].copy_(staged, non_blocking=unawaited)
        if self._graph:
            self._graph.replay()
        outputs = self._outputs if self._graph else self._forward()
        return [output[:count].to("cpu", non_blocking=unawaited) for output in outputs]

    def _forward(self) -> list[Tensor]:
        with torch.autocast(self._kind, torch.float16, enabled=self._kind != "cpu", cache_enabled=False):
            return [output.contiguous() for output in self._network(*self._inputs)]


class _Running:
    def __init__(self, parts: Sequence[list[Tensor]], device: torch.device) -> None:
        self._parts = parts
        self._done = torch.cuda.current_stream().record_event() if device.type == "cuda" else None

    def result(self) -> list[np.ndarray]:
        if self._done:
            self._done.synchronize()
        return [np.concatenate([piece.numpy() for piece in pieces]) for pieces in zip(*self._parts, strict=True)]
