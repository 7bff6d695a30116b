"""A folder of pictures as frames."""

import configparser
import math
import warnings
from collections.abc import Generator
from pathlib import Path

from PIL import Image

from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import list_images, read_image
from gaitpoise.records import Frame
from gaitpoise.video.limits import LARGEST_SIDE, UnreadableInput, check_size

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
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                _check_header(self.files[0])

    def frames(self, start_s: float) -> Generator[Frame, None, None]:
        self.faults, unreadable = [], []
        for index, file in list(enumerate(self.files))[math.ceil(start_s * self.fps) :]:
            _check_header(file)
            try:
                image = read_image(file)
            except (GaitpoiseError, OSError):
                unreadable.append(file.name)
            else:
                yield Frame(index + 1, index / self.fps, image)
        if unreadable:
            names = ", ".join(unreadable[:3]) + (", ..." if unreadable[3:] else "")
            self.faults.append(f"{len(unreadable)} of {len(self.files)} pictures cannot be read ({names})")


def _check_header(file: Path) -> None:
    """Refuse an oversized picture before its pixels are decoded."""
    try:
        with Image.open(file) as picture:
            check_size(file, *picture.size)
    except Image.DecompressionBombError:
        limit = f"{LARGEST_SIDE}x{LARGEST_SIDE}"
        raise UnreadableInput(f"{file} is too large: the limit is as many pixels as {limit}.") from None
    except (OSError, ValueError):
        pass  # Decoding finds and reports it.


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
