"""Tracked, whole-body silhouettes from video, even where people are partly hidden."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Public name -> its module. Names load on first use, so that importing the package does not import torch.
_HOMES = {
    "GaitpoiseError": "errors",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
