"""From nothing but a person network to a completion model."""

import time
from dataclasses import asdict
from pathlib import Path

import torch

from gaitpoise.device import choose_device
from gaitpoise.errors import GaitpoiseError
from gaitpoise.models.folder import save_model
from gaitpoise.temporal.network import CompletionNetwork
from gaitpoise.terminal import progress_bar
from gaitpoise.training.loop import CHECKPOINT, Outcome, fit, refuse_to_overwrite, sole_run
from gaitpoise.training.settings import NO_BEARING
from gaitpoise.training.temporal.settings import TemporalSettings
from gaitpoise.training.temporal.studio import Studio
from gaitpoise.training.temporal.task import CompletionTask, Example, prepare

_HELD_OUT_EVERY = 12


def train_temporal(output: str | Path, settings: TemporalSettings | None = None) -> Outcome:
    """Save a model in `output`. Its score is the IoU on occluded rows of held-out people, beside `per_frame`."""
    settings = settings or TemporalSettings()
    started, output, device = time.monotonic(), Path(output), choose_device(settings.loop.device)
    folder = output / "training"
    if not (folder / CHECKPOINT).exists():
        refuse_to_overwrite(output)
    with sole_run(folder):
        studio = Studio(settings, folder, device.type)
        training, held_out = _examples(settings, studio)
    if not training:
        raise GaitpoiseError("The person network found nothing hidden in any take. Raise 'takes', or check 'model'.")
    torch.manual_seed(settings.loop.seed)
    network = CompletionNetwork(settings.network)
    task = CompletionTask(training, held_out, settings.loop.batch_size, device)
    identity = settings.model_dump_json(exclude=NO_BEARING) + studio.estimator.sha256
    outcome = fit(network, task, settings.loop, folder, identity, time.monotonic() - started)
    kept = settings.model_dump(mode="json", include={"takes", "frames", "trials", "retakes", "loop"})
    origin = {"trained_by": "temporal", "person_sha256": studio.estimator.sha256, "settings": kept, **asdict(outcome)}
    save_model(output, "temporal", network, settings.network, origin)
    return outcome


def _examples(settings: TemporalSettings, studio: Studio) -> tuple[list[Example], list[Example]]:
    """Those to train on, and those of the rendered people who are held out."""
    training: list[Example] = []
    held_out: list[Example] = []
    with progress_bar() as bar:
        for trials in bar.track(studio.real(), description="Covering real walks") if settings.footage else ():
            training += filter(None, map(prepare, trials))
        for number in bar.track(range(settings.takes), description="Filming"):
            examples = filter(None, map(prepare, studio.rendered(number)))
            (training if number % _HELD_OUT_EVERY else held_out).extend(examples)
    return training, held_out
