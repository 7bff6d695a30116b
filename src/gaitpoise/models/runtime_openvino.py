"""Running a graph through OpenVINO on the CPU."""

import io
import os
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np

from gaitpoise.files import atomic
from gaitpoise.models.runtime import Arrays, Runner
from gaitpoise.parallel.processes import cores

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # The import itself would send an event.

import openvino

CORE = openvino.Core()

EXACT = "gaitpoise_float32"
"""Marks a graph that needs float32. For others, OpenVINO takes bfloat16 or float16 where the processor has it."""

MOST_THREADS = 8
"""More than one Python thread can feed."""

_QUEUED_PER_STREAM = 4
_GROUP = 4
"""A group of crops shares each layer's weights while they are in the cache. Larger groups gain no more."""


class OpenVinoRunner(Runner):
    """Small networks run on one core each, side by side, which is faster than splitting their layers.

    They are compiled for each length of batch, as fixed shapes run much faster. Any other network takes half the cores.
    It runs beside the small ones, and threads that compete wait by spinning.
    """

    def __init__(self, model: openvino.Model, side_by_side: bool = False, folder: Path | None = None) -> None:
        """Compiled forms are kept in `folder`, which must belong to this graph and this kind of processor."""
        self._model, self._fixes, self._folder = model, side_by_side, folder
        self._splits = model.input(0).partial_shape[0].is_dynamic
        threads = min(cores() if self._splits else max(cores() // 2, 1), MOST_THREADS)
        self._streams = threads if self._splits else 1
        options = {"NUM_STREAMS": self._streams, "INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        self._options = options | ({"INFERENCE_PRECISION_HINT": "f32"} if model.has_rt_info(EXACT) else {})
        self._compiled = {1: self._compile(1)}
        self._idle: dict[int, list[openvino.InferRequest]] = defaultdict(list)

    def batches(self, count: int) -> list[slice]:
        """Pairs of groups, then single items. The cores have no say, as a batch's length can change the last bit."""
        grouped = count - count % (2 * _GROUP)
        starts = [*range(0, grouped, _GROUP), *range(grouped, count + 1)]
        return [slice(*ends) for ends in pairwise(starts)]

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        parts = min(len(inputs[0]), self._streams)
        shares = self.each(zip(*(np.array_split(array, parts) for array in inputs), strict=True))
        return [np.concatenate(pieces) for pieces in zip(*shares, strict=True)]

    def each(self, batches: Iterable[Arrays]) -> Iterator[list[np.ndarray]]:
        running: deque[tuple[int, openvino.InferRequest]] = deque()
        for inputs in batches:
            running.append(self._start(inputs))
            if len(running) >= _QUEUED_PER_STREAM * self._streams:
                yield self._finish(*running.popleft())
        while running:
            yield self._finish(*running.popleft())

    def _compile(self, length: int) -> openvino.CompiledModel:
        model, name = self._model, f"compiled-{length}-{self._options['INFERENCE_NUM_THREADS']}.bin"
        kept = self._folder / name if self._folder and self._folder.is_dir() else None
        if kept:
            with suppress(OSError, RuntimeError):  # Absent or damaged.
                return CORE.import_model(io.BytesIO(kept.read_bytes()), "CPU", self._options)
        if self._fixes:
            model = model.clone()
            model.reshape({one: [length, *list(one.partial_shape)[1:]] for one in model.inputs})
        compiled = CORE.compile_model(model, "CPU", self._options)
        if kept:
            with suppress(OSError), atomic(kept) as partial:
                partial.write_bytes(compiled.export_model().getbuffer())
        return compiled

    def _start(self, inputs: Arrays) -> tuple[int, openvino.InferRequest]:
        length = len(inputs[0]) if self._fixes else 1
        if length not in self._compiled:
            self._compiled[length] = self._compile(length)
        try:
            request = self._idle[length].pop()
        except IndexError:
            request = self._compiled[length].create_infer_request()
        request.start_async(list(inputs))
        return length, request

    def _finish(self, length: int, request: openvino.InferRequest) -> list[np.ndarray]:
        request.wait()
        outputs = [tensor.data.copy() for tensor in request.output_tensors]
        self._idle[length].append(request)
        return outputs
