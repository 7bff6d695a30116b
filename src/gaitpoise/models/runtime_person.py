"""The person network as it runs in extraction: pixels in, compact answers out."""

import torch
from torch import Tensor, nn

from gaitpoise.models.heatmaps import locate


def soft_masks(logits: Tensor) -> Tensor:
    """Logits as uint8, in sixteenths, with zero at 127.5."""
    return (16 * logits.float() + 128).clamp(0, 255).to(torch.uint8)


class PersonGraph(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, crops: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """From uint8 RGB `[N, H, W, 3]` and boxes: masks, joints, the whole-body box and the chance of a person.

        The masks are uint8 `[N, 2, H, W]`, visible then whole, as `soft_masks` gives them.
        """
        found = self.network(crops.permute(0, 3, 1, 2).float(), boxes)
        masks = soft_masks(torch.stack([found.visible, found.whole], 1))
        return masks, locate(found.heatmaps), found.box.float(), found.presence.float().sigmoid()
