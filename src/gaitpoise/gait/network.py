"""GaitBase (Fan et al., CVPR 2023): a ResNet on each frame, pooling over time, and one embedding per strip."""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn import functional

from gaitpoise.gait.pooling import pool_evenly
from gaitpoise.gait.settings import GaitNetworkSettings

COLUMNS = slice(10, 54)
"""The part of an aligned 64x64 silhouette that the network sees."""
FRAME_SHAPE = (64, 44)
_STRIDES = (1, 2, 2, 1)


def _convolution(inputs: int, outputs: int, side: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = _convolution(inputs, outputs, 3, stride), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = _convolution(outputs, outputs, 3), nn.BatchNorm2d(outputs)
        self.downsample: nn.Module = nn.Identity()
        if stride > 1 or inputs != outputs:
            self.downsample = nn.Sequential(_convolution(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs))

    def forward(self, maps: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu()))
        return (change + self.downsample(maps)).relu()


class GaitBase(nn.Module):
    def __init__(self, settings: GaitNetworkSettings) -> None:
        super().__init__()
        self.settings, width = settings, settings.channels[0]
        layers = OrderedDict[str, nn.Module](conv1=_convolution(1, width, 3), bn1=nn.BatchNorm2d(width), relu=nn.ReLU())
        for stage, (outputs, count, stride) in enumerate(
            zip(settings.channels, settings.blocks, _STRIDES, strict=True)
        ):
            rest = (Block(outputs, outputs, 1) for _ in range(count - 1))
            layers[f"layer{stage + 1}"], width = nn.Sequential(Block(width, outputs, stride), *rest), outputs
        self.backbone = nn.Sequential(layers)
        self.projection = nn.Parameter(torch.empty(settings.parts, width, settings.embedding))
        _initialise(self)

    def forward(self, walks: Tensor) -> Tensor:
        """From `[N, T, 64, 44]` silhouettes of 0..1 to embeddings `[N, channels, parts]`."""
        maps = self.backbone(walks.flatten(0, 1)[:, None]).unflatten(0, walks.shape[:2])
        return self.embed(pool_evenly(maps, self.settings.pooling))

    def first_stages(self, count: int) -> nn.Module:
        """Any of them include the three layers that come before."""
        return nn.ModuleList(list(self.backbone)[: 3 + count if count else 0])

    def embed(self, maps: Tensor) -> Tensor:
        """From the backbone's `[N, C, H, W]` maps, once pooled over time."""
        strips = maps.flatten(2).unflatten(2, (self.settings.parts, -1))
        return torch.einsum("ncp,pce->nep", strips.mean(3) + strips.amax(3), self.projection)


class GaitClassifier(nn.Module):
    """GaitBase as it is trained: it also gives each strip's cosine to every training subject."""

    def __init__(self, settings: GaitNetworkSettings, subjects: int) -> None:
        super().__init__()
        self.neck = nn.BatchNorm1d(settings.embedding * settings.parts)
        self.subjects = nn.Parameter(torch.empty(settings.parts, settings.embedding, subjects))
        _initialise(self)
        self.base = GaitBase(settings)

    def forward(self, walks: Tensor) -> tuple[Tensor, Tensor]:
        """Embeddings, and cosines `[N, subjects, parts]`."""
        embeddings = self.base(walks)
        directions = functional.normalize(self.neck(embeddings.flatten(1)).view(embeddings.shape), dim=1)
        return embeddings, torch.einsum("nep,pes->nsp", directions, functional.normalize(self.subjects, dim=1))


def _initialise(network: nn.Module) -> None:
    for name, parameter in network.named_parameters():
        if parameter.ndim > 1:
            nn.init.xavier_uniform_(parameter)
        elif name.endswith("weight"):
            nn.init.normal_(parameter, 1, 0.02)
