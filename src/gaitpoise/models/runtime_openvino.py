"""OpenVINO on the CPU. It picks the precision itself: bfloat16 or float16 where native, else float32."""

import os
import shutil
import subprocess
import sys
import warnings
from contextlib import suppress

import cloudpickle
import numpy as np

from gaitpoise.files import atomic
from gaitpoise.models.runtime import Recipe, cache_folder

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # The import itself would send an event.

import openvino

CORE = openvino.Core()

KEPT = 10
"""How many other conversions stay in the cache when one is added: those used last."""

_IN_CHILD = "import pickle, sys, torch; convert, recipe = pickle.load(sys.stdin.buffer); convert(recipe)"


def converted(recipe: Recipe) -> openvino.Model:
    """The network as an OpenVINO graph, from the cache if it is there."""
    path = cache_folder() / "openvino" / f"{recipe.key}-{openvino.__version__.split('-')[0]}" / "model.xml"
    if not path.exists() and "torch" not in sys.modules:
        # PyTorch and its trace would hold on to a gigabyte. If the child fails, its error comes again below.
        job = cloudpickle.dumps((converted, recipe))
        subprocess.run([sys.executable, "-P", "-c", _IN_CHILD], input=job, capture_output=True)
    with suppress(OSError):
        os.utime(path.parent)
    with suppress(RuntimeError):  # Absent or damaged.
        return CORE.read_model(path)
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

    def __init__(self, model: openvino.Model, background: bool = False) -> None:
        batched = model.input(0).partial_shape[0].is_dynamic
        options = {"PERFORMANCE_HINT": "THROUGHPUT" if batched else "LATENCY", "ENABLE_CPU_PINNING": False}
        if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
            options["INFERENCE_NUM_THREADS"] = threads
        elif background:
            options["INFERENCE_NUM_THREADS"] = str(max(1, CORE.get_property("CPU", "RANGE_FOR_STREAMS")[1] // 2))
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
