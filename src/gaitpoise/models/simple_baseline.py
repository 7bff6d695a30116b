"""Simple Baseline, the pose network of the OR-POSE paper, with the further outputs that tracking needs."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gaitpoise import joints
from gaitpoise.models.encoders import create_encoder, normalise
from gaitpoise.models.person import Prediction
from gaitpoise.models.settings import NetworkSettings

_WIDTH = 256


class SimpleBaseline(nn.Module):
    """An encoder and three deconvolutions. It finds the joints of whoever the crop is centred on."""

    def __init__(self, settings: NetworkSettings, pretrained: bool = False) -> None:
        super().__init__()
        self.settings = settings
        self.encoder, channels = create_encoder(settings.encoder, settings.size, pretrained)
        self.decoder = nn.Sequential()
        for inputs in (channels[-1], _WIDTH, _WIDTH):
            layer = nn.ConvTranspose2d(inputs, _WIDTH, 4, stride=2, padding=1, bias=False)
            self.decoder.append(nn.Sequential(layer, nn.BatchNorm2d(_WIDTH), nn.ReLU(inplace=True)))
        self.heatmaps, self.masks = nn.Conv2d(_WIDTH, len(joints.NAMES), 1), nn.Conv2d(_WIDTH, 2 * 16, 1)
        self.summary = nn.Sequential(nn.Linear(channels[-1] + 4, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, 5))
        self.extent: Tensor
        self.register_buffer("extent", torch.tensor(settings.size[::-1] * 2, dtype=torch.float32), persistent=False)

    def forward(self, images: Tensor, boxes: Tensor) -> Prediction:
        """As `PersonNetwork`'s."""
        features = self.encoder(normalise(images))[-1]
        decoded = self.decoder(features)
        masks = functional.pixel_shuffle(self.masks(decoded), 4)
        summary = self.summary(torch.cat([features.mean((2, 3)), 4 * boxes / self.extent - 2], 1)).float()
        box = boxes + 0.1 * self.extent * summary[:, :4]
        return Prediction(masks[:, 0], masks[:, 1], self.heatmaps(decoded), box, summary[:, 4])
