"""SAM 2.1, frozen, as a segmenter of person crops."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gaitpoise.device import has_fast_bfloat16
from gaitpoise.models.hub import fetch_transformers

DEFAULT = "facebook/sam2.1-hiera-tiny"
_SIDE = 1024
_MEAN, _SPREAD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


class Sam(nn.Module):
    def __init__(self, device: torch.device, name: str = DEFAULT) -> None:
        from transformers import Sam2Model
        from transformers.utils import logging

        super().__init__()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        self.dtype = torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
        self.model = Sam2Model.from_pretrained(fetch_transformers(name), use_safetensors=True, dtype=torch.float32)
        self.mean, self.spread = (torch.tensor(values, device=device).view(3, 1, 1) for values in (_MEAN, _SPREAD))
        self.to(device).eval()

    @torch.no_grad()
    def forward(self, images: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """Three candidate masks for each box, as logits `[N, 3, H, W]`, and SAM's guess of their IoU `[N, 3]`.

        `images` is RGB 0..255 `[N, 3, H, W]`, and `boxes` `[N, 4]` is in its pixels.
        """
        height, width = images.shape[2:]
        pixels = functional.interpolate((images - self.mean) / self.spread, (_SIDE, _SIDE), mode="bilinear")
        prompts = boxes * _SIDE / boxes.new_tensor([width, height] * 2)
        with torch.autocast(images.device.type, self.dtype, enabled=self.dtype != torch.float32):
            found = self.model(pixel_values=pixels, input_boxes=prompts[:, None], multimask_output=True)
        logits = functional.interpolate(found.pred_masks[:, 0].float(), (height, width), mode="bilinear")
        return logits, found.iou_scores[:, 0].float()
