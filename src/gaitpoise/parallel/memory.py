"""Giving freed memory back to the system."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def release_freed_memory() -> None:
    """glibc keeps a heap for each thread, at the largest that it ever was. In a long video, that adds up."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
