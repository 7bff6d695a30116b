"""DeepLabv3, the fusion model of the POISE paper, with the further outputs that tracking needs."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.segmentation.deeplabv3 import DeepLabHead

from gaitpoise import joints
from gaitpoise.errors import GaitpoiseError
from gaitpoise.models.encoders import normalise, timm_features
from gaitpoise.models.person import Prediction
from gaitpoise.models.settings import NetworkSettings


class DeepLabNetwork(nn.Module):
    """A dilated ResNet at stride 8 under torchvision's atrous pyramid. It cuts out whoever the crop is centred on."""

    def __init__(self, settings: NetworkSettings, pretrained: bool = False) -> None:
        super().__init__()
        self.settings = settings
        if not timm.models.is_model_in_modules(settings.encoder, ["resnet"]):
            raise GaitpoiseError(f"DeepLabv3 needs a timm ResNet, such as resnet101, not '{settings.encoder}'.")
        self.encoder = timm_features(settings.encoder, pretrained, out_indices=(-1,), output_stride=8)
        (channels,) = self.encoder.feature_info.channels()
        self.head = DeepLabHead(channels, 2 + 4 * len(joints.NAMES))
        self.summary = nn.Sequential(nn.Linear(channels + 4, 256), nn.ReLU(), nn.Linear(256, 5))
        self.extent: Tensor
        self.register_buffer("extent", torch.tensor(settings.size[::-1] * 2, dtype=torch.float32), persistent=False)

    def forward(self, images: Tensor, boxes: Tensor) -> Prediction:
        """As `PersonNetwork`'s."""
        (features,) = self.encoder(normalise(images))
        maps = self.head(features)
        masks = functional.interpolate(maps[:, :2], self.settings.size, mode="bilinear")
        summary = self.summary(torch.cat([features.mean((2, 3)), 4 * boxes / self.extent - 2], 1)).float()
        box = boxes + 0.1 * self.extent * summary[:, :4]
        return Prediction(masks[:, 0], masks[:, 1], functional.pixel_shuffle(maps[:, 2:], 2), box, summary[:, 4])
