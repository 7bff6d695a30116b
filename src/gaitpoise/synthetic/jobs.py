"""Spreads rendering over processes, into a folder that appears only once it is complete."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import atomic
from gaitpoise.parallel.jobs import spread
from gaitpoise.terminal import progress_bar

Shared = TypeVar("Shared")
Result = TypeVar("Result")


@contextmanager
def fresh_folder(output: str | Path) -> Iterator[Path]:
    """Yield a folder to fill, which then becomes `output`. That must be new or empty."""
    output = Path(output).resolve()
    if output.exists() and (not output.is_dir() or any(not path.name.startswith(".") for path in output.iterdir())):
        raise GaitpoiseError(f"{output} already exists and is not an empty folder. Choose another, or remove it.")
    # An existing folder may be a mount point or the working directory, so it is filled rather than replaced.
    target = output / ".rendered" if output.exists() else output
    with atomic(target) as folder:
        folder.mkdir()
        yield folder
    if target != output:
        for path in sorted(target.iterdir(), key=Path.is_file):
            path.replace(output / path.name)
        target.rmdir()


def run_jobs(
    work: Callable[[Shared, int], Result], shared: Shared, jobs: Sequence[int], workers: int | None, title: str
) -> list[Result]:
    """`work(shared, job)` for each job, in order."""
    do = partial(work, shared)
    with progress_bar() as bar, closing(spread(jobs, do, lambda: do, device="cpu", workers=workers)) as done:
        results = dict(bar.track(done, len(jobs), description=title))
    return [results[job] for job in jobs]
