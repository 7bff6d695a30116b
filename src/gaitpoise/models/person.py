"""The one network per crop: visible mask, whole-body mask, joints and whole-body box."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from gaitpoise import joints
from gaitpoise.models.encoders import convolution, create_encoder, normalise
from gaitpoise.models.settings import NetworkSettings


class Prediction(NamedTuple):
    """The network's raw answer for N crops of H x W pixels."""

    visible: Tensor
    """Logits `[N, H, W]` of the pixels where the person is in view."""
    whole: Tensor
    """Logits `[N, H, W]` of the whole body, hidden parts included."""
    heatmaps: Tensor
    """Logits `[N, 17, H/4, W/4]`; `gaitpoise.models.heatmaps` turns them into joints."""
    box: Tensor
    """`[N, 4]`, the whole body's box in crop pixels. It may reach beyond the crop."""
    presence: Tensor
    """Logits `[N]` that the given box is on a person at all."""


class Attention(nn.Module):
    """A transformer block over tokens `[N, T, C]`."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // 32
        self.query_key_value = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.mix = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.ReLU(inplace=True), nn.Linear(3 * width, width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.query_key_value(tokens).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if query.is_cpu and query.requires_grad:  # There the fused kernel's gradient is five times slower.
            attended = (query @ key.transpose(2, 3) / query.shape[3] ** 0.5).softmax(3) @ value
        else:
            attended = functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + self.merge(attended.transpose(1, 2).flatten(2))
        return tokens + self.mix(tokens)


class PersonNetwork(nn.Module):
    """An ImageNet encoder, attention across the whole crop at stride 16, and a top-down decoder.

    Attention is what lets a hidden leg be inferred from the other one, or from the arms.
    """

    extent: Tensor

    def __init__(self, settings: NetworkSettings, pretrained: bool = False) -> None:
        super().__init__()
        self.settings = settings
        height, width = settings.size
        coarse, middle, fine = settings.widths
        self.encoder, channels = create_encoder(settings.encoder, settings.size, pretrained)
        self.from_32, self.from_16 = nn.Conv2d(channels[4], coarse, 1), nn.Conv2d(channels[3], coarse, 1)
        self.from_box = nn.Sequential(nn.Linear(4, coarse), nn.ReLU(), nn.Linear(coarse, coarse))
        self.position = nn.Parameter(0.2 * torch.randn(1 + (height // 16) * (width // 16), coarse))
        self.attention = nn.Sequential(*(Attention(coarse) for _ in range(settings.depth)), nn.LayerNorm(coarse))
        self.summary = nn.Linear(coarse, 5)
        self.up_8, self.from_8 = nn.Conv2d(coarse, 4 * middle, 1), convolution(channels[2], middle)
        self.at_8 = nn.Sequential(convolution(middle, middle, 3), convolution(middle, middle, 3))
        self.heatmaps = nn.Conv2d(middle, 4 * len(joints.NAMES), 3, padding=1)
        self.up_4, self.from_4 = nn.Conv2d(middle, 4 * fine, 1), convolution(channels[1], fine)
        self.from_2 = convolution(channels[0], fine, 3, stride=2)
        self.at_4 = nn.Sequential(convolution(fine, fine, 3), convolution(fine, fine, 3))
        self.masks = nn.Conv2d(fine, 2 * 16, 3, padding=1)
        self.register_buffer("extent", torch.tensor([width, height] * 2, dtype=torch.float32), persistent=False)

    def forward(self, images: Tensor, boxes: Tensor) -> Prediction:
        """`images` is RGB 0..255 `[N, 3, H, W]`. `boxes` `[N, 4]`, in crop pixels, says whom to cut out."""
        at_2, at_4, at_8, at_16, at_32 = self.encoder(normalise(images))
        grid = self.from_16(at_16) + functional.interpolate(self.from_32(at_32), scale_factor=2.0)
        prompt = self.from_box(4 * boxes / self.extent - 2)[:, None]
        tokens = functional.pad(grid.flatten(2).transpose(1, 2), (0, 0, 1, 0)) + prompt + self.position
        tokens = self.attention(tokens)
        summary = self.summary(tokens[:, 0]).float()
        grid = tokens[:, 1:].unflatten(1, at_16.shape[2:]).permute(0, 3, 1, 2)
        middle = self.at_8(functional.pixel_shuffle(self.up_8(grid), 2) + self.from_8(at_8))
        fine = self.at_4(functional.pixel_shuffle(self.up_4(middle), 2) + self.from_4(at_4) + self.from_2(at_2))
        masks = functional.pixel_shuffle(self.masks(fine), 4)
        heatmaps = functional.pixel_shuffle(self.heatmaps(middle), 2)
        return Prediction(masks[:, 0], masks[:, 1], heatmaps, boxes + 0.1 * self.extent * summary[:, :4], summary[:, 4])
