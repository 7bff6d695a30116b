"""torchvision's DeepLabv3, trained on COCO: the segmenter of the POISE paper."""

from http.client import HTTPException

import numpy as np
import torch
from torch import Tensor
from torchvision.models import get_model, get_model_weights

from gaitpoise.errors import GaitpoiseError
from gaitpoise.warping import to_device

_SLACK = 0.05


class DeepLabSegmenter:
    """It marks every person alike, so its mask is cut off just outside the box."""

    def __init__(self, name: str, device: torch.device) -> None:
        weights = get_model_weights(name)["DEFAULT"]
        try:
            state = weights.get_state_dict(progress=False, weights_only=True)
        except (OSError, HTTPException) as error:
            raise GaitpoiseError(
                f"Could not download {weights.url} ({error}). Check the network, or put that file in "
                f"{torch.hub.get_dir()}/checkpoints."
            ) from None
        self._network = get_model(name, weights_backbone=None, aux_loss=True)
        self._network.load_state_dict(state)
        self._network.to(device).eval()
        self._prepare = weights.transforms(resize_size=None)
        self._person = weights.meta["categories"].index("person")
        self.batch_size = 32 if device.type == "cuda" else 2

    @torch.no_grad()
    def __call__(self, images: Tensor, boxes: np.ndarray) -> Tensor:
        scores = self._network(self._prepare(images / 255))["out"]
        logits = scores[:, self._person].clone()
        scores[:, self._person] = -torch.inf
        slack = _SLACK * (boxes[:, 2:] - boxes[:, :2]).max(1, keepdims=True) * (-1, -1, 1, 1)
        left, top, right, bottom = to_device(boxes + slack, images).T[..., None, None]
        ys, xs = (torch.arange(count, device=images.device) + 0.5 for count in images.shape[2:])
        within = (xs > left) & (xs < right) & (ys[:, None] > top) & (ys[:, None] < bottom)
        return torch.where(within, logits - scores.amax(1), -8.0)
