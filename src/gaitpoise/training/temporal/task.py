"""What the completion network learns from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from scipy.ndimage import binary_dilation
from torch import Tensor, nn
from torch.nn import functional

from gaitpoise.temporal import canvas
from gaitpoise.temporal.completion import CLEAR, LEAST_ROWS
from gaitpoise.temporal.held import Held
from gaitpoise.temporal.likeness import compare
from gaitpoise.training.loop import Step, Task
from gaitpoise.training.temporal.trials import Trial
from gaitpoise.training.validation import iou
from gaitpoise.warping import to_device

_ROWS_PER_TRACK = 4


@dataclass(frozen=True)
class Example:
    canvases: np.ndarray
    targets: np.ndarray
    features: np.ndarray
    truth: np.ndarray
    """uint8 `[T, 2, H, W]`: the targets' bodies and occluders."""


def prepare(trial: Trial) -> Example | None:
    """The targets include the covered rows that the person network took for clear, and the rows beside those."""
    rows = [Held(row) for row in trial.rows]
    times, seen = np.array([(row.time_s, row.seen) for row in rows]).T
    if np.count_nonzero(seen) < LEAST_ROWS:
        return None
    targets = np.flatnonzero((seen < CLEAR) | binary_dilation(trial.covered.any((1, 2))))
    if not len(targets):
        return None
    windows = canvas.locate(rows)
    canvases = np.stack([canvas.draw(row, window) for row, window in zip(rows, windows, strict=True)])
    truth = [[canvas.show(masks[i], (0, 0), windows[i]) for masks in (trial.whole, trial.covered)] for i in targets]
    return Example(canvases, targets, compare(canvases, times, targets).astype(np.float16), np.array(truth))


class _Bank:
    """Examples on the training device, end to end."""

    def __init__(self, examples: Sequence[Example], device: torch.device) -> None:
        self.lengths, self.counts = np.array([(len(each.canvases), len(each.targets)) for each in examples]).T
        self._first_rows, self._first_targets = (np.cumsum(sizes) - sizes for sizes in (self.lengths, self.counts))
        self._targets, longest = np.concatenate([each.targets for each in examples]), self.lengths.max()

        def joined(arrays: Iterable[np.ndarray]) -> Tensor:
            return torch.cat([torch.from_numpy(array).to(device) for array in arrays])

        self._canvases, self._truth = joined(e.canvases for e in examples), joined(e.truth for e in examples)
        self._features = joined(np.pad(e.features, ((0, 0), (0, longest - len(e.canvases)), (0, 0))) for e in examples)

    def batch(self, chosen: np.ndarray, rng: Generator) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The network's inputs and the truth, for a few targets of each chosen example. Mirrored at random."""
        spread = (np.arange(_ROWS_PER_TRACK) + rng.random((len(chosen), 1))) / _ROWS_PER_TRACK
        targets = self._first_targets[chosen, None] + (spread * self.counts[chosen, None]).astype(int)
        first, padded = self._first_rows[chosen, None], np.arange(self._features.shape[1])
        rows = first + self._targets[targets], first + np.minimum(padded, self.lengths[chosen, None] - 1)
        own, others = (self._canvases[to_device(indices, self._canvases)] for indices in rows)
        indices = to_device(targets, self._canvases)
        truth = self._truth[indices.flatten()] / 255
        if rng.random() < 0.5:
            own, others, truth = own.flip(-1), others.flip(-1), truth.flip(-1)
        return own, others, self._features[indices].float(), truth


class CompletionTask(Task):
    def __init__(
        self, training: Sequence[Example], held_out: Sequence[Example], batch_size: int, device: torch.device
    ) -> None:
        self._training, self._held_out = _Bank(training, device), _Bank(held_out, device) if held_out else None
        self._tracks = max(batch_size // _ROWS_PER_TRACK, 1)
        odds = np.sqrt([len(example.targets) for example in training])
        self._odds = odds / odds.sum()

    def losses(self, step: Step) -> dict[str, Tensor]:
        chosen = step.rng.choice(len(self._odds), self._tracks, p=self._odds)
        own, others, features, truth = self._training.batch(chosen, step.rng)
        logits, averages = step.network(own, others, features)
        whole, hidden, body = logits[:, 0], logits[:, 1], truth[:, 0]
        # Only what lies on or near a body can be known to be hidden.
        near = (averages.detach().mean(1) + body + own.flatten(0, 1)[:, 0] / 255).clamp(0.02, 0.2) * 5
        error = (averages - body[:, None]).square().mean(1) * truth[:, 1]
        return {
            "whole": 10 * functional.binary_cross_entropy_with_logits(whole, body),
            "hidden": functional.binary_cross_entropy_with_logits(hidden, truth[:, 1], near),
            "averages": 20 * max(1 - 2 * step.progress, 0.02) * error.mean(),
        }

    def validate(self, network: nn.Module) -> dict[str, float]:
        if not self._held_out:
            return {}
        rng, before, after, count = np.random.default_rng(0), [], [], len(self._held_out.counts)
        for first in range(0, count, self._tracks):
            own, others, features, truth = self._held_out.batch(np.arange(first, first + self._tracks) % count, rng)
            guess, body = own.flatten(0, 1)[:, 0] > 127, truth[:, 0] > 0.5
            observed = guess.flatten(1).any(1)
            before.append(iou(guess, body)[observed])
            after.append(iou(network(own, others, features)[0][:, 0] > 0, body)[observed])
        return {"score": 100 * torch.cat(after).mean().item(), "per_frame": 100 * torch.cat(before).mean().item()}
