"""Choosing a segmenter by name. Importing this module loads no heavy library."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from gaitpoise.errors import GaitpoiseError
from gaitpoise.models.folder import SHIPPED_PERSON, baseline_of, model_hash

if TYPE_CHECKING:
    import torch

    from gaitpoise.segmenters.base import Segmenter

_SAM = "facebook/sam2.1-hiera-"
NAMES = {
    "shipped": "shipped",
    **dict.fromkeys(("sam", "sam2", "sam2.1"), f"{_SAM}tiny"),
    **{f"{_SAM}{size}": f"{_SAM}{size}" for size in ("tiny", "small", "base-plus", "large")},
    **dict.fromkeys(("deeplab", "deeplabv3"), "deeplabv3_resnet101"),
    **{f"deeplabv3_{encoder}": f"deeplabv3_{encoder}" for encoder in ("resnet101", "resnet50", "mobilenet_v3_large")},
}
"""Each accepted name, and the published model that it stands for."""


def locate_segmenter(name: str) -> str | Path:
    """A published model's full name, or the folder of a frozen person network."""
    if (known := NAMES.get(name.lower())) is not None:
        return SHIPPED_PERSON if known == "shipped" else known
    if Path(name).is_dir():
        return baseline_of(Path(name))
    raise GaitpoiseError(f"There is no segmenter '{name}'. Give a model's folder, or one of: {', '.join(NAMES)}.")


def segmenter_hash(name: str) -> str:
    """The SHA-256 of a folder's model, or of a published model's name."""
    found = locate_segmenter(name)
    return model_hash(found, "person") if isinstance(found, Path) else hashlib.sha256(found.encode()).hexdigest()


def load_segmenter(name: str, device: "torch.device") -> "Segmenter":
    """A published model is downloaded on its first use."""
    found = locate_segmenter(name)
    if isinstance(found, Path):
        from gaitpoise.segmenters.head import HeadSegmenter

        return HeadSegmenter(found, device)
    if found.startswith(_SAM):
        from gaitpoise.segmenters.sam import SamSegmenter

        return SamSegmenter(found, device)
    from gaitpoise.segmenters.deeplab import DeepLabSegmenter

    return DeepLabSegmenter(found, device)
