"""File helpers: atomic writes, hashes, natural order and pictures."""

import hashlib
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from gaitpoise.errors import GaitpoiseError

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write a file or a new folder at. It becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=path.parent))
    try:
        yield scratch / path.name
        (scratch / path.name).replace(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def natural_key(path: Path) -> list[tuple[str, int]]:
    """A sort key under which `2.png` comes before `10.png`."""
    return [(text, int(number or -1)) for text, number in re.findall(r"(\D*)(\d*)", path.as_posix().lower())]


def is_image(path: Path) -> bool:
    """Whether the name is a picture's. Hidden files, such as macOS's `._x.png`, are not."""
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def list_images(folder: Path) -> list[Path]:
    """The pictures directly inside a folder, in natural order."""
    return sorted(filter(is_image, folder.iterdir()), key=natural_key)


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR_RGB) -> np.ndarray:
    """By default uint8 RGB `[H, W, 3]`, turned upright by its EXIF tag."""
    data = np.fromfile(path, np.uint8)
    image = cv2.imdecode(data, flags) if data.size else None
    if image is None:
        raise GaitpoiseError(f"{path} is not a readable picture.")
    return image


def write_image(path: Path, image: np.ndarray) -> None:
    """Write a uint8 grey, RGB or RGBA picture in the format of the path's suffix."""
    if image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR if image.shape[2] == 3 else cv2.COLOR_RGBA2BGRA)
    with atomic(path) as partial:
        cv2.imencode(path.suffix, image)[1].tofile(partial)
