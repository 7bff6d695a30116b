"""`gaitpoise train pose2sil`: learning a body's outline from its joints (POISE, section 3.3)."""

import json
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from gaitpoise.datasets.crops import Crops, read_crops
from gaitpoise.device import choose_device
from gaitpoise.errors import GaitpoiseError
from gaitpoise.models.folder import save_model
from gaitpoise.models.pose2sil import SIDE, Pose2Sil, Pose2SilSettings, canvas_windows
from gaitpoise.settings import Settings
from gaitpoise.training.labelled import SetSettings, Split
from gaitpoise.training.loop import Outcome, Step, Task, fit
from gaitpoise.training.settings import NO_BEARING, LoopSettings, Share
from gaitpoise.training.validation import iou
from gaitpoise.training.views import move_joints
from gaitpoise.warping import affine, cropping, to_device, warp


class Pose2SilLoopSettings(LoopSettings):
    steps: PositiveInt = 6000
    batch_size: PositiveInt = 64
    learning_rate: PositiveFloat = 4e-3
    averaging: Share = 0.98
    validations: PositiveInt = 4


class Pose2SilTrainingSettings(Settings):
    sets: tuple[SetSettings, ...] = ()
    """Only people with a whole-body mask and all 17 joints are used."""
    network: Pose2SilSettings = Pose2SilSettings()
    rotation_deg: NonNegativeFloat = 10
    joint_noise: NonNegativeFloat = 0.008
    """How far joints stray in training, as a share of the person's length, since estimated ones do."""
    loop: Pose2SilLoopSettings = Pose2SilLoopSettings()


class Pose2SilTask(Task):
    def __init__(self, settings: Pose2SilTrainingSettings, device: torch.device) -> None:
        sets = [_usable(one) for one in settings.sets]
        self.settings = settings
        self.masks = torch.cat([torch.from_numpy(crops.pixels[:, None, ..., 3]).to(device) for crops in sets])
        self.joints = np.concatenate([crops.joints for crops in sets])
        self.split = Split(settings.sets, sets)

    def losses(self, step: Step) -> dict[str, Tensor]:
        rows = self.split.draw_rows(self.settings.loop.batch_size, step.rng)
        points, masks = self._pairs(rows, step.rng)
        return {"silhouette": functional.binary_cross_entropy_with_logits(step.network(points), masks)}

    def validate(self, network: nn.Module) -> dict[str, float]:
        if not len(self.split.held_out):
            return {}
        points, masks = self._pairs(self.split.held_out)
        return {"score": 100 * iou(network(points) > 0, masks > 0.5).mean().item()}

    def _pairs(self, rows: np.ndarray, rng: Generator | None = None) -> tuple[Tensor, Tensor]:
        """Joints, and the masks on their canvases. With `rng`, turned, mirrored and shaken."""
        count, size = len(rows), self.masks.shape[2:]
        matrices, noise = np.tile(np.eye(3), (count, 1, 1)), np.zeros((count, 1, 1))
        if rng:
            angles = np.radians(self.settings.rotation_deg) * rng.standard_t(2, count)
            matrices = affine(0, 0, np.c_[rng.choice([-1, 1], count), np.ones(count)], angles)
            spread = self.settings.joint_noise * rng.exponential(size=(count, 1, 1))
            noise = spread * rng.normal(size=(count, self.joints.shape[1], 2))
        points = move_joints(self.joints[rows], matrices, size)[..., :2]
        points += noise * np.ptp(points, axis=1).max(1)[:, None, None]
        windows = canvas_windows(torch.from_numpy(points)).numpy()
        matrices = cropping(windows, (SIDE, SIDE)) @ matrices
        masks = warp(self.masks[to_device(rows, self.masks)], matrices, (SIDE, SIDE))
        return to_device(points, masks), masks[:, 0] / 255


def _usable(settings: SetSettings) -> Crops:
    crops = read_crops(settings.path, settings.most_people)
    usable = crops.is_whole & (crops.joints[..., 2] > 0).all(1)
    if not usable.any():
        raise GaitpoiseError(
            f"Nobody in {settings.path} has both a whole-body mask and all 17 joints. "
            "`gaitpoise synth people` renders such a set."
        )
    return crops if usable.all() else crops[usable]


def train_pose2sil(output: str | Path, settings: Pose2SilTrainingSettings) -> Outcome:
    """Train on `settings.sets` and save a model in `output`. Its score is the IoU on held-out people."""
    started, output = time.monotonic(), Path(output)
    if not settings.sets:
        raise GaitpoiseError("Name at least one labelled set, as an argument or under 'sets' in the settings.")
    task = Pose2SilTask(settings, choose_device(settings.loop.device))
    torch.manual_seed(settings.loop.seed)
    network = Pose2Sil(settings.network)
    identity = json.dumps([settings.model_dump(mode="json", exclude=NO_BEARING), task.split.record])
    outcome = fit(network, task, settings.loop, output / "training", identity, time.monotonic() - started)
    kept = settings.model_dump(mode="json", exclude={"sets", "network"})
    origin = {"trained_by": "pose2sil", "sets": task.split.record, "settings": kept, **asdict(outcome)}
    save_model(output, "pose2sil", network, settings.network, origin)
    return outcome
