"""From nothing but a person network to a completion model."""

import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt

from gaitpoise.device import choose_device
from gaitpoise.errors import GaitpoiseError
from gaitpoise.extraction.estimator import Estimator
from gaitpoise.models.folder import SHIPPED_PERSON, save_model
from gaitpoise.occlusion.random import Occluders
from gaitpoise.occlusion.sprites import read_scenes, read_sprites
from gaitpoise.settings import Settings
from gaitpoise.synthetic.backdrops import painted_backdrop
from gaitpoise.synthetic.mocap import find_bvh
from gaitpoise.temporal.network import CompletionNetwork, CompletionSettings
from gaitpoise.terminal import progress_bar
from gaitpoise.training.loop import Outcome, fit
from gaitpoise.training.settings import LoopSettings, Share
from gaitpoise.training.temporal.takes import SIDE, Stage
from gaitpoise.training.temporal.task import CompletionTask, Example, prepare
from gaitpoise.training.temporal.trials import stage_trials

_HELD_OUT_EVERY = 12


class TemporalLoopSettings(LoopSettings):
    steps: PositiveInt = 8000
    learning_rate: PositiveFloat = 5e-3
    averaging: Share = 0.99
    validations: PositiveInt = 4


class TemporalSettings(Settings):
    preset_folder = "temporal"

    model: Path | None = None
    """The person network whose mistakes are learnt. By default the shipped one."""
    bvh: tuple[Path, ...] = ()
    backgrounds: Path | None = None
    occluders: tuple[Path, ...] = ()
    takes: int = Field(260, ge=2)
    """Rendered people. Each takes about 10 MB of memory."""
    frames: int = Field(72, ge=8)
    """The most that a take has."""
    trials: PositiveInt = 6
    """Occluded versions of each take."""
    network: CompletionSettings = CompletionSettings()
    loop: TemporalLoopSettings = TemporalLoopSettings()


def train_temporal(output: str | Path, settings: TemporalSettings) -> Outcome:
    """Save a model in `output`. Its score is the IoU on occluded rows of held-out people, beside `per_frame`."""
    started, output, device = time.monotonic(), Path(output), choose_device(settings.loop.device)
    estimator = Estimator(settings.model or SHIPPED_PERSON, device.type)
    training, held_out = _examples(settings, estimator)
    if not training:
        raise GaitpoiseError("The person network found nothing hidden in any take. Raise 'takes', or check 'model'.")
    torch.manual_seed(settings.loop.seed)
    network = CompletionNetwork(settings.network)
    task = CompletionTask(training, held_out, settings.loop.batch_size, device)
    identity = settings.model_dump_json(exclude={"loop": {"device", "compile", "minutes"}}) + estimator.sha256
    outcome = fit(network, task, settings.loop, output / "training", identity, time.monotonic() - started)
    kept = settings.model_dump(mode="json", include={"takes", "frames", "trials", "loop"})
    origin = {"trained_by": "temporal", "person_sha256": estimator.sha256, "settings": kept, **asdict(outcome)}
    save_model(output, "temporal", network, settings.network, origin)
    return outcome


def _examples(settings: TemporalSettings, estimator: Estimator) -> tuple[list[Example], list[Example]]:
    """Those to train on, and those of the people who are held out."""
    seed, rng = settings.loop.seed, np.random.default_rng(settings.loop.seed)
    if settings.backgrounds:
        scenes = read_scenes(settings.backgrounds)
    else:
        scenes = np.stack([painted_backdrop(rng, SIDE) for _ in range(min(settings.takes, 100))])
    occluders = Occluders(torch.from_numpy(read_sprites(settings.occluders)), torch.from_numpy(scenes))
    stage = Stage(seed, find_bvh(settings.bvh), settings.backgrounds)
    training: list[Example] = []
    held_out: list[Example] = []
    passer = stage.film(settings.takes, settings.frames)
    with progress_bar() as bar:
        for number in bar.track(range(settings.takes), description="Filming"):
            take = stage.film(number, settings.frames)
            trials = stage_trials(take, passer, settings.trials, estimator, occluders, rng)
            (training if number % _HELD_OUT_EVERY else held_out).extend(filter(None, map(prepare, trials)))
            passer = take
    return training, held_out
