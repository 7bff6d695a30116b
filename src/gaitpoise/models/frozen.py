"""A person network as a teacher or a baseline, which is never changed."""

import copy
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gaitpoise import joints
from gaitpoise.device import has_fast_bfloat16
from gaitpoise.geometry import boxes_to_crop, crop_windows
from gaitpoise.models import heatmaps
from gaitpoise.models.factory import load_network
from gaitpoise.models.person import Prediction
from gaitpoise.warping import cropping, move, to_device, warp

_OUTSIDE = -8.0


class Answer(NamedTuple):
    """About N pictures, in their pixels."""

    visible: Tensor
    """Logits `[N, H, W]`."""
    whole: Tensor
    joints: Tensor
    """`[N, 17, 3]`: x, y and a confidence of 0..1."""


def pictures_of(pixels: np.ndarray, device: torch.device) -> Tensor:
    """uint8 `[N, H, W, 3+]` as RGB 0..255 `[N, 3, H, W]`."""
    return torch.from_numpy(pixels).to(device).permute(0, 3, 1, 2)[:, :3].float()


def both_ways(network: nn.Module, images: Tensor, boxes: Tensor) -> Answer:
    """The mean of the network's opinions on each crop and on its mirror image."""
    mirrored_boxes = boxes.clone()
    mirrored_boxes[:, [0, 2]] = images.shape[3] - boxes[:, [2, 0]]
    plain, mirrored = network(images, boxes), network(images.flip(3), mirrored_boxes)
    maps = heatmaps.from_logits(plain.heatmaps) + heatmaps.from_logits(mirrored.heatmaps)[:, joints.MIRRORED].flip(3)
    masks = (plain.visible + mirrored.visible.flip(2)) / 2, (plain.whole + mirrored.whole.flip(2)) / 2
    return Answer(*masks, heatmaps.locate(maps.log()))


class Frozen(nn.Module):
    """A copy of a network as it is now, which runs in the device's fastest precision and answers in float32."""

    def __init__(self, network: nn.Module, size: tuple[int, int], device: torch.device) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        self.size, self._device = size, device

    @torch.no_grad()
    def forward(self, images: Tensor, boxes: Tensor) -> Prediction:
        with torch.autocast(self._device.type, torch.bfloat16, enabled=has_fast_bfloat16(self._device)):
            return Prediction(*(part.float() for part in self.network(images, boxes)))


def load_frozen(folder: Path | None, device: torch.device) -> Frozen:
    """The model in `folder`, or the shipped one."""
    network = load_network(folder)
    return Frozen(network, network.settings.size, device)


class FrozenNetwork:
    """`load_frozen` for pictures of any size. With `mirror` it looks both ways, at twice the cost."""

    def __init__(self, folder: Path | None, device: torch.device, mirror: bool = False) -> None:
        self._network, self._mirror = load_frozen(folder, device), mirror

    def __call__(self, images: Tensor, boxes: np.ndarray) -> Answer:
        """`images` is RGB 0..255 `[N, 3, H, W]`. Each is cropped around its box `[N, 4]` as in extraction."""
        size = self._network.size
        windows = crop_windows(boxes, size)
        inward = cropping(windows, size)
        crops = warp(images, inward, size, "reflection").contiguous(memory_format=torch.channels_last)
        prompts = to_device(boxes_to_crop(boxes, windows, size), crops)
        if self._mirror:
            found = both_ways(self._network, crops, prompts)
        else:
            raw = self._network(crops, prompts)
            found = Answer(raw.visible, raw.whole, heatmaps.locate(raw.heatmaps))
        outward = np.linalg.inv(inward)
        masks = warp(torch.stack(found[:2], 1) - _OUTSIDE, outward, images.shape[2:]) + _OUTSIDE
        points = found.joints.cpu().numpy()
        points[..., :2] = move(points[..., :2], outward)
        return Answer(masks[:, 0], masks[:, 1], to_device(points, masks))
