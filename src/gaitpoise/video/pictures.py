"""A folder of pictures as frames."""

import configparser
import math
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

from gaitpoise.errors import DamagedPicture, UnreadableInput
from gaitpoise.files import list_images, open_image, read_image
from gaitpoise.records import Frame

DEFAULT_FPS = 25.0


class FrameFolder:
    """Pictures in natural order, or one picture alone. An unreadable one keeps its number and is left out."""

    def __init__(self, path: Path, fps: float | None) -> None:
        self.path = path
        self.files = list_images(path) if path.is_dir() else [path]
        self.fps = fps or _stated_fps(path) or DEFAULT_FPS
        self.expected_frames: int | None = len(self.files)
        self.faults: list[str] = []
        if self.files:
            with suppress(DamagedPicture), open_image(self.files[0]):
                pass  # An oversized folder is refused before any work.

    def frames(self, start_s: float) -> Generator[Frame, None, None]:
        self.faults, unreadable = [], []
        for index, file in list(enumerate(self.files))[math.ceil(start_s * self.fps) :]:
            try:
                image = read_image(file)
            except DamagedPicture:
                unreadable.append(file.name)
                names = ", ".join(unreadable[:3]) + (", ..." if unreadable[3:] else "")
                self.faults = [f"{len(unreadable)} of {len(self.files)} pictures cannot be read ({names})"]
            else:
                yield Frame(index + 1, index / self.fps, image)


def _stated_fps(folder: Path) -> float | None:
    """The rate in a MOTChallenge `seqinfo.ini` in the folder or beside it."""
    for file in (folder / "seqinfo.ini", folder.absolute().parent / "seqinfo.ini"):
        if file.is_file():
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            try:
                parser.read_string(file.read_text(encoding="utf-8-sig", errors="replace"))
                rates = [float(section["framerate"]) for section in parser.values() if "framerate" in section]
            except (configparser.Error, ValueError):
                rates = [math.nan]
            if rates and not 0 < rates[0] < math.inf:
                raise UnreadableInput(f"{file} has no usable frameRate line. Mend it, or give the rate with --fps.")
            return rates[0] if rates else None
    return None
