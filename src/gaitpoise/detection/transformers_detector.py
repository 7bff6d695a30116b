"""Any object detector of the Transformers library, from a folder. Only safetensors are read, and no code is run."""

import json
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gaitpoise.detection.base import Detections, resize, select
from gaitpoise.detection.settings import DetectionSettings
from gaitpoise.detection.trial import DETECTOR_TRIAL
from gaitpoise.errors import GaitpoiseError
from gaitpoise.models.runtime import Recipe, Runner, digest, load_runner

if TYPE_CHECKING:
    from torch import nn

SOFTMAX_LIMITS, SIGMOID_LIMITS = (0.5, 0.9), (0.2, 0.5)
"""The lowest and the confident score. Scores from a softmax, as in DETR and YOLOS, run much higher."""

MAX_ENLARGEMENT = 2.5
"""Enlarging a small frame further adds cost but no detail."""

MAX_ASPECT = 2.5
"""A wider frame is shrunk further, so that it costs no more than one of this shape."""


class TransformersDetector:
    def __init__(self, folder: Path, settings: DetectionSettings, device: str) -> None:
        self._folder, self._settings, self._device = folder, settings, device
        descriptions = [folder / "config.json", folder / "preprocessor_config.json"]
        weights = sorted(folder.glob("*.safetensors"))
        try:
            config, preprocessing = (dict(json.loads(path.read_bytes())) for path in descriptions)
        except (OSError, ValueError, TypeError):
            raise GaitpoiseError(
                f"{folder} is not a Transformers detector: expected config.json and preprocessor_config.json."
            ) from None
        if not weights:
            raise GaitpoiseError(f"{folder} has no .safetensors weights. Other formats can run code and are not read.")
        self.sha256 = digest([*descriptions, *weights])
        self._person = _person_class(config, folder)
        self._is_detr = config.get("model_type") == "detr"
        size = preprocessing.get("size")
        self._fixed_size = (size["height"], size["width"]) if isinstance(size, dict) and size.get("height") else None

    @cached_property
    def _runner(self) -> Runner:
        def build() -> "nn.Module":
            from gaitpoise.detection.transformers_graph import DetectorGraph

            return DetectorGraph(self._folder, self._person).eval()

        # Other architectures compute with the picture's size in ways that a trace would freeze.
        code = digest([Path(__file__).with_name("transformers_graph.py")])
        key = f"detr-{self.sha256[:16]}-{code[:8]}" if self._is_detr else None
        example = (np.zeros((1, 96, 128, 3), np.uint8),)
        return load_runner(Recipe(build, example, ((1, -1, -1, 3),), key, DETECTOR_TRIAL), self._device)

    def load(self) -> object:
        return self._runner

    def __call__(self, image: np.ndarray) -> Detections:
        height, width = image.shape[:2]
        short_side = max(min(height, width), max(height, width) / MAX_ASPECT)
        scale = min(self._settings.short_side / short_side, MAX_ENLARGEMENT)
        size = self._fixed_size or (max(2, round(height * scale / 32)) * 32, max(2, round(width * scale / 32)) * 32)
        boxes, scores, from_softmax = (output[0] for output in self._runner(resize(image, size)[None]))
        lowest, confident = SOFTMAX_LIMITS if from_softmax else SIGMOID_LIMITS
        return select(boxes * [width, height, width, height], scores, lowest, self._settings.min_score or confident)


def _person_class(config: dict[str, Any], folder: Path) -> int:
    labels = config.get("id2label") or {}
    for index, label in labels.items():
        if len(labels) == 1 or str(label).lower() in ("person", "pedestrian", "people", "human"):
            return int(index)
    raise GaitpoiseError(f"The model in {folder} does not detect people: none of its classes is named 'person'.")
