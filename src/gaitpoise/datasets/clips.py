"""What the sets that come as videos share."""

from contextlib import closing
from pathlib import Path

import numpy as np

from gaitpoise.video.reader import Footage


def read_frame(path: Path, index: int) -> np.ndarray | None:
    """The frame with this index, from 0. None if the video is shorter, as a few published ones are."""
    footage = Footage(path)
    with closing(footage.starting_at((index - 0.5) / footage.fps)) as frames:
        return next((frame.image for frame in frames), None)
