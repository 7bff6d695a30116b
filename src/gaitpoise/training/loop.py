"""The one training loop: scheduled, averaged, validated, logged and resumable."""

import copy
import hashlib
import io
import logging
import math
import pickle
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout
from lightning_fabric import Fabric
from numpy.random import Generator
from rich.progress import TextColumn
from torch import Tensor, nn

from gaitpoise.device import choose_device, has_fast_bfloat16
from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import atomic
from gaitpoise.models.folder import CONFIG, WEIGHTS
from gaitpoise.terminal import console, progress_bar
from gaitpoise.training.curves import Curves
from gaitpoise.training.settings import LoopSettings
from gaitpoise.training.team import assemble, average_gradients

CHECKPOINT = "checkpoint.pt"
_CHECKPOINT_EVERY_S = 60
_LOG_EVERY_STEPS = 20
_WARM_UP = 0.03

logging.getLogger("lightning_fabric").setLevel(logging.WARNING)


@dataclass(frozen=True)
class Step:
    """What a task may use to work out one step's losses."""

    network: nn.Module
    average: nn.Module
    """The moving average of `network`, in evaluation mode and without gradients: a mean teacher."""
    progress: float
    """0..1 through the schedule."""
    rng: Generator
    """Seeded by the run and the step, as is torch, so that a resumed run draws what an unbroken one would."""


class Task(ABC):
    """What is learnt: it draws its own batches, on the device that the loop's settings name."""

    @abstractmethod
    def losses(self, step: Step) -> dict[str, Tensor]:
        """Named, weighted terms, whose sum is minimised."""

    def validate(self, network: nn.Module) -> dict[str, float]:
        """Figures on held-out data. The weights with the highest `score` are kept; without one, the last."""
        return {}


@dataclass
class Outcome:
    steps: int = 0
    seconds: float = 0.0
    """Spent on steps and validation, over all the runs that it took."""
    validations: int = 0
    scores: dict[str, float] = field(default_factory=dict)
    """The validation figures of the weights that were kept."""


def fit(
    network: nn.Module, task: Task, settings: LoopSettings, folder: Path, identity: str, spent_s: float = 0
) -> Outcome:
    """Train `network` in place, and leave it in evaluation mode with the best weights.

    `folder`, inside the model's own, gets TensorBoard curves and a checkpoint. A later call with the same `identity`,
    a text that describes the data and settings, carries on from there. `spent_s` of the budget are already gone.
    """
    with sole_run(folder):
        return _fit(network, task, settings, folder, identity, spent_s)


def _fit(
    network: nn.Module, task: Task, settings: LoopSettings, folder: Path, identity: str, spent_s: float
) -> Outcome:
    started, checkpoint, curves = time.monotonic(), folder / CHECKPOINT, Curves(folder / "curves")
    learner = _Learner(network, task, settings)
    best = copy.deepcopy(learner.average)
    parts: dict[str, Any] = {
        "network": network,
        "average": learner.average,
        "best": best,
        "optimizer": learner.optimizer,
    }
    identity = hashlib.sha256(identity.encode()).hexdigest()
    outcome = _resume(checkpoint, identity, parts)
    budget_s = 60 * (settings.minutes or math.inf) - spent_s
    saved = last = started
    first_step = outcome.steps

    def progress() -> float:
        return min(1.0, max(outcome.steps / settings.steps, outcome.seconds / max(budget_s, 1e-9)))

    with (
        assemble(learner.follow, settings.processes, learner.device) as team,
        progress_bar(TextColumn("{task.fields[note]}", markup=False)) as bar,
    ):
        learner.set_up()
        line = bar.add_task("Training", total=1, note="")
        while outcome.validations < settings.validations:
            terms = learner.step(team, *team.broadcast((outcome.steps, progress())))
            outcome.steps += 1
            now = time.monotonic()
            if outcome.steps == first_step + 1:  # Setting up and compiling use the budget, but are not progress.
                budget_s -= now - last
            else:
                outcome.seconds += now - last
            last = now
            due = int(progress() * settings.validations) > outcome.validations
            if due or outcome.steps % _LOG_EVERY_STEPS == 1:
                losses = {name: term.item() for name, term in terms.items()}
                if not math.isfinite(total := sum(losses.values())):
                    raise GaitpoiseError(f"Training diverged at step {outcome.steps}. Lower loop.learning_rate.")
                curves.log("loss", losses, outcome.steps)
                bar.update(line, note=f"step {outcome.steps}, loss {total:.3f}")
            bar.update(line, completed=progress())
            if due:
                outcome.validations = int(progress() * settings.validations)
                scores = learner.validate()
                curves.log("validation", scores, outcome.steps)
                if scores:
                    console.print(f"Step {outcome.steps}: {describe(scores)}")
                if scores.get("score", 0) >= outcome.scores.get("score", -math.inf):
                    outcome.scores = scores
                    best.load_state_dict(learner.kept.state_dict())
            if due or now - saved > _CHECKPOINT_EVERY_S:
                state = {name: part.state_dict() for name, part in parts.items()}
                torch.save({**state, "identity": identity, "outcome": asdict(outcome)}, content := io.BytesIO())
                with atomic(checkpoint) as partial:
                    partial.write_bytes(content.getbuffer())  # PyTorch's own writer does not say that a disk is full.
                saved = now
        team.broadcast(None)
    network.load_state_dict(best.state_dict())
    network.eval()
    return outcome


