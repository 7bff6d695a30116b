"""YOLOX from an ONNX file: Megvii's exports and ByteTrack's. It always runs on the CPU."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from gaitpoise.detection.base import Detections, resize, select
from gaitpoise.detection.settings import DetectionSettings
from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import sha256
from gaitpoise.geometry import PADDING
from gaitpoise.models.runtime import Runner

if TYPE_CHECKING:
    import openvino

LOWEST, CONFIDENT = 0.1, 0.5
"""ByteTrack's score limits."""

_MEAN, _STD = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
_FREE_SIDE = 640


def read_onnx(path: Path) -> "openvino.Model":
    """The file's graph, fixed to one picture at a time, once it is known to have YOLOX's input and output."""
    from gaitpoise.models.runtime_openvino import CORE

    try:
        model = CORE.read_model(path.read_bytes())
        _, _, height, width = (
            side.get_length() if side.is_static else _FREE_SIDE for side in model.input().partial_shape
        )
        model.reshape([1, 3, height, width])
        _, cells, values = model.output().shape
        if values >= 6 and len(_grid(height, width, cells)) == cells:
            return model
    except (RuntimeError, ValueError):
        pass
    raise GaitpoiseError(
        f"{path} is not a YOLOX model in ONNX format, with input [1, 3, H, W] and output [1, cells, 5 + classes]. "
        "Convert a .pth checkpoint with tools/export_onnx.py of YOLOX or ByteTrack."
    )


def _grid(height: int, width: int, cells: int) -> np.ndarray:
    """Column, row and stride of each output cell. Only P6 models have the fourth stride."""
    levels = [(x, y, k) for k in (8, 16, 32, 64) for y in range(height // k) for x in range(width // k)]
    usual = [cell for cell in levels if cell[2] < 64]
    return np.array(levels if cells == len(levels) else usual, np.float32)


def _as_input(picture: np.ndarray, standardised: bool) -> np.ndarray:
    values = (picture - _MEAN) / _STD if standardised else picture[..., ::-1]
    return np.ascontiguousarray(values.transpose(2, 0, 1)[None], np.float32)


def _wants_standardised(model: "openvino.Model") -> bool:
    """Whether the model takes standardised RGB, as ByteTrack's and early YOLOX do, or BGR of 0..255, as later YOLOX.

    Neither the file nor its number of classes says so. But batch normalisation gives the first activation a spread
    near 1 for the input that it was trained on, and the other input is about 60 times too large or too small.
    """
    from gaitpoise.models.runtime_openvino import CORE, openvino

    kinds = ("Sigmoid", "Swish", "HSwish", "Relu", "PRelu")
    activation = next((node for node in model.get_ordered_ops() if node.get_type_name() in kinds), None)
    if activation is None:
        return False
    stem = CORE.compile_model(openvino.Model([activation.input_value(0)], model.get_parameters()).clone(), "CPU")
    _, _, height, width = model.input().shape
    blobs = cv2.resize(
        np.random.default_rng(0).integers(0, 256, (height // 16, width // 16, 3), np.uint8), (width, height)
    )
    raw, standard = (stem(_as_input(blobs, choice))[0].std((0, 2, 3)).mean() for choice in (False, True))
    return bool(raw * standard > 1)


class YoloxDetector:
    def __init__(self, path: Path, settings: DetectionSettings) -> None:
        self.sha256 = sha256(path)
        self._model = read_onnx(path)
        _, _, self._height, self._width = self._model.input().shape
        self._grid = _grid(self._height, self._width, self._model.output().shape[1])
        self._confident = settings.min_score or CONFIDENT

    @cached_property
    def _loaded(self) -> tuple[Runner, bool]:
        from gaitpoise.models.runtime_openvino import OpenVinoRunner

        return OpenVinoRunner(self._model), _wants_standardised(self._model)

    def load(self) -> object:
        return self._loaded

    def __call__(self, image: np.ndarray) -> Detections:
        runner, standardised = self._loaded
        scale = min(self._height / image.shape[0], self._width / image.shape[1])
        height, width = (max(1, int(side * scale)) for side in image.shape[:2])
        picture = np.full((self._height, self._width, 3), PADDING, np.uint8)
        picture[:height, :width] = resize(image, (height, width))
        cells = runner(_as_input(picture, standardised))[0][0].astype(np.float32)
        centres, sides = cells[:, :2], cells[:, 2:4]
        if np.median(centres) < 8:  # Offsets within a cell. With --decode_in_inference, they are pixels already.
            centres, sides = (centres + self._grid[:, :2]) * self._grid[:, 2:], np.exp(sides) * self._grid[:, 2:]
        boxes = np.c_[centres - sides / 2, centres + sides / 2] / scale
        return select(boxes, cells[:, 4] * cells[:, 5], LOWEST, self._confident)
