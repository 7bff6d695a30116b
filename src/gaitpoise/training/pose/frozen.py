"""Looking at crops with a network that is not being trained."""

import copy
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from gaitpoise.device import has_fast_bfloat16
from gaitpoise.models.person import Prediction
from gaitpoise.occlusion.random import Occluders
from gaitpoise.training.sampling import Pool
from gaitpoise.training.settings import ViewSettings
from gaitpoise.training.validation import CLEAN
from gaitpoise.training.views import Views, draw_views

STILL = CLEAN.model_copy(update={"stretch": 0, "box_noise": 0})
_BATCH_SIZE = 64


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

    def survey(
        self, pool: Pool, rows: np.ndarray, occluders: Occluders, settings: ViewSettings = STILL
    ) -> Iterator[tuple[Views, Prediction]]:
        """Batches of views of `rows`, the same at every call, with the network's answers."""
        rng = np.random.default_rng(0)
        for start in range(0, len(rows), _BATCH_SIZE):
            views = draw_views(pool, rows[start : start + _BATCH_SIZE], self.size, settings, occluders, rng)
            yield views, self(views.images, views.boxes)