@contextmanager
def sole_run(folder: Path) -> Iterator[None]:
    """Keep other runs out of `folder`. A killed run's lock ends with its process."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".lock", blocking=False).acquire()
    except Timeout:
        raise GaitpoiseError(f"Another run is training in {folder}. Wait for it, or choose another folder.") from None
    with held:
        yield


def refuse_to_overwrite(output: Path) -> None:
    if there := [name for name in (WEIGHTS, CONFIG) if (output / name).exists()]:
        raise GaitpoiseError(f"{output} holds a {there[0]} that would be lost. Choose another output folder.")


class _Learner:
    """What takes the steps. Each process of a team has a copy, and the copies stay equal."""

    def __init__(self, network: nn.Module, task: Task, settings: LoopSettings) -> None:
        self.network, self.task, self.settings = network, task, settings
        self.device = choose_device(settings.device)
        network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average = copy.deepcopy(network).eval().requires_grad_(False)
        self.kept = self.average if settings.kept == "average" else network
        self.optimizer = _optimizer(network, settings)

    def set_up(self) -> None:
        precision: Any = "bf16-mixed" if has_fast_bfloat16(self.device) else "32-true"
        self._fabric = Fabric(accelerator=self.device.type, devices=1, precision=precision)
        trained: Any = torch.compile(self.network.train()) if self.settings.compile else self.network.train()
        self._student, self._stepper = self._fabric.setup(trained, self.optimizer)
        self._teacher = self._fabric.setup_module(self.average)
        self._pairs = _averaged_tensors(self.average), _averaged_tensors(self.network)

    def follow(self, team: Fabric) -> None:
        """Take the steps that the team's first process calls for."""
        self.set_up()
        while order := team.broadcast(None):
            self.step(team, *order)

    def step(self, team: Fabric, index: int, progress: float) -> dict[str, Tensor]:
        settings = self.settings
        rng = np.random.default_rng([settings.seed, index, team.global_rank])
        torch.manual_seed(int(rng.integers(2**31)))
        for group in self.optimizer.param_groups:
            group["lr"] = group["full_rate"] * _rate_factor(settings, progress, index)
        terms = self.task.losses(Step(self._student, self._teacher, progress, rng))
        self._fabric.backward(torch.stack(list(terms.values())).sum())
        average_gradients(team, self.network)
        if settings.largest_gradient:
            nn.utils.clip_grad_norm_(self.network.parameters(), settings.largest_gradient)
        self._stepper.step()
        self._stepper.zero_grad()
        most_decay = (index + 1) / (index + 10) if self.kept is self.average else 1
        with torch.no_grad():
            torch._foreach_lerp_(*self._pairs, 1 - min(settings.averaging, most_decay))
        return terms

    def validate(self) -> dict[str, float]:
        with torch.no_grad():
            scores = self.task.validate((self._teacher if self.kept is self.average else self._student).eval())
        self._student.train()
        return scores


def freeze_statistics(network: nn.Module) -> None:
    """Have batch normalisation use, and keep, the statistics that it has."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.eval()


def describe(scores: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in scores.items())


def _averaged_tensors(network: nn.Module) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]


def _optimizer(network: nn.Module, settings: LoopSettings) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in network.named_parameters():
        rate = settings.learning_rate * (settings.encoder_rate if name.startswith("encoder.") else 1)
        decays = parameter.ndim > 1 or settings.optimizer == "sgd"
        groups.setdefault((rate, settings.weight_decay if decays else 0), []).append(parameter)
    described = [{"params": members, "full_rate": key[0], "weight_decay": key[1]} for key, members in groups.items()]
    if settings.optimizer == "sgd":
        return torch.optim.SGD(described, momentum=0.9)
    return torch.optim.AdamW(described, betas=(0.9, 0.98), fused=True)


def _rate_factor(settings: LoopSettings, progress: float, step: int) -> float:
    if settings.schedule == "steps":
        return 0.1 ** sum(progress >= milestone for milestone in settings.milestones)
    warm_up = min(1.0, max(progress / _WARM_UP, (step + 1) / 300))
    return warm_up * (0.01 + 0.99 * (1 + math.cos(math.pi * progress)) / 2)


def _resume(path: Path, identity: str, parts: dict[str, Any]) -> Outcome:
    if not path.exists():
        refuse_to_overwrite(path.parents[1])
        return Outcome()
    try:
        state = dict(torch.load(path, map_location="cpu", weights_only=True))
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, ValueError):
        fault = "is damaged, or holds more than tensors; nothing in it was run"
        raise GaitpoiseError(f"{path} {fault}. Delete it to start afresh.") from None
    if state.get("identity") != identity:
        raise GaitpoiseError(
            f"{path.parent} holds a run with other data or settings. Choose another output folder, or delete that one."
        )
    for name, part in parts.items():
        part.load_state_dict(state[name])
    console.print(f"Resuming from step {state['outcome']['steps']}.")
    return Outcome(**state["outcome"])
