"""Helper processes. They start afresh, so a script that uses gaitpoise needs no `__main__` guard."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import loky
import psutil

from gaitpoise.parallel import host

_KEEP_FREED_MEMORY = dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(2**25))
"""Otherwise glibc hands each large temporary array back to the system, and pays page faults for the next."""


def cores() -> int:
    """How many cores this process may keep busy: what its affinity, its container and `OMP_NUM_THREADS` allow."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(loky.cpu_count(), int(limit))) if limit.isdecimal() else loky.cpu_count()


def gpus(device: str) -> list[str]:
    """The GPUs that `device` stands for, as `CUDA_VISIBLE_DEVICES` names them."""
    if device != "cuda":
        return []
    import torch

    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[:count] if visible else list(map(str, range(count)))


@contextmanager
def helper(number: int, threads: int, device: str, line: host.Line | None = None) -> Iterator[loky.ProcessPoolExecutor]:
    """One process, which ends with the block or with this process. Helpers take the GPUs in turn; this is number 0."""
    environment = _KEEP_FREED_MEMORY | {"OMP_NUM_THREADS": str(threads)}
    environment["LOKY_MAX_MEMORY_LEAK_SIZE"] = str(2**60)  # It would take loaded models for a leak, and restart.
    if names := gpus(device):
        environment["CUDA_VISIBLE_DEVICES"] = names[number % len(names)]
    process = loky.ProcessPoolExecutor(1, initializer=_depend_on, initargs=(os.getpid(), line), env=environment)
    try:
        yield process
    finally:
        process.shutdown(kill_workers=True)


def _depend_on(parent: int, line: host.Line | None) -> None:
    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    host.line = line
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # A terminal sends Ctrl-C to all, and the parent deals with it.
    threading.Thread(target=watch, daemon=True).start()
