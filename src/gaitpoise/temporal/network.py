"""The completion network: attention over a track's rows, and a small U-Net that fits what it finds to the row."""

from pathlib import Path

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from gaitpoise.models.encoders import convolution
from gaitpoise.models.folder import load_weights, read_config
from gaitpoise.models.runtime_person import soft_masks
from gaitpoise.settings import Settings
from gaitpoise.temporal.canvas import HALF
from gaitpoise.temporal.likeness import FEATURES
from gaitpoise.temporal.redrawing import VISIBLE_VOTE

_FULLER = 0.25
"""Added to the body's logits. Where a limb's place is in doubt, IoU is best a little below even odds."""

_HIDDEN_FROM = -1.0
"""The logit from which a pixel counts as hidden. Keeping a wrong guess costs more than redrawing a seen pixel."""


class CompletionSettings(Settings):
    heads: PositiveInt = 6
    """How many differently weighted averages of the other rows are taken."""
    widths: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt] = (16, 32, 48, 64)
    """Channels at strides 2, 4, 8 and 16."""


class CompletionNetwork(nn.Module):
    def __init__(self, settings: CompletionSettings) -> None:
        super().__init__()
        heads, (at_2, at_4, at_8, at_16) = settings.heads, settings.widths
        self.heads = heads
        self.score = nn.Sequential(
            nn.Linear(FEATURES, 48), nn.ReLU(), nn.Linear(48, 32), nn.ReLU(), nn.Linear(32, heads)
        )
        self.quality = nn.Sequential(nn.Linear(heads * FEATURES, 32), nn.ReLU(), nn.Linear(32, at_4))
        self.down_2 = convolution(9 + 5 * heads, at_2)
        self.down_4 = nn.Sequential(convolution(at_2, at_4, 3, stride=2), convolution(at_4, at_4, 3))
        self.down_8 = nn.Sequential(convolution(at_4, at_8, 3, stride=2), convolution(at_8, at_8, 3))
        self.down_16 = nn.Sequential(convolution(at_8, at_16, 3, stride=2), convolution(at_16, at_16, 3))
        self.position = nn.Parameter(torch.zeros(1, at_4, HALF[0] // 2, HALF[1] // 2))
        self.overall = nn.Conv2d(at_16, at_16, 1)
        self.up_8, self.at_8 = nn.Conv2d(at_16, at_8, 1), convolution(at_8, at_8, 3)
        self.up_4, self.at_4 = nn.Conv2d(at_8, at_4, 1), convolution(at_4, at_4, 3)
        self.up_2, self.at_2 = nn.Conv2d(at_4, at_2, 1), convolution(at_2, at_2, 3)
        self.answer = nn.Conv2d(at_2, 4 + 2 + heads, 3, padding=1)
        nn.init.zeros_(self.answer.weight)
        with torch.no_grad():
            self.answer.get_parameter("bias").copy_(torch.tensor([0] * 4 + [0.5] + [0.75] * (1 + heads)))

    def forward(self, own: Tensor, lent: Tensor, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For B tracks: `Canvases.own` of T rows to complete, `Canvases.lent` of S to draw on, and their features.

        All stays at half the canvas's size, with a canvas as four channels. Gives logits of the whole body
        `[B * T, 4, h, w]` and of what is hidden `[B * T, 1, h, w]`, and the averages `[B * T, heads, 4, h, w]`.
        """
        features = features.transpose(2, 3)
        weights = (2 * self.score(features).float() + 100 * (features[..., -1:] - 1)).transpose(2, 3).softmax(3)
        quality = self.quality((weights @ features).flatten(2).flatten(0, 1))
        weights = (weights / 255).flatten(1, 2).to(quality.dtype)
        sums, support = (
            (weights @ planes.flatten(2).to(weights.dtype)).view(quality.shape[0], self.heads, -1, *HALF)
            for planes in (lent[:, :, :4], lent[:, :, 4:])
        )
        averages = sums * (support + 1e-3).reciprocal() - 0.5

        own = own.flatten(0, 1).to(averages.dtype) / 255 - 0.5
        inputs = torch.cat([own, averages.flatten(1, 2), support.flatten(1, 2)], 1)
        at_2 = self.down_2(inputs.contiguous(memory_format=torch.channels_last))
        at_4 = self.down_4(at_2) + self.position.to(at_2.dtype) + quality[..., None, None]
        at_8 = self.down_8(at_4)
        at_16 = self.down_16(at_8)
        at_16 = at_16 + self.overall(at_16.mean((2, 3), keepdim=True))
        at_8 = self.at_8(at_8 + functional.interpolate(self.up_8(at_16), scale_factor=2.0))
        at_4 = self.at_4(at_4 + functional.interpolate(self.up_4(at_8), scale_factor=2.0))
        at_2 = self.at_2(at_2 + functional.interpolate(self.up_2(at_4), scale_factor=2.0))

        detail, hidden, trust, gains = (2 * self.answer(at_2)).contiguous().split([4, 1, 1, self.heads], 1)
        body = detail + 2 * trust * own[:, :4] + (averages * gains[:, :, None]).sum(1)
        return body, 2 * hidden - 6 * own[:, 8:] - 3, averages


class CompletionGraph(nn.Module):
    """A model folder's network as it runs in extraction, on one track."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.network = CompletionNetwork(CompletionSettings.load(**read_config(folder, "temporal")["network"]))
        load_weights(folder, self.network)

    def forward(self, own: Tensor, lent: Tensor, features: Tensor) -> Tensor:
        """uint8 `[1, T, H, W]`, the corrections that `redraw` takes."""
        body, hidden, _ = self.network(own, lent, features)
        silhouette, visible = own[0, :, :4] / 255, own[0, :, 4:8] / 255
        # Widened, or the rim of an occluder that was taken for the body would stay behind.
        hidden = functional.max_pool2d(hidden, 3, 1, 1)
        redrawn = torch.maximum(hidden - _HIDDEN_FROM + 0.5, 8 * (silhouette - visible)).clamp(0, 1)
        corrections = soft_masks(redrawn * (body + _FULLER - VISIBLE_VOTE * (visible - 0.5)))
        return functional.pixel_shuffle(corrections, 2).transpose(0, 1)
