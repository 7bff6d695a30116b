"""What footage is refused."""

from pathlib import Path

from gaitpoise.errors import GaitpoiseError

LARGEST_SIDE = 8192
"""A frame may have as many pixels as a square of this side, which is twice those of 8K video."""


class UnreadableInput(GaitpoiseError):
    """A fault of one input, which need not stop work on the others."""


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > LARGEST_SIDE**2:
        raise UnreadableInput(
            f"{path} is too large: {width}x{height} pixels, where the limit is as many as "
            f"{LARGEST_SIDE}x{LARGEST_SIDE}. Scale it down first."
        )
