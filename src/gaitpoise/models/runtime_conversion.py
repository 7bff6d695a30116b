"""From PyTorch to an OpenVINO graph, once for each network and kind of processor."""

import os
import shutil
import subprocess
import sys
import warnings
import zlib
from contextlib import ExitStack, suppress
from pathlib import Path

import cloudpickle
from filelock import FileLock

from gaitpoise.files import atomic
from gaitpoise.models.runtime import Recipe, cache_folder, digest
from gaitpoise.models.runtime_openvino import CORE, openvino
from gaitpoise.terminal import console

KEPT = 16
"""How many conversions stay in the cache: those used last."""

_IN_CHILD = "import pickle, sys, torch; convert, *arguments = pickle.load(sys.stdin.buffer); convert(*arguments)"


def conversion_folder(recipe: Recipe) -> Path:
    processor = [CORE.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    code = digest([Path(__file__).with_name("runtime_precision.py")])
    setting = zlib.crc32(repr([openvino.__version__, processor, code]).encode())
    return cache_folder() / "openvino" / f"{recipe.key}-{setting:08x}"


def converted(recipe: Recipe, folder: Path) -> openvino.Model:
    """The network as an OpenVINO graph, from `folder` if it is there."""
    path = folder / "model.xml"
    with ExitStack() as stack:
        if not path.exists():
            console.print("Preparing a network for this processor. That is done once.")
            with suppress(OSError):  # One at a time, so that no two processes do the same, or take the memory at once.
                path.parents[1].mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(path.parents[1] / ".lock"))
        if not path.exists() and "torch" not in sys.modules:
            # PyTorch and its trace would hold on to a gigabyte. If the child fails, its error comes again below.
            job = cloudpickle.dumps((_convert, recipe, path))
            subprocess.run([sys.executable, "-P", "-c", _IN_CHILD], input=job, capture_output=True)
        with suppress(OSError):
            os.utime(path.parent)
        with suppress(RuntimeError):  # Absent or damaged.
            return CORE.read_model(path)
        return _convert(recipe, path)


def _convert(recipe: Recipe, path: Path) -> openvino.Model:
    from gaitpoise.models.runtime_precision import fastest

    model = fastest(_trace(recipe), recipe.trial) if recipe.trial else _trace(recipe)
    shutil.rmtree(path.parent, ignore_errors=True)
    # A cache that is read-only or full only costs time.
    with suppress(OSError, RuntimeError), atomic(path.parent) as folder:
        folder.mkdir()
        openvino.save_model(model, folder / path.name, compress_to_fp16=False)
        for stale in sorted(path.parents[1].glob("[!.]*"), key=os.path.getmtime)[: -KEPT + 1]:
            shutil.rmtree(stale)
    with suppress(RuntimeError):  # Saving alters which layers fuse, so all runs must start from the saved graph.
        return CORE.read_model(path)
    return model


def _trace(recipe: Recipe) -> openvino.Model:
    import torch

    network, example = recipe.build(), tuple(map(torch.from_numpy, recipe.example))
    inputs = [(list(shape), array.dtype.type) for shape, array in zip(recipe.shapes, recipe.example, strict=True)]
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        return openvino.convert_model(network, example_input=example, input=inputs, share_weights=False)
