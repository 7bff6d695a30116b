"""The settings of `train temporal`."""

from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt

from gaitpoise.detection.settings import DEFAULT_DETECTOR
from gaitpoise.settings import Settings
from gaitpoise.temporal.network import CompletionSettings
from gaitpoise.training.settings import LoopSettings, Share


class TemporalLoopSettings(LoopSettings):
    steps: PositiveInt = 9000
    learning_rate: PositiveFloat = 8e-3
    averaging: Share = 0.99
    validations: PositiveInt = 6


class TemporalSettings(Settings):
    model: Path | None = None
    """The person network whose mistakes are learnt. By default the shipped one."""
    bvh: tuple[Path, ...] = ()
    backgrounds: Path | None = None
    occluders: tuple[Path, ...] = ()
    footage: tuple[Path, ...] = ()
    """Videos of real walks, to learn from besides the rendered ones. They need no labels."""
    detector: str = DEFAULT_DETECTOR
    takes: int = Field(default=260, ge=2)
    """Rendered people. Each takes about 15 MB of memory."""
    frames: int = Field(default=72, ge=8)
    """The most that a take has."""
    trials: PositiveInt = 5
    """Occluded versions of each take."""
    retakes: PositiveInt = 2
    """How often each stretch of real footage is used, in other colours and sharpness."""
    network: CompletionSettings = CompletionSettings()
    loop: TemporalLoopSettings = TemporalLoopSettings()
