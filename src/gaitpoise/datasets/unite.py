"""UP-S31, of Unite the People: `00000_image.png`, and `00000_ann.png` with 0 for background and 1 to 31 for parts."""

from functools import partial
from pathlib import Path

from gaitpoise.datasets.person import Loader, Person, stands_clear
from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import natural_key, read_image
from gaitpoise.geometry import mask_box
from gaitpoise.mask_files import read_labels

LABELS = "[0-9]*_ann.png"
_PARTS = 31


def open_unite(folder: Path) -> list[Loader]:
    return [partial(_load, path) for path in sorted(folder.rglob(LABELS), key=natural_key)]


def _load(labels: Path) -> list[Person]:
    path = labels.with_name(labels.name.replace("_ann", "_image"))
    image, parts = read_image(path), read_labels(labels) % 256
    if parts.shape != image.shape[:2]:
        raise GaitpoiseError(f"{path} is {image.shape[:2]} pixels, but {labels} is {parts.shape}.")
    mask = (parts > 0) & (parts <= _PARTS)
    return [Person(path, image, mask_box(mask), mask, whole=stands_clear(mask))]
