"""`gaitpoise train gait`: from a data set's training subjects to a GaitBase model."""

from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import numpy as np

from gaitpoise.errors import GaitpoiseError, UnreadableInput
from gaitpoise.gait.methods import MethodName
from gaitpoise.gait.sequences import GIVEN, Walk
from gaitpoise.gait.sweep import Sweep
from gaitpoise.gait.sweep_settings import SweepSettings
from gaitpoise.occlusion.protocols import CLEAN, Occlusion
from gaitpoise.parallel.jobs import spread
from gaitpoise.terminal import console, progress_bar
from gaitpoise.training.gait import GaitTrainingSettings, fit_gait
from gaitpoise.training.loop import Outcome


class TrainGaitSettings(GaitTrainingSettings):
    method: MethodName = "poise"
    """Whose silhouettes are learnt from, where the data set is footage."""
    data: SweepSettings = SweepSettings()


def train_gait(
    dataset: str | Path,
    output: str | Path,
    settings: TrainGaitSettings | None = None,
    *,
    workers: int | None = None,
    ray: str | None = None,
) -> Outcome:
    """Train on the data set's training subjects. The same call again carries on where it stopped.

    Footage is extracted by `workers` processes, or by the Ray cluster at the address `ray`.
    """
    settings, output = settings or TrainGaitSettings(), Path(output)
    occlusions = settings.data.occlusions("none").occlusions()
    sweep = Sweep(settings.data.dataset(Path(dataset)), settings.data, occlusions, output)
    for note in sweep.dataset.notes:
        console.print(note)
    return train_on(sweep, settings.method, occlusions, output, settings, workers, ray)


def train_on(
    sweep: Sweep,
    method: str,
    occlusions: Sequence[Occlusion],
    output: Path,
    settings: GaitTrainingSettings,
    workers: int | None,
    ray: str | None,
) -> Outcome:
    """Each occlusion of a walk is a training walk of its own."""
    walks, name = sweep.dataset.having("train"), sweep.dataset.name
    if not walks:
        raise GaitpoiseError(
            f"{name} has no training subjects. List them under TRAIN_SET in a --partition file, "
            "or give their videos the role 'train' in a manifest."
        )
    if walks[0].stored and list(occlusions) != [CLEAN]:
        raise GaitpoiseError(f"{name} holds only silhouettes, and occluders go on the video frames.")
    method = GIVEN if walks[0].stored else method
    if method != GIVEN:
        work = partial(_extract, sweep, method, occlusions)
        device, gpu_bytes = sweep.extractors[0].device, sweep.settings.extract.worker_gpu_bytes
        done = spread(walks, work, lambda: work, device=device, workers=workers, ray=ray, gpu_bytes_each=gpu_bytes)
        with progress_bar() as bar, closing(done):
            list(bar.track(done, len(walks), description="Walks"))
    data = f"{name} ({method} silhouettes, {'clean and occluded' if occlusions[1:] else 'clean'})"
    with closing(_silhouettes(sweep, walks, method, occlusions)) as silhouettes:
        return fit_gait(silhouettes, output, settings, data)


def _extract(sweep: Sweep, method: str, occlusions: Sequence[Occlusion], walk: Walk) -> None:
    """Into the cache. A walk that cannot be read is named later, when its silhouettes are asked for."""
    with suppress(UnreadableInput):
        sweep.extract(walk, method, occlusions)


def _silhouettes(
    sweep: Sweep, walks: Sequence[Walk], method: str, occlusions: Sequence[Occlusion]
) -> Generator[tuple[str, np.ndarray], None, None]:
    with progress_bar() as bar:
        for walk in bar.track(walks, description="Silhouettes"):
            try:
                frames, variants, _ = sweep.silhouettes(walk, method, occlusions)
            except UnreadableInput as error:
                console.print(f"Left out: {error}")
                continue
            if not len(frames):
                console.print(f"Left out: {walk.name} has no silhouette.")
            yield from ((walk.subject, frames[rows]) for rows in variants)
