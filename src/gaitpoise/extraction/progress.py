"""Showing how far an input has come."""

from collections.abc import Generator, Iterable
from datetime import timedelta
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
    task, logged_s = bar.tasks[0], 0.0
    if not bar.disable:
        bar.start()
    try:
        for frame in frames:
            yield frame
            bar.update(task_id, advance=1, rate=f"{task.speed or 0:.1f} frames/s")
            if show and bar.disable and (task.elapsed or 0) > logged_s + LOG_INTERVAL_S and task.speed:
                logged_s = task.elapsed or 0
                left = "" if task.time_remaining is None else f", {timedelta(seconds=task.time_remaining)} left"
                console.print(f"{title}: {task.completed:.0f} of {total or '?'} frames, {task.fields['rate']}{left}")
    finally:
        if not bar.disable:
            bar.stop()
