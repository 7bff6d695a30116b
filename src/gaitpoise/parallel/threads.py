"""Threads within one process: one for each stage of a pipeline, and none within a stage."""

import sys
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import cv2
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")


def ahead(items: Iterator[Item], count: int, name: str) -> Generator[Item, None, None]:
    """The same items, of which a thread called `name` keeps up to `count` ready. None of them may be None."""
    thread = ThreadPoolExecutor(1, name)
    try:
        coming = deque(thread.submit(next, items, None) for _ in range(count))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item
    finally:
        thread.shutdown(cancel_futures=True)


@contextmanager
def pipelining() -> Iterator[None]:
    """NumPy and OpenCV stay on the thread that calls them, as on small arrays their pools only spin."""
    threads, interval_s = cv2.getNumThreads(), sys.getswitchinterval()
    cv2.setNumThreads(1)
    sys.setswitchinterval(2e-4)  # The usual 5 ms is longer than a network takes to run out of work.
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        cv2.setNumThreads(threads)
        sys.setswitchinterval(interval_s)
