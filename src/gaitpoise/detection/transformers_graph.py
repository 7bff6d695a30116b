"""A Transformers detector with its preprocessing and decoding, as one network."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import AutoImageProcessor, AutoModelForObjectDetection, PreTrainedModel
from transformers.utils import logging

from gaitpoise.errors import GaitpoiseError


@contextmanager
def _quiet() -> Iterator[None]:
    """Transformers prints a progress bar, and a table of the batch-norm counters that it leaves unused."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


class DetectorGraph(nn.Module):
    def __init__(self, folder: Path, person: int) -> None:
        super().__init__()
        safely: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
        try:
            with _quiet():
                self.model, report = AutoModelForObjectDetection.from_pretrained(
                    folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **safely
                )
                processor = AutoImageProcessor.from_pretrained(folder, **safely)
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            cause = str(error).partition("\n")[0]
            raise GaitpoiseError(f"{folder} does not load as a Transformers object detector: {cause}") from None
        if report["missing_keys"]:
            raise GaitpoiseError(
                f"{folder} lacks some of the detector's weights, such as {min(report['missing_keys'])}."
            )
        for part in self.model.modules():
            if isinstance(part, PreTrainedModel):
                part.loss_function = None  # Tracing reads every property, and this one warns unless it is set.
        self.person = person
        self.scale = processor.rescale_factor if processor.do_rescale else 1.0
        self.mean = nn.Buffer(torch.tensor(processor.image_mean if processor.do_normalize else 0.0))
        self.std = nn.Buffer(torch.tensor(processor.image_std if processor.do_normalize else 1.0))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From uint8 RGB `[N, H, W, 3]`: boxes in 0..1, scores for a person, and whether those come from a softmax."""
        found = self.model(pixel_values=((images.float() * self.scale - self.mean) / self.std).permute(0, 3, 1, 2))
        logits, (centres, sides) = found.logits.float(), found.pred_boxes.float().split(2, -1)
        has_background = bool(logits.shape[-1] > self.model.config.num_labels)
        scores = (logits.softmax(-1) if has_background else logits.sigmoid())[..., self.person]
        boxes = torch.cat([centres - sides / 2, centres + sides / 2], -1)
        return boxes, scores, torch.full_like(scores[:, 0], float(has_background))
