"""Running a network fast: through OpenVINO on the CPU, and PyTorch in half precision on a GPU.

A conversion to OpenVINO is cached, so later runs on the CPU do not import PyTorch at all.
"""

import ctypes
import hashlib
import os
import platform
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import cloudpickle
import numpy as np

from gaitpoise.files import sha256
from gaitpoise.parallel import host

if TYPE_CHECKING:
    from torch import nn

Arrays = Sequence[np.ndarray]
"""A network's inputs or outputs, all with the batch as their first axis."""

GPU_BATCH = 128

_BUILDING = threading.Lock()
"""Transformers changes PyTorch's globals while it builds a network."""


class Runner(ABC):
    """A network that is ready to run. On a GPU, it is for one thread at a time."""

    @abstractmethod
    def each(self, batches: Iterable[Arrays]) -> Iterator[list[np.ndarray]]:
        """The outputs for each batch. Later batches are under way while the caller deals with earlier ones."""

    def batches(self, count: int) -> list[slice]:
        """The best way to divide `count` items among calls of a `side_by_side` network."""
        return [slice(start, start + GPU_BATCH) for start in range(0, count, GPU_BATCH)]

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        (outputs,) = self.each([inputs])
        return outputs


@dataclass(frozen=True)
class Trial:
    """How to find the fastest precision in which a network still gives its float32 answers."""

    samples: Callable[[], list[Arrays]]
    """Typical inputs. Half of them set the ranges for INT8, and the others are compared."""
    agree: Callable[[list[Arrays], list[Arrays]], bool]
    """Whether the outputs for all samples are close enough to the exact ones."""
    int8: Literal["convolutions", "dense"]
    """The layers that may run in INT8: all convolutions, or the 3x3 ones and the linear layers of a transformer."""


@dataclass(frozen=True)
class Recipe:
    """How to get a network, for when no conversion of it is at hand."""

    build: Callable[[], "nn.Module"]
    example: tuple[np.ndarray, ...]
    """Inputs to trace it with."""
    shapes: tuple[tuple[int, ...], ...]
    """The shape of each input, with -1 where it varies."""
    key: str | None
    """Changes whenever the network's weights or code do. None for a network that must not be traced."""
    trial: Trial | None = None
    replayable: bool = False
    """Whether a GPU may record its kernels: they follow from its inputs' shapes, and it never waits for a result.

    This must be certain, as a failed recording can crash PyTorch.
    """


def cache_folder() -> Path:
    """Where converted and downloaded models are kept. It can be deleted at any time."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gaitpoise"
    return Path(os.environ.get("GAITPOISE_CACHE") or default)


def digest(files: Iterable[Path]) -> str:
    """One SHA-256 for the contents of several files."""
    return hashlib.sha256("".join(map(sha256, files)).encode()).hexdigest()


def resolve_device(name: str) -> str:
    """`choose_device`, without the second that importing PyTorch takes on a machine that has no GPU driver."""
    if host.line:
        return host.line.device.partition(":")[0]
    if name == "cpu" or (name == "auto" and not _has_gpu_driver()):
        return "cpu"
    from gaitpoise.device import choose_device

    return choose_device(name).type


def _has_gpu_driver() -> bool:
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return Path("/dev/kfd").exists()  # AMD's driver, which PyTorch also calls cuda.
    return True


def load_runner(recipe: Recipe, device: str, side_by_side: bool = False) -> Runner:
    """On the CPU, the batches of a `side_by_side` network each get a core, as do the parts of another's batch."""
    if device == "cpu" and recipe.key:
        from gaitpoise.models.runtime_conversion import conversion_folder, converted
        from gaitpoise.models.runtime_openvino import OpenVinoRunner

        folder = conversion_folder(recipe)
        return OpenVinoRunner(converted(recipe, folder), side_by_side, folder)
    return _HostedRunner(recipe, host.line) if host.line else _torch_runner(recipe, device)


def _torch_runner(recipe: Recipe, device: str) -> Runner:
    with _BUILDING:
        from gaitpoise.models.runtime_torch import TorchRunner

        network = recipe.build()
    return TorchRunner(network, device, recipe.shapes[0][0] == -1, recipe.replayable)


class _HostedRunner(Runner):
    """It waits for each batch, as other helpers keep the GPU busy meanwhile."""

    def __init__(self, recipe: Recipe, line: host.Line) -> None:
        load = cloudpickle.dumps(partial(_torch_runner, recipe))
        self._key, self._joins = recipe.key or hashlib.sha256(load).hexdigest(), recipe.shapes[0][0] == -1
        self._line = line
        self._load: bytes | None = load

    def each(self, batches: Iterable[Arrays]) -> Iterator[list[np.ndarray]]:
        for inputs in batches:
            outputs, self._load = self._line.ask(self._key, self._load, self._joins, inputs), None
            yield outputs
