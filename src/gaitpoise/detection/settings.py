"""What can be tuned in detection."""

from pydantic import Field

from gaitpoise.settings import Settings

DEFAULT_DETECTOR = "facebook/detr-resnet-50"


class DetectionSettings(Settings):
    short_side: int = Field(default=480, ge=64, le=2160)
    """The shorter side of the picture that the detector sees, unless the model fixes its own size.

    Larger finds smaller people, and the cost grows with its square.
    """
    min_score: float | None = Field(default=None, gt=0, lt=1)
    """The score from which a detection may start a track. By default it suits the kind of detector."""
