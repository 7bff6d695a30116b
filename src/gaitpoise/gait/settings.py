"""The shape of a GaitBase network. The defaults are the published one."""

from typing import Literal

from pydantic import PositiveInt

from gaitpoise.settings import Settings

STRIPS = 16
"""The rows of the backbone's maps."""

Pooling = Literal["max", "power-mean"]
Stages = tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt]


class GaitNetworkSettings(Settings):
    channels: Stages = (64, 128, 256, 512)
    blocks: Stages = (1, 1, 1, 1)
    parts: Literal[1, 2, 4, 8, 16] = 16
    """Horizontal strips, each with its own embedding."""
    embedding: PositiveInt = 256
    pooling: Pooling = "max"
    """Over time. Only the power mean can count hidden parts for less."""
    mirror: bool = False
    """Train on mirrored walks too, and embed a walk as the mean of itself and its mirror image.

    The walking direction then makes no difference, at twice the cost.
    """

    @property
    def shape(self) -> tuple[int, int]:
        """Of one embedding."""
        return self.embedding, self.parts
