"""Choosing keyframes, and detecting on them while earlier frames are being tracked."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from gaitpoise.detection.base import Detections
from gaitpoise.records import Frame

STRETCH_BYTES = 100 * 2**20
"""The most that the frames between two keyframes may take, so large frames get closer keyframes."""

STRETCHES_AHEAD = 2


def weight(frame: Frame) -> int:
    """The bytes that holding a frame counts for. A small one still has its sightings."""
    return max(frame.image.nbytes, 2**20)


def stretches(frames: Iterable[Frame], interval_s: float) -> Iterator[list[Frame]]:
    """Runs of frames that each end in a keyframe. The first and the last frame are keyframes."""
    stretch: list[Frame] = []
    due_s = -np.inf
    for frame in frames:
        stretch.append(frame)
        if frame.time_s >= due_s - 1e-3 or sum(map(weight, stretch)) >= STRETCH_BYTES:
            yield stretch
            stretch, due_s = [], frame.time_s + interval_s
    if stretch:
        yield stretch


def detect_ahead(
    runs: Iterable[list[Frame]], detect: Callable[[np.ndarray], Detections]
) -> Iterator[tuple[list[Frame], Detections]]:
    """Each stretch with the detections on its keyframe, which a second thread finds."""
    waiting: deque[tuple[list[Frame], Future[Detections]]] = deque()
    with ThreadPoolExecutor(1, "detect") as thread:
        for stretch in runs:
            waiting.append((stretch, thread.submit(detect, stretch[-1].image)))
            while waiting and (
                len(waiting) > STRETCHES_AHEAD
                or sum(weight(f) for run, _ in waiting for f in run) > 1.5 * STRETCH_BYTES
            ):
                yield waiting[0][0], waiting.popleft()[1].result()
        while waiting:
            yield waiting[0][0], waiting.popleft()[1].result()
