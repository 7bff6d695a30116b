"""Reading any input as a stream of frames."""

from collections.abc import Generator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from gaitpoise.errors import UnreadableInput
from gaitpoise.files import is_image
from gaitpoise.parallel.threads import ahead
from gaitpoise.records import Frame
from gaitpoise.video.pictures import DEFAULT_FPS, FrameFolder

if TYPE_CHECKING:
    from gaitpoise.video.decoder import VideoFile

FRAMES_AHEAD, BYTES_AHEAD = 16, 64 * 2**20
"""The most that is decoded ahead. The tracker takes half a second at a time, and would otherwise wait for it all."""


class Footage:
    """A video, a folder of frames or one picture. Each iteration decodes it afresh, on a background thread.

    `fps` is the rate of a frame folder; a video keeps its own timestamps. Input from which no frame can be read raises
    `UnreadableInput`. Partly readable input yields what it can, and then `faults` says what is missing.
    """

    def __init__(self, path: str | Path, fps: float | None = None) -> None:
        self.path = Path(path)
        self._origin: FrameFolder | VideoFile
        try:
            self.path.stat()
            if self.path.is_dir() or is_image(self.path):
                self._origin = FrameFolder(self.path, fps)
            else:
                from gaitpoise.video import decoder

                self._origin = decoder.VideoFile(self.path, fps or DEFAULT_FPS)
        except OSError as error:
            raise UnreadableInput(f"{self.path} cannot be read: {error.strerror}.") from None

    @property
    def fps(self) -> float:
        """The mean rate."""
        return self._origin.fps

    @property
    def expected_frames(self) -> int | None:
        """The header's count, which may be wrong."""
        return self._origin.expected_frames

    @property
    def pictures(self) -> list[Path]:
        """The file of each frame; none for a video."""
        return self._origin.files if isinstance(self._origin, FrameFolder) else []

    @property
    def faults(self) -> list[str]:
        return self._origin.faults

    def __iter__(self) -> Generator[Frame, None, None]:
        empty = True
        with closing(self.starting_at(0)) as frames:
            for frame in frames:
                empty = False
                yield frame
        if empty:
            raise UnreadableInput("; ".join([f"{self.path} has no readable frame", *self.faults]) + ".")

    def starting_at(self, time_s: float) -> Generator[Frame, None, None]:
        """The frames from about `time_s` on, found by seeking. Times stay true, but a video's numbers restart at 1."""
        with closing(self._origin.frames(time_s)) as frames:
            if first := next(frames, None):
                count = min(FRAMES_AHEAD, BYTES_AHEAD // first.image.nbytes + 1)
                yield from ahead(chain([first], frames), count, "decode")
