"""Doing independent jobs, such as videos, on all of this machine or on a Ray cluster."""

import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import lru_cache, partial
from queue import SimpleQueue
from typing import Any, TypeVar

import cloudpickle
import psutil

from gaitpoise.parallel.processes import cores, gpus, helper
from gaitpoise.parallel.threads import pipelining

Job = TypeVar("Job")
Done = TypeVar("Done")

ALONE_S = 2.0
"""Helpers start once the work has lasted this long, as starting one takes about as long."""

WORKER_BYTES, WORKER_GPU_BYTES = 2 * 2**30, 4 * 2**30
"""The free memory that each worker is given."""


def spread(
    jobs: Sequence[Job],
    work: Callable[[Job], Done],
    start: Callable[[], Callable[[Job], Done]],
    *,
    device: str,
    workers: int | None = None,
    ray: str | None = None,
    cores_each: int = 1,
) -> Generator[tuple[Job, Done], None, None]:
    """Each job with its result, as they finish. A job's exception is raised here. That, or closing, ends the others.

    This process calls `work`. Every other calls `start` once to get its own, so `start`, jobs and results must pickle.
    A job whose worker dies is done again, and must allow for that. `workers` is the number of local processes, this
    one included; by default as many as the cores and the free memory allow. With `ray`, the cluster does all jobs.
    """
    remote = partial(_work_elsewhere, cloudpickle.dumps(start), os.getcwd())  # noqa: PTH109
    if ray:
        from gaitpoise.parallel.cluster import on_cluster

        return on_cluster(jobs, remote, ray, device)
    workers = workers or min(cores() // cores_each, _fitting_in_memory(device))
    return _on_this_machine(jobs, partial(_work_here, work), remote, min(workers, len(jobs)), device)


def _fitting_in_memory(device: str) -> int:
    fitting = psutil.virtual_memory().available // WORKER_BYTES
    if count := len(gpus(device)):
        import torch

        return min(fitting, count * max(torch.cuda.mem_get_info()[0] // WORKER_GPU_BYTES, 1))
    return fitting


def _on_this_machine(
    jobs: Sequence[Job], work: Callable[[Job], Done], remote: Callable[[Job], Done], workers: int, device: str
) -> Generator[tuple[Job, Done], None, None]:
    waiting, over = deque(jobs), Future[Any]()
    returned: SimpleQueue[tuple[Job, Future[Done] | None]] = SimpleQueue()

    def feed(number: int) -> None:
        """Keep one helper busy. The job of one that dies comes back without a result."""
        if wait([over], ALONE_S).done or not waiting:
            return
        with helper(number, max(cores() // workers, 1), device) as process, suppress(IndexError):
            wait([over, process.submit(int)], return_when=FIRST_COMPLETED)
            alive = True
            while alive and not over.done():
                job, future = waiting.popleft(), None
                with suppress(BrokenProcessPool):
                    wait([over, future := process.submit(remote, job)], return_when=FIRST_COMPLETED)
                alive = future is not None and future.done() and not isinstance(future.exception(), BrokenProcessPool)
                returned.put((job, future if alive else None))

    def take() -> tuple[Job, Future[Done] | None]:
        with suppress(IndexError):
            if returned.empty():
                return waiting.popleft(), None
        return returned.get()

    with ThreadPoolExecutor(max(workers, 1), "feed") as threads:
        try:
            for number in range(1, workers):
                threads.submit(feed, number)
            for _ in jobs:
                job, future = take()
                yield job, future.result() if future else work(job)
        finally:
            over.set_result(None)


def _work_here(work: Callable[[Job], Done], job: Job) -> Done:
    with pipelining():
        return work(job)


def _work_elsewhere(start: bytes, folder: str, job: Any) -> Any:
    with suppress(OSError):  # On another machine. Absolute paths do without it.
        os.chdir(folder)
    return _work_here(_started(start, folder), job)


@lru_cache(1)
def _started(start: bytes, folder: str) -> Callable[[Any], Any]:
    return cloudpickle.loads(start)()
