"""What the completion network learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.random import Generator
from scipy.ndimage import binary_dilation
from torch import Tensor, nn
from torch.nn import functional

from gaitpoise.geometry import cut
from gaitpoise.temporal import canvas
from gaitpoise.temporal.completion import CLEAR, LEAST_ROWS
from gaitpoise.temporal.held import Held
from gaitpoise.temporal.likeness import FEATURES, Likeness
from gaitpoise.training.loop import Step, Task
from gaitpoise.training.temporal.trials import Trial
from gaitpoise.training.validation import iou

_ROWS_PER_TRACK = 4
_SHARPNESS = 2
_GUIDED = 0.1
"""The share of the run in which each average is asked to match the body, which starts the attention off."""


@dataclass(frozen=True)
class Example:
    own: np.ndarray
    lent: np.ndarray
    features: np.ndarray
    truth: np.ndarray
    """uint8 `[T, 2, H, W]`: the targets' bodies and occluders."""


def prepare(trial: Trial) -> Example | None:
    """The targets include the covered rows that the person network took for clear, and the rows beside those."""
    rows, truth = list(map(Held, trial.rows())), trial.masks()[:, 2:]
    seen = np.array([row.seen for row in rows])
    targets = np.flatnonzero((seen < CLEAR) | binary_dilation(truth[:, 1].any((1, 2))))
    if np.count_nonzero(seen) < LEAST_ROWS or not len(targets):
        return None
    windows = canvas.locate(rows)
    canvases = canvas.draw(rows, windows)
    likeness = Likeness(canvases, windows, trial.times_s)
    sources = likeness.sources(targets)
    shown = [[cut(mask * np.uint8(255), windows[i], canvas.SIZE, padding=0) for mask in truth[i]] for i in targets]
    features = likeness.features(targets, sources).astype(np.float16)
    return Example(canvases.own(targets), canvases.lent()[sources], features, np.array(shown))


def _batch(examples: Sequence[Example], rng: Generator, device: torch.device) -> list[Tensor]:
    """The network's inputs and the truth, for a few targets of each example. Each is mirrored at random."""
    count, longest = (len(examples), _ROWS_PER_TRACK), max(len(example.lent) for example in examples)
    own, truth = np.empty((*count, 9, *canvas.HALF), np.uint8), np.empty((*count, 2, *canvas.SIZE), np.uint8)
    lent = np.zeros((len(examples), longest, 5, *canvas.HALF), np.uint8)
    features = np.zeros((*count, FEATURES, longest), np.float32)
    for index, example in enumerate(examples):
        targets = ((np.arange(_ROWS_PER_TRACK) + rng.random()) / _ROWS_PER_TRACK * len(example.own)).astype(int)
        features[index, ..., : len(example.lent)] = example.features[targets]
        mirrored = rng.random() < 0.5
        for slot, planes in ((own, example.own[targets]), (truth, example.truth[targets]), (lent, example.lent)):
            slot[index, : len(planes)] = _mirror(planes) if mirrored else planes
    *inputs, wanted = (torch.from_numpy(array).to(device) for array in (own, lent, features, truth))
    return [*inputs, wanted.flatten(0, 1) / 255]


def _mirror(planes: np.ndarray) -> np.ndarray:
    """Of each four planes that are the quarters of a canvas, the left and right ones change places too."""
    order = np.arange(planes.shape[1])
    order[: len(order) // 4 * 4] ^= 1
    return cv2.flip(planes[:, order].reshape(-1, planes.shape[3]), 1).reshape(planes.shape)


def _canvas(quarters: Tensor) -> Tensor:
    return functional.pixel_shuffle(quarters, 2)[:, 0]


class CompletionTask(Task):
    def __init__(
        self, training: Sequence[Example], held_out: Sequence[Example], batch_size: int, device: torch.device
    ) -> None:
        self._training, self._held_out, self._device = training, held_out, device
        self._tracks = max(batch_size // _ROWS_PER_TRACK, 1)
        odds = np.sqrt([len(example.own) for example in training])
        self._odds = odds / odds.sum()

    def losses(self, step: Step) -> dict[str, Tensor]:
        chosen = step.rng.choice(len(self._odds), self._tracks, p=self._odds)
        own, lent, features, truth = _batch([self._training[index] for index in chosen], step.rng, self._device)
        quarters, hidden, averages = step.network(own, lent, features)
        whole, body, covered = _canvas(quarters), truth[:, 0], functional.max_pool2d(truth[:, 1:], 2)
        # Only what lies on or near a body can be known to be hidden.
        near = (quarters[:, :1].detach().sigmoid() + truth[:, :1, ::2, ::2] + own.flatten(0, 1)[:, :1] / 255).clamp(
            0.02, 0.2
        ) * 5
        terms = {
            "whole": 10 * functional.binary_cross_entropy_with_logits(whole, body),
            "hidden": functional.binary_cross_entropy_with_logits(hidden, covered, near),
        }
        # Even odds alone would give no leg at all where its place is in doubt. These judge the silhouette as drawn.
        drawn = (_SHARPNESS * whole).sigmoid()
        both = torch.minimum(drawn, body).sum((1, 2))
        terms["overlap"] = 3 * (1 - both / ((drawn + body).sum((1, 2)) - both + 1)).mean()
        terms["widths"] = 3 * ((drawn.sum(2) - body.sum(2)).abs() / (body.sum(2) + 8)).mean()
        terms["ends"] = 2 * functional.binary_cross_entropy_with_logits(whole.amax(2), body.amax(2))
        if step.progress < _GUIDED:
            errors = (averages + 0.5 - functional.pixel_unshuffle(truth[:, :1], 2)[:, None]).square().mean(1)
            terms["averages"] = 20 * (1 - step.progress / _GUIDED) * (errors * covered).mean()
        return terms

    def validate(self, network: nn.Module) -> dict[str, float]:
        rng, before, after = np.random.default_rng(0), [], []
        for first in range(0, len(self._held_out), self._tracks):
            own, lent, features, truth = _batch(self._held_out[first : first + self._tracks], rng, self._device)
            guess, body = _canvas(own.flatten(0, 1)[:, :4]) > 127, truth[:, 0] > 0.5
            observed = guess.flatten(1).any(1)
            before.append(iou(guess, body)[observed])
            after.append(iou(_canvas(network(own, lent, features)[0]) > 0, body)[observed])
        scores = {"score": after, "per_frame": before} if after else {}
        return {name: 100 * torch.cat(values).mean().item() for name, values in scores.items()}
