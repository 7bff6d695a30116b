"""Tracked, whole-body silhouettes from video, even where people are partly hidden."""

import lazy_loader

__version__ = "0.1.0"

# The public names are those of __init__.pyi. They load on first use, so that importing the package is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
