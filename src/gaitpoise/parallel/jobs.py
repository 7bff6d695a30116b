"""Doing independent jobs, such as videos, on all of this machine or on a Ray cluster."""

import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, suppress
from functools import lru_cache, partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import cloudpickle
import psutil

from gaitpoise.parallel.host import Line, hosting
from gaitpoise.parallel.processes import cores, gpus, helper
from gaitpoise.parallel.threads import pipelining

Job = TypeVar("Job")
Done = TypeVar("Done")

ALONE_S = 2.0
"""Helpers start once the work has lasted this long, as starting one takes about as long."""

WORKER_BYTES = 2 * 2**30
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
    gpu_bytes_each: int = 0,
) -> Generator[tuple[Job, Done], None, None]:
    """Each job with its result, as they finish. A job's exception is raised here. That, or closing, ends the others.

    This process calls `work`. Every other calls `start` once to get its own, so `start`, jobs and results must pickle.
    A job whose worker dies is done again, and must allow for that. `workers` is the number of local processes that
    do jobs; by default as many as the cores and the free memory allow. With a GPU and several of them, this process is
    not one, but runs their networks. `gpu_bytes_each` is for those that it cannot. With `ray`, the cluster does all.
    """
    remote = partial(_work_elsewhere, cloudpickle.dumps(start), os.getcwd())  # noqa: PTH109
    if ray:
        from gaitpoise.parallel.cluster import on_cluster

        return on_cluster(jobs, remote, ray, device)
    workers = min(workers or min(cores() // cores_each, _fitting_in_memory(device, gpu_bytes_each)), len(jobs))
    return _on_this_machine(jobs, partial(_work_here, work), remote, workers, device)


def _fitting_in_memory(device: str, gpu_bytes_each: int) -> int:
    fitting = psutil.virtual_memory().available // WORKER_BYTES
    if gpu_bytes_each and (count := len(gpus(device))):
        import torch

        return min(fitting, count * max(torch.cuda.mem_get_info()[0] // gpu_bytes_each, 1))
    return fitting


def _hosted_devices(device: str) -> list[str]:
    return [] if device == "cpu" else [f"{device}:{index}" for index in range(max(len(gpus(device)), 1))]


def _on_this_machine(
    jobs: Sequence[Job], work: Callable[[Job], Done], remote: Callable[[Job], Done], workers: int, device: str
) -> Generator[tuple[Job, Done], None, None]:
    waiting, over = deque(jobs), Future[Any]()
    returned: SimpleQueue[tuple[Job, Future[Done] | None]] = SimpleQueue()
    hosted = _hosted_devices(device) if workers > 1 else []

    def feed(number: int, line: Line | None) -> None:
        """Keep one helper busy. The job of one that dies comes back without a result."""
        if wait([over], 0 if hosted else ALONE_S).done or not waiting:
            return
        with helper(number, max(cores() // workers, 1), device, line) as process, suppress(IndexError):
            wait([over, process.submit(int)], return_when=FIRST_COMPLETED)
            if line:
                line.connection.close()  # The helper's copy is then the last, so the host notices its death.
            alive = True
            while alive and not over.done():
                job, future = waiting.popleft(), None
                with suppress(BrokenProcessPool):
                    wait([over, future := process.submit(remote, job)], return_when=FIRST_COMPLETED)
                alive = future is not None and future.done() and not isinstance(future.exception(), BrokenProcessPool)
                returned.put((job, future if alive else None))

    def take() -> tuple[Job, Future[Done] | None]:
        """A host leaves the jobs to its helpers while any is left, as its own would slow down its answers."""
        while hosted and not all(each.done() for each in feeding):
            with suppress(Empty):
                return returned.get(timeout=0.1)
        with suppress(IndexError):
            if returned.empty():
                return waiting.popleft(), None
        return returned.get()

    with ExitStack() as stack:
        lines = enumerate(stack.enter_context(hosting(hosted, workers))) if hosted else None
        threads = stack.enter_context(ThreadPoolExecutor(max(workers, 1), "feed"))
        stack.callback(over.set_result, None)
        feeding = [threads.submit(feed, *each) for each in lines or ((number, None) for number in range(1, workers))]
        for _ in jobs:
            job, future = take()
            yield job, future.result() if future else work(job)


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
