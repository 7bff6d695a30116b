"""The one way to get a detector from what a user typed."""

from pathlib import Path

from gaitpoise.detection.base import Detector
from gaitpoise.detection.download import YOLOX_NAMES, fetch_yolox
from gaitpoise.detection.settings import DetectionSettings
from gaitpoise.detection.transformers_detector import TransformersDetector
from gaitpoise.detection.yolox import YoloxDetector
from gaitpoise.errors import GaitpoiseError
from gaitpoise.models.hub import fetch_transformers


def find_detector(name: str, settings: DetectionSettings, device: str) -> Detector:
    """Locate the model's files, downloading them if need be. The network itself loads on first use."""
    path, spelled = Path(name).expanduser(), name.lower().replace("_", "-")
    if path.is_dir():
        return TransformersDetector(path, settings, device)
    if path.is_file():
        return YoloxDetector(path, settings)
    if spelled in YOLOX_NAMES:
        return YoloxDetector(fetch_yolox(spelled), settings)
    if name.count("/") == 1 and not name.startswith((".", "/", "~")) and path.suffix.lower() != ".onnx":
        advice = "Without a network, give --detector a model folder or a YOLOX .onnx file."
        return TransformersDetector(fetch_transformers(name, advice), settings, device)
    raise GaitpoiseError(
        f"There is no detector {name}. Give a YOLOX .onnx file, a Transformers detector's folder or "
        f"name (owner/model), or one of: {', '.join(YOLOX_NAMES)}."
    )
