"""The shape of a person network."""

from typing import Literal

from pydantic import NonNegativeInt, PositiveInt, field_validator

from gaitpoise.settings import Settings


class NetworkSettings(Settings):
    architecture: Literal["attention", "deeplabv3", "simple-baseline"] = "attention"
    """Ours, or the POISE and OR-POSE papers', for which `widths` and `depth` do not count."""
    encoder: str = "mobilenetv3_large_100.ra_in1k"
    """A timm model's name."""
    size: tuple[PositiveInt, PositiveInt] = (192, 128)
    """Height and width of a crop, in pixels."""
    widths: tuple[PositiveInt, PositiveInt, PositiveInt] = (192, 64, 32)
    """Channels of the decoder at strides 16, 8 and 4."""
    depth: NonNegativeInt = 5
    """Attention blocks."""

    @field_validator("size")
    @classmethod
    def _fits_the_strides(cls, size: tuple[int, int]) -> tuple[int, int]:
        if size[0] % 32 or size[1] % 32:
            raise ValueError("height and width must be multiples of 32")
        return size
