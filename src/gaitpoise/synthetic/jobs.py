"""Spreads rendering over processes, into a folder that appears only once it is complete."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import atomic
from gaitpoise.terminal import progress_bar

Shared = TypeVar("Shared")
Result = TypeVar("Result")

_WORKER_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"),
    # Otherwise glibc hands each large temporary array back to the system, and pays page faults for the next.
    **dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(2**25)),
}


@contextmanager
def fresh_folder(output: Path) -> Iterator[Path]:
    """Yield a folder to fill, which then becomes `output`. That must be new or empty."""
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise GaitpoiseError(f"{output} already exists and is not an empty folder. Choose another, or remove it.")
    output = output.resolve()
    with atomic(output) as folder:
        folder.mkdir()
        yield folder
        if output.exists():
            output.rmdir()


def run_jobs(
    work: Callable[[Shared, int], Result], shared: Shared, jobs: Sequence[int], workers: int | None, title: str
) -> list[Result]:
    """`work(shared, job)` for each job, in order. The default is a worker for each core; a lone one is this process."""
    workers = min(workers or _cores(), len(jobs))
    with progress_bar() as bar:
        if workers == 1:
            return [work(shared, job) for job in bar.track(jobs, description=title)]
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
        try:
            with _environment(_WORKER_ENVIRONMENT):
                results = pool.map(partial(work, shared), jobs, chunksize=min(16, 1 + len(jobs) // (32 * workers)))
            return list(bar.track(results, len(jobs), description=title))
        finally:
            pool.shutdown(cancel_futures=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)
