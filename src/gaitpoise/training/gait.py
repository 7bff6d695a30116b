"""Training GaitBase on aligned walks."""

import hashlib
import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import IO, Literal

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from gaitpoise.device import choose_device
from gaitpoise.errors import GaitpoiseError
from gaitpoise.gait.network import GaitClassifier
from gaitpoise.gait.settings import GaitNetworkSettings
from gaitpoise.gait.weights import GaitWeights, load_gait_weights
from gaitpoise.models.folder import save_model
from gaitpoise.settings import Settings
from gaitpoise.training.gait_losses import identity_loss, triplet_loss
from gaitpoise.training.gait_views import GaitViewSettings, body_shapes, vary
from gaitpoise.training.loop import Outcome, Step, Task, fit, freeze_statistics
from gaitpoise.training.settings import NO_BEARING, LoopSettings, Share
from gaitpoise.warping import to_device


class GaitLoopSettings(LoopSettings):
    """GaitBase's published schedule."""

    steps: PositiveInt = 60_000
    batch_size: PositiveInt = 128
    """In walks."""
    optimizer: Literal["adamw", "sgd"] = "sgd"
    learning_rate: PositiveFloat = 0.1
    weight_decay: NonNegativeFloat = 5e-4
    largest_gradient: PositiveFloat | None = None
    schedule: Literal["cosine", "steps"] = "steps"
    milestones: tuple[Share, ...] = (1 / 3, 2 / 3, 5 / 6)
    averaging: Share = 0


class GaitTrainingSettings(Settings):
    """The defaults are the published recipe for CASIA-B."""

    preset_folder = "gait"

    network: GaitNetworkSettings = GaitNetworkSettings()
    start: str | None = None
    """Weights to go on from: `shipped`, a model folder or an OpenGait checkpoint, of the same size as `network`."""
    frozen_stages: int = Field(default=0, ge=0, le=4)
    """So many of the backbone's first stages stay as they start. Each makes a step cheaper."""
    walks_per_subject: int = Field(default=16, ge=2)
    """In a batch."""
    frames_per_walk: PositiveInt = 30
    """Drawn at random, in no order."""
    views: GaitViewSettings = GaitViewSettings()
    loop: GaitLoopSettings = GaitLoopSettings()


class WalkBank:
    """Every training frame, in a file that is mapped into memory, or on the GPU where it fits."""

    def __init__(self, walks: Iterable[tuple[str, np.ndarray]], file: IO[bytes], device: torch.device) -> None:
        spans, content, count = defaultdict(list), hashlib.sha256(), 0
        for subject, frames in walks:
            if len(frames):
                file.write(data := frames.tobytes())
                content.update(subject.encode() + data[:4096] + str(len(frames)).encode())
                spans[subject].append((count, len(frames)))
                count += len(frames)
        if len(spans) < 2:
            raise GaitpoiseError(f"Training needs silhouettes of at least two subjects, and there are {len(spans)}.")
        file.flush()
        self.subjects, self.sha256 = list(spans), content.hexdigest()
        self._spans = [np.array(spans[subject]) for subject in self.subjects]
        self._like = torch.empty(0, device=device)
        self._frames = torch.from_numpy(np.memmap(file, np.uint8, "r+", shape=(count, 64, 64)))
        if device.type == "cuda" and self._frames.nbytes < torch.cuda.mem_get_info()[0] / 4:
            self._frames = self._frames.to(device)

    def draw(self, subjects: int, walks: int, frames: int, rng: Generator) -> tuple[Tensor, np.ndarray]:
        """uint8 `[subjects * walks, frames, 64, 64]` and each walk's subject. Repeats only fill a shortfall."""
        labels = rng.choice(len(self.subjects), min(subjects, len(self.subjects)), replace=False)
        chosen = _without_repeats(np.array([len(self._spans[label]) for label in labels]), walks, rng)
        starts, lengths = np.concatenate([self._spans[label][i] for label, i in zip(labels, chosen, strict=True)]).T
        rows = starts[:, None] + _without_repeats(lengths, frames, rng)
        return self._frames[to_device(rows, self._frames)].to(self._like.device), labels.repeat(walks)


def _without_repeats(sizes: np.ndarray, count: int, rng: Generator) -> np.ndarray:
    """`[len(sizes), count]`: random numbers below each size."""
    order = (rng.random((len(sizes), sizes.max())) + (np.arange(sizes.max()) >= sizes[:, None])).argsort(1)
    return np.take_along_axis(order, np.arange(count) % sizes[:, None], 1)


class GaitTask(Task):
    def __init__(self, bank: WalkBank, settings: GaitTrainingSettings, frozen: nn.Module) -> None:
        self.bank, self.settings, self.frozen = bank, settings, frozen
        self.shapes = body_shapes(len(bank.subjects), np.random.default_rng(settings.loop.seed))

    def losses(self, step: Step) -> dict[str, Tensor]:
        settings = self.settings
        subjects = max(2, settings.loop.batch_size // settings.walks_per_subject)
        walks, labels = self.bank.draw(subjects, settings.walks_per_subject, settings.frames_per_walk, step.rng)
        varied = vary(walks, self.shapes[labels], settings.views, settings.network.mirror, step.rng)
        freeze_statistics(self.frozen)
        embeddings, cosines = step.network(varied)
        return {"triplet": triplet_loss(embeddings, labels), "identity": identity_loss(cosines, labels)}


def fit_gait(
    walks: Iterable[tuple[str, np.ndarray]], output: Path, settings: GaitTrainingSettings, data: str
) -> Outcome:
    """Train on (subject, aligned frames) pairs, which `data` describes, and save a model in `output`."""
    started, device = time.monotonic(), choose_device(settings.loop.device)
    start = _start(settings)
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=output) as file:
        bank = WalkBank(walks, file, device)
        torch.manual_seed(settings.loop.seed)
        network = GaitClassifier(settings.network, len(bank.subjects))
        if start:
            network.base.load_state_dict(start.network.state_dict())
        frozen = network.base.first_stages(settings.frozen_stages).requires_grad_(False)
        kept = set(GaitTrainingSettings.model_fields)
        recipe = settings.model_dump(mode="json", include=kept, exclude=NO_BEARING) | {"start": start and start.sha256}
        task, identity = GaitTask(bank, settings, frozen), json.dumps([recipe, bank.sha256])
        outcome = fit(network, task, settings.loop, output / "training", identity, time.monotonic() - started)
    subjects: list[str] | None = bank.subjects
    if start:  # What those weights saw, these have seen too.
        subjects = None if start.subjects is None else sorted(start.subjects.union(bank.subjects))
    origin = {"trained_by": "gait", "data": data, "settings": recipe, **asdict(outcome), "subjects": subjects}
    save_model(output, "gait", network.base, settings.network, origin)
    return outcome


def _start(settings: GaitTrainingSettings) -> GaitWeights | None:
    if settings.start is None:
        if settings.frozen_stages:
            raise GaitpoiseError("frozen_stages needs --start, or those stages would stay random.")
        return None
    start = load_gait_weights(None if settings.start == "shipped" else Path(settings.start))
    size = {"channels", "blocks", "parts", "embedding"}
    if (found := start.network.settings.model_dump(include=size)) != settings.network.model_dump(include=size):
        raise GaitpoiseError(
            f"{settings.start} has another size than the network to be trained. Set network to {found}."
        )
    return start
