"""Showing how far an input has come."""

from collections.abc import Generator, Iterable
from datetime import timedelta
from time import perf_counter
from typing import TypeVar

from rich.progress import TextColumn

from gaitpoise.terminal import console, progress_bar

Item = TypeVar("Item")
LOG_INTERVAL_S = 10


def with_progress(frames: Iterable[Item], title: str, total: int | None, show: bool) -> Generator[Item, None, None]:
    """Pass `frames` through, under a bar with frames/s and time left. A log file gets a line now and then instead."""
    bar = progress_bar(TextColumn("{task.fields[rate]}"), show=show and console.is_terminal)
    bar.live.transient = True
    task_id = bar.add_task(title, total=total, rate="")
    started = logged_s = 0.0
    if not bar.disable:
        bar.start()
    try:
        for done, frame in enumerate(frames, 1):
            started = started or perf_counter()  # The wait for the first frame is mostly that for the models.
            yield frame
            elapsed_s = perf_counter() - started
            rate = f"{done / elapsed_s:.1f} frames/s" if elapsed_s > 1 else ""  # A mean, as frames come in bursts.
            bar.update(task_id, completed=done, rate=rate)
            if show and bar.disable and elapsed_s > logged_s + LOG_INTERVAL_S:
                logged_s, left_s = elapsed_s, max((total or 0) - done, 0) * elapsed_s / done
                left = f", {timedelta(seconds=round(left_s))} left" if total else ""
                console.print(f"{title}: {done} of {total or '?'} frames, {rate}{left}")
    finally:
        if not bar.disable:
            bar.stop()
