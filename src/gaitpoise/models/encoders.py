"""Pretrained encoders from timm, each giving features at strides 2, 4, 8, 16 and 32."""

import logging
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from gaitpoise.errors import GaitpoiseError
from gaitpoise.models.hub import fetch

logging.getLogger("timm.models._builder").setLevel(logging.ERROR)  # It warns of the classifier that we leave out.


def normalise(images: Tensor) -> Tensor:
    """RGB 0..255 to about ImageNet's zero mean and unit spread, with the padding grey at 0."""
    return (images - 114.0) / 57.6


def convolution(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Depthwise(nn.Conv2d):
    """A strided or wide depthwise convolution. On a CPU, its plain bfloat16 gradient is ten times slower than this."""

    def forward(self, input: Tensor) -> Tensor:
        if not (input.is_cpu and torch.is_grad_enabled()):
            return super().forward(input)
        if self.kernel_size == (3, 3):
            dense = functional.conv2d(input, self.weight, self.bias, 1, self.padding, self.dilation, self.groups)
            return functional.avg_pool2d(dense, 1, self.stride)
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


class TransformerPyramid(nn.Module):
    """A plain vision transformer at stride 16, beside a few convolutions for the detail that its patches lose."""

    def __init__(self, name: str, size: tuple[int, int], pretrained: bool) -> None:
        super().__init__()
        self.transformer: Any = timm_features(name, pretrained, out_indices=(-1,), img_size=size, patch_size=16)
        self.transformer.norm = True
        self.details = nn.ModuleList(convolution(*pair, 3, stride=2) for pair in ((3, 32), (32, 64), (64, 96)))

    def forward(self, images: Tensor) -> list[Tensor]:
        levels = [images]
        for detail in self.details:
            levels.append(detail(levels[-1]))
        grid = self.transformer(images)[0]
        return [*levels[1:], grid, functional.avg_pool2d(grid, 2)]


def timm_features(name: str, pretrained: bool, **options: Any) -> Any:
    """A timm model without its classifier."""
    return timm.create_model(name, features_only=True, **(_cached_weights(name) if pretrained else {}), **options)


def _cached_weights(name: str) -> dict[str, Any]:
    """Left to itself, timm would ask the hub even for weights that it has cached."""
    if not (source := getattr(timm.get_pretrained_cfg(name), "hf_hub_id", None)):
        raise GaitpoiseError(f"timm has no pretrained weights for '{name}'.")
    folder = fetch(source, ["model.safetensors"], advice="Without a network, leave '--start imagenet' out.")
    return {"pretrained": True, "pretrained_cfg_overlay": {"file": str(folder / "model.safetensors")}}


def create_encoder(name: str, size: tuple[int, int], pretrained: bool) -> tuple[nn.Module, list[int]]:
    """The encoder, and its channels at each stride."""
    if not timm.is_model(name):
        raise GaitpoiseError(f"timm has no model named '{name}'.")
    if name.startswith("vit_"):
        pyramid = TransformerPyramid(name, size, pretrained)
        return pyramid, [32, 64, 96, *2 * pyramid.transformer.feature_info.channels()]
    encoder: Any = timm_features(name, pretrained)
    if encoder.feature_info.reduction() != [2, 4, 8, 16, 32]:
        raise GaitpoiseError(f"'{name}' has features at strides {encoder.feature_info.reduction()}, not 2 to 32.")
    for layer in encoder.modules():
        if type(layer) is nn.Conv2d and layer.groups > 1 and (layer.kernel_size, layer.stride) != ((3, 3), (1, 1)):
            layer.__class__ = _Depthwise
    return encoder, encoder.feature_info.channels()
