"""The person network as it runs in extraction: pixels in, compact answers out."""

import torch
from torch import Tensor, nn

from gaitpoise.models.heatmaps import locate


class PersonGraph(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, crops: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """From uint8 RGB `[N, H, W, 3]` and boxes: masks, joints, the whole-body box and the chance of a person.

        The masks are uint8 `[N, 2, H, W]`, visible then whole: logits in sixteenths, with zero at 127.5.
        """
        found = self.network(crops.permute(0, 3, 1, 2).float(), boxes)
        logits = torch.stack([found.visible, found.whole], 1).float()
        masks = (16 * logits + 128).clamp(0, 255).to(torch.uint8)
        return masks, locate(found.heatmaps), found.box.float(), found.presence.float().sigmoid()
