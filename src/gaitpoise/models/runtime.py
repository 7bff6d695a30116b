"""Running a network fast: through OpenVINO on the CPU, and PyTorch in half precision on a GPU.

A conversion to OpenVINO is cached, so later runs on the CPU do not import PyTorch at all.
"""

import ctypes
import hashlib
import os
import platform
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gaitpoise.files import sha256

if TYPE_CHECKING:
    from torch import nn

Runner = Callable[..., list[np.ndarray]]
"""Takes a network's inputs and gives its outputs, all with the batch as their first axis."""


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


def cache_folder() -> Path:
    """Where converted and downloaded models are kept. It can be deleted at any time."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gaitpoise"
    return Path(os.environ.get("GAITPOISE_CACHE") or default)


def digest(files: Iterable[Path]) -> str:
    """One SHA-256 for the contents of several files."""
    return hashlib.sha256("".join(map(sha256, files)).encode()).hexdigest()


def resolve_device(name: str) -> str:
    """`choose_device`, without the second that importing PyTorch takes on a machine that has no GPU driver."""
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


def load_runner(recipe: Recipe, device: str, background: bool = False) -> Runner:
    """A `background` network runs beside others and takes half the cores, as threads that compete wait by spinning."""
    if device == "cpu" and recipe.key:
        from gaitpoise.models.runtime_openvino import OpenVinoRunner, converted

        return OpenVinoRunner(converted(recipe), background)
    from gaitpoise.models.runtime_torch import TorchRunner

    return TorchRunner(recipe.build(), device, batched=recipe.shapes[0][0] == -1)
