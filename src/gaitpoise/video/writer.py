"""Writing frames as a video file."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import numpy as np

from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import atomic


def write_video(path: Path, rgb_frames: Iterable[np.ndarray], fps: float, crf: int = 20) -> None:
    """Stream uint8 RGB `[H, W, 3]` frames into an H.264 file, atomically. A lower `crf` keeps more detail.

    Players need even sides, so an odd side gains a copy of its last row or column. Every frame is scaled to the size
    of the first.
    """
    import av

    images = (np.pad(i, ((0, i.shape[0] % 2), (0, i.shape[1] % 2), (0, 0)), "edge") for i in rgb_frames)
    first = next(images, None)
    if first is None:
        raise GaitpoiseError(f"There are no frames to write to {path}.")
    with atomic(path) as partial, av.open(f"file:{partial}", "w") as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, options={"crf": str(crf), "preset": "veryfast"})
        stream.codec_context.height, stream.codec_context.width = first.shape[:2]
        stream.codec_context.pix_fmt = "yuv420p"
        for image in chain([first], images):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode(None))
