"""`gaitpoise train prior`: equation 7."""

import json
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from gaitpoise import joints
from gaitpoise.device import choose_device
from gaitpoise.errors import GaitpoiseError
from gaitpoise.models import heatmaps
from gaitpoise.models.folder import save_model
from gaitpoise.models.frozen import load_frozen
from gaitpoise.models.prior import LIMBS, LINKS, PosePrior, PriorShape, bone_vectors, turn
from gaitpoise.settings import Settings
from gaitpoise.training.labelled import LabelledSets, SetSettings
from gaitpoise.training.loop import Outcome, Step, Task, fit
from gaitpoise.training.pose.settings import SHIPPED_SOURCE
from gaitpoise.training.settings import NO_BEARING, LoopSettings, Share
from gaitpoise.training.validation import OCCLUDED, survey
from gaitpoise.warping import to_device

_LEAST_POSES = 16


class PriorLoop(LoopSettings):
    steps: PositiveInt = 4000
    batch_size: PositiveInt = 256
    learning_rate: PositiveFloat = 2e-3
    averaging: Share = 0.99
    validations: PositiveInt = 2


class PriorSettings(Settings):
    sets: tuple[SetSettings, ...] = Field(default=(SHIPPED_SOURCE,), min_length=1)
    """Their people with all twelve limb joints are the plausible poses."""
    model: Path | None = None
    """The model whose answers on occluded people are examples of bad poses. By default the shipped one."""
    predictions: NonNegativeInt = 3000
    """How many such answers to collect."""
    concentrations: tuple[PositiveFloat, ...] = Field(default=(0.5, 1, 2, 4, 8), min_length=1)
    """kappa of the von Mises noise that turns bones. Lower turns them further."""
    occluders: tuple[Path, ...] = ()
    network: PriorShape = PriorShape()
    loop: PriorLoop = PriorLoop()


def distance(bones: Tensor, plausible: Tensor) -> Tensor:
    """d of equation 7: the root mean square difference of the bones from those of the nearest plausible pose."""
    return torch.cdist(bones.flatten(1), plausible.flatten(1)).amin(1) / (LIMBS * LINKS) ** 0.5


def corrupt(bones: Tensor, concentrations: tuple[float, ...], rng: Generator) -> Tensor:
    """Turn a few, many or all of each pose's bones by von Mises noise."""
    count, shape = len(bones), bones.shape[:3]
    angles = rng.vonmises(0, rng.choice(concentrations, (count, 1, 1)), shape)
    return turn(bones, to_device(angles * (rng.random(shape) < rng.uniform(0.1, 1, (count, 1, 1))), bones))


class PriorTask(Task):
    """A batch is a quarter each of plausible poses and of the network's answers, and half of corrupted poses."""

    def __init__(self, plausible: Tensor, held_out: Tensor, predicted: Tensor, settings: PriorSettings) -> None:
        self.plausible, self.held_out, self.predicted, self.settings = plausible, held_out, predicted, settings

    def losses(self, step: Step) -> dict[str, Tensor]:
        def choose(poses: Tensor, count: int) -> Tensor:
            return poses[to_device(step.rng.choice(len(poses), count if len(poses) else 0), poses)]

        quarter = max(self.settings.loop.batch_size // 4, 1)
        corrupted = corrupt(choose(self.plausible, 2 * quarter), self.settings.concentrations, step.rng)
        bones = torch.cat([choose(self.plausible, quarter), choose(self.predicted, quarter), corrupted])
        return {"distance": (step.network(bones) - distance(bones, self.plausible)).square().mean()}

    def validate(self, network: nn.Module) -> dict[str, float]:
        """Mean distances of unseen poses and of corrupted copies, and how often, in %, a copy is the further."""
        if not len(self.held_out):
            return {}
        good = network(self.held_out)
        bad = network(corrupt(self.held_out, self.settings.concentrations, np.random.default_rng(0)))
        told_apart = 100 * (bad > good).float().mean()
        return {"plausible": good.mean().item(), "corrupted": bad.mean().item(), "told_apart": told_apart.item()}


def train_prior(output: str | Path, settings: PriorSettings | None = None) -> Outcome:
    """Train a pose prior on `settings.sets` and save it in `output`."""
    started, output, settings = time.monotonic(), Path(output), settings or PriorSettings()
    device = choose_device(settings.loop.device)
    sets = LabelledSets(settings.sets, settings.occluders, None, device)
    complete = np.flatnonzero(sets.pool.joints[:, joints.LIMBS, 2].all(1))
    rows, held_out = np.setdiff1d(complete, sets.held_out), np.intersect1d(complete, sets.held_out)
    if len(rows) < _LEAST_POSES:
        raise GaitpoiseError(f"{len(rows)} people have all twelve limb joints. A prior needs {_LEAST_POSES} or more.")
    plausible, unseen = (
        _with_mirror_images(to_device(sets.pool.joints[part], sets.pool.pixels)) for part in (rows, held_out)
    )
    predicted = [plausible[:0]]
    if settings.predictions:
        shown = np.random.default_rng(settings.loop.seed).choice(rows, settings.predictions)
        answers = survey(load_frozen(settings.model, device), sets.pool, shown, sets.occluders, OCCLUDED)
        predicted += [_with_mirror_images(heatmaps.locate(found.heatmaps)) for _, found in answers]

    torch.manual_seed(settings.loop.seed)
    prior, task = PosePrior(settings.network), PriorTask(plausible, unseen, torch.cat(predicted), settings)
    recipe = settings.model_dump(mode="json", exclude=NO_BEARING)
    identity = json.dumps([recipe, sets.record])
    outcome = fit(prior, task, settings.loop, output / "training", identity, time.monotonic() - started)
    kept = settings.model_dump(mode="json", include={"predictions", "concentrations", "loop"})
    origin = {"trained_by": "prior", "sets": sets.record, "settings": kept, **asdict(outcome)}
    save_model(output, "prior", prior, prior.settings, origin)
    return outcome


def _with_mirror_images(points: Tensor) -> Tensor:
    """The bone vectors of joints `[N, 17, 3]`, and of the same poses seen in a mirror."""
    return bone_vectors(torch.cat([points, points[:, list(joints.MIRRORED)] * points.new_tensor([-1, 1, 1])]))
