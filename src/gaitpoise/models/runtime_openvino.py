"""OpenVINO on the CPU. It picks the precision itself: bfloat16 or float16 where native, else float32."""

import os
import shutil
import warnings
from contextlib import suppress

import numpy as np

from gaitpoise.files import atomic
from gaitpoise.models.runtime import Recipe, cache_folder

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # The import itself would send an event.

import openvino

CORE = openvino.Core()

KEPT = 10
"""How many other conversions stay in the cache when one is added: those used last."""


def converted(recipe: Recipe) -> openvino.Model:
    """The network as an OpenVINO graph, from the cache if it is there."""
    path = cache_folder() / "openvino" / f"{recipe.key}-{openvino.__version__.split('-')[0]}" / "model.xml"
    with suppress(RuntimeError):  # Absent or damaged.
        model = CORE.read_model(path)
        with suppress(OSError):
            os.utime(path.parent)
        return model
    model = _convert(recipe)
    shutil.rmtree(path.parent, ignore_errors=True)
    # A cache that is read-only, full, or filled by another process meanwhile only costs time.
    with suppress(OSError, RuntimeError), atomic(path.parent) as folder:
        folder.mkdir()
        openvino.save_model(model, folder / path.name, compress_to_fp16=False)
        for stale in sorted(path.parents[1].glob("[!.]*"), key=os.path.getmtime)[:-KEPT]:
            shutil.rmtree(stale)
    return model


def _convert(recipe: Recipe) -> openvino.Model:
    import torch

    network, example = recipe.build(), tuple(map(torch.from_numpy, recipe.example))
    inputs = [(list(shape), array.dtype.type) for shape, array in zip(recipe.shapes, recipe.example, strict=True)]
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        return openvino.convert_model(network, example_input=example, input=inputs, share_weights=False)


class OpenVinoRunner:
    """Shares a batch out among the cores, which is faster for small networks than splitting each layer."""

    def __init__(self, model: openvino.Model) -> None:
        batched = model.input(0).partial_shape[0].is_dynamic
        options = {"PERFORMANCE_HINT": "THROUGHPUT" if batched else "LATENCY", "ENABLE_CPU_PINNING": False}
        if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
            options["INFERENCE_NUM_THREADS"] = threads
        compiled = CORE.compile_model(model, "CPU", options)
        count = compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        self._requests = [compiled.create_infer_request() for _ in range(count)]

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        requests = self._requests[: len(inputs[0])]
        for request, *share in zip(requests, *(np.array_split(array, len(requests)) for array in inputs), strict=True):
            request.start_async(share)
        for request in requests:
            request.wait()
        shares = [[tensor.data for tensor in request.output_tensors] for request in requests]
        return [np.concatenate(parts) for parts in zip(*shares, strict=True)]
