"""The settings of an extraction. Importing this module loads no heavy library."""

from pathlib import Path
from typing import Literal

from pydantic import PositiveFloat, field_validator

from gaitpoise.detection.settings import DEFAULT_DETECTOR, DetectionSettings
from gaitpoise.settings import DeviceName, Settings
from gaitpoise.tracking.settings import TrackingSettings

Method = Literal["poise", "segmentation", "pose"]


class ExtractSettings(Settings):
    method: Method = "poise"
    """`poise` gives the whole body, hidden parts included. The baselines, `segmentation` (what is in view) and `pose`
    (an average body on the joints), come from the frozen network that `model` was trained from, if it was."""
    temporal: bool = True
    """Whether `poise` takes hidden parts from the track's other frames. Without it, each frame stands alone."""
    temporal_model: Path | None = None
    """A model folder from `train temporal`, to use in place of the shipped one."""
    model: Path | None = None
    """A model folder to use in place of the shipped one."""
    pose_model: Path | None = None
    """A model folder whose joints replace those of `model`."""
    segmenter: str | None = None
    """`sam2.1`, `deeplabv3`, `shipped` or a model folder, whose mask replaces the visible one of `model`."""
    detector: str = DEFAULT_DETECTOR
    """A Transformers detector's name or folder, a YOLOX ONNX file, or a YOLOX name such as `yolox-s`."""
    device: DeviceName = "auto"
    fps: PositiveFloat | None = None
    """The rate of frame folders."""
    preview: bool = False
    """Whether to write an overlay video and contact sheets."""
    detection: DetectionSettings = DetectionSettings()
    tracking: TrackingSettings = TrackingSettings()

    @field_validator("detector", "segmenter", mode="before")
    @classmethod
    def _accept_paths(cls, detector: object) -> object:
        return str(detector) if isinstance(detector, Path) else detector

    @property
    def worker_gpu_bytes(self) -> int:
        """The GPU memory that a process needs for itself. It shares all networks with the others but a segmenter."""
        return 4 * 2**30 if self.segmenter else 0
