"""File helpers: atomic writes, hashes, natural order and pictures."""

import hashlib
import os
import platform
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import psutil
from PIL import Image

from gaitpoise.errors import DamagedPicture, UnreadableInput
from gaitpoise.terminal import skipped

Paths = str | Path | Iterable[str | Path]
"""One path or several."""

IMAGE_SUFFIXES = {".bmp", ".jfif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
REVIEW_PICTURE = "before-and-after.jpg"
"""What adaptation leaves in a model's folder."""
MOST_PIXELS, LONGEST_SIDE = 8192**2, 2**14
"""The limits for a frame. The first is twice the pixels of 8K video."""
_PARTIAL = f".partial-{zlib.crc32(platform.node().encode()):08x}-"
_LIMIT = f"the limit is as many pixels as 8192x8192, and {LONGEST_SIDE} a side. Scale it down first."


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write a file or a new folder at. It becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_leftovers(path.parent)
    scratch = Path(tempfile.mkdtemp(prefix=f"{_PARTIAL}{os.getpid()}-", dir=path.parent))
    try:
        yield scratch / path.name
        (scratch / path.name).replace(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@lru_cache(64)
def _remove_leftovers(folder: Path) -> None:
    """What killed runs on this machine were writing. Once is enough for a folder that gets many files."""
    for scratch in folder.glob(f"{_PARTIAL}[0-9]*-*"):
        if not psutil.pid_exists(int(scratch.name.split("-")[2])):
            shutil.rmtree(scratch, ignore_errors=True)


def listed(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]


def portable_name(name: str) -> str:
    """As a folder's name that is not hidden, and that Windows does not take for a device, a drive or a shorter name."""
    return re.sub(r"(?i)^\.|[/\\:]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))", "_", name)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def natural_key(path: Path) -> list[tuple[str, int]]:
    """A sort key under which `2.png` comes before `10.png`."""
    return [(text, int(number or -1)) for text, number in re.findall(r"(\D*)(\d*)", path.as_posix().lower())]


def is_image(path: Path) -> bool:
    """Whether the name is that of a picture to read. Hidden files, such as macOS's `._x.png`, and our own are not."""
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".") and path.name != REVIEW_PICTURE


def list_images(folder: Path) -> list[Path]:
    """The pictures directly inside a folder, in natural order."""
    return sorted(filter(is_image, folder.iterdir()), key=natural_key)


def find_images(folder: Path) -> list[Path]:
    """The pictures at any depth in a folder, in natural order. Hidden folders are passed over."""
    pictures = (path for path in folder.rglob("*") if is_image(path) and not is_hidden(path.relative_to(folder)))
    return sorted(pictures, key=natural_key)


def is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > MOST_PIXELS or max(width, height) > LONGEST_SIDE:
        raise UnreadableInput(f"{path} is too large: {width}x{height} pixels, where {_LIMIT}")


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """A picture whose size has been checked, and whose pixels are decoded only when asked for."""
    try:
        with Image.open(path) as picture:
            check_size(path, *picture.size)
            yield picture
    except Image.DecompressionBombError:
        raise UnreadableInput(f"{path} is too large: {_LIMIT}") from None
    except (OSError, ValueError, SyntaxError) as error:
        cause = getattr(error, "strerror", None) or "empty, cut off or damaged"
        raise DamagedPicture(f"{path} is not a readable picture ({cause}).") from None


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR_RGB) -> np.ndarray:
    """By default uint8 RGB `[H, W, 3]`, turned upright by its EXIF tag."""
    with open_image(path):
        if (image := cv2.imdecode(np.fromfile(path, np.uint8), flags)) is None:
            raise ValueError
    return image


def read_images(folder: Path, flags: int = cv2.IMREAD_COLOR_RGB) -> Iterator[tuple[Path, np.ndarray]]:
    """Each of `find_images` with its pixels. Unreadable ones are named and left out."""
    for path in find_images(folder):
        try:
            yield path, read_image(path, flags)
        except UnreadableInput as error:
            skipped(error)


def write_image(path: Path, image: np.ndarray) -> None:
    """Write a uint8 grey, RGB or RGBA picture in the format of the path's suffix."""
    if image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR if image.shape[2] == 3 else cv2.COLOR_RGBA2BGRA)
    with atomic(path) as partial:
        partial.write_bytes(cv2.imencode(path.suffix, image)[1].data)
