"""Running a graph through OpenVINO on the CPU."""

import os
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from gaitpoise.models.runtime import Arrays, Runner
from gaitpoise.parallel.processes import cores

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # The import itself would send an event.

import openvino

CORE = openvino.Core()

EXACT = "gaitpoise_float32"
"""Marks a graph that needs float32. For others, OpenVINO takes bfloat16 or float16 where the processor has it."""

MOST_THREADS = 8
"""More than one Python thread can feed."""

_QUEUED_PER_STREAM = 8


class OpenVinoRunner(Runner):
    """Small networks run on one core each, side by side, which is faster than splitting their layers.

    Any other network takes half the cores. It runs beside the small ones, and threads that compete wait by spinning.
    """

    def __init__(self, model: openvino.Model, side_by_side: bool = False) -> None:
        self._splits = model.input(0).partial_shape[0].is_dynamic
        side_by_side |= self._splits
        threads = min(cores() if side_by_side else max(cores() // 2, 1), MOST_THREADS)
        self._streams = threads if side_by_side else 1
        options = {"NUM_STREAMS": self._streams, "INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        exact = {"INFERENCE_PRECISION_HINT": "f32"} if model.has_rt_info(EXACT) else {}
        self._compiled = CORE.compile_model(model, "CPU", options | exact)
        self._idle: list[openvino.InferRequest] = []

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        parts = min(len(inputs[0]), self._streams) if self._splits else 1
        shares = self.each(zip(*(np.array_split(array, parts) for array in inputs), strict=True))
        return [np.concatenate(pieces) for pieces in zip(*shares, strict=True)]

    def each(self, batches: Iterable[Arrays]) -> Iterator[list[np.ndarray]]:
        running: deque[openvino.InferRequest] = deque()
        for inputs in batches:
            running.append(self._start(inputs))
            if len(running) >= _QUEUED_PER_STREAM * self._streams:
                yield self._finish(running.popleft())
        while running:
            yield self._finish(running.popleft())

    def _start(self, inputs: Arrays) -> openvino.InferRequest:
        try:
            request = self._idle.pop()
        except IndexError:
            request = self._compiled.create_infer_request()
        request.start_async(list(inputs))
        return request

    def _finish(self, request: openvino.InferRequest) -> list[np.ndarray]:
        request.wait()
        self._idle.append(request)
        return [tensor.data.copy() for tensor in request.output_tensors]
