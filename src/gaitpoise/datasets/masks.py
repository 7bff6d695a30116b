"""Pictures with a mask file each, as in Penn-Fudan and DAVIS: 0 is background, each other value a person."""

from functools import partial
from pathlib import Path

import numpy as np

from gaitpoise.datasets.person import Loader, Person, stands_clear
from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import find_images, read_image
from gaitpoise.geometry import mask_box
from gaitpoise.mask_files import read_labels, read_mask

PICTURE_FOLDERS = ("images", "pngimages", "jpegimages")
MASK_FOLDERS = ("masks", "pedmasks", "annotations")
_MOST_PEOPLE = 32


def find_folder(root: Path, names: tuple[str, ...]) -> Path | None:
    return next((path for path in sorted(root.iterdir()) if path.name.lower() in names and path.is_dir()), None)


def open_masks(pictures: Path, masks: Path) -> list[Loader]:
    """A picture's mask has the same relative path and name, with or without `_mask`."""
    by_name = {_name(path, masks).removesuffix("_mask"): path for path in find_images(masks)}
    pairs = [(path, by_name[name]) for path in find_images(pictures) if (name := _name(path, pictures)) in by_name]
    if not pairs:
        raise GaitpoiseError(f"No picture in {pictures} has a mask of the same name in {masks}.")
    return [partial(_load, *pair) for pair in pairs]


def _name(path: Path, root: Path) -> str:
    return path.relative_to(root).with_suffix("").as_posix().lower()


def _people(path: Path) -> np.ndarray:
    labels = read_labels(path)
    if len(np.unique(labels)) > _MOST_PEOPLE:  # The many values are a soft or JPEG edge of one mask.
        return read_mask(path) > 127
    return labels


def _load(path: Path, mask_path: Path) -> list[Person]:
    image, labels = read_image(path), _people(mask_path)
    if labels.shape != image.shape[:2]:
        raise GaitpoiseError(f"{path} is {image.shape[:2]} pixels, but {mask_path} is {labels.shape}.")
    masks = [labels == label for label in np.unique(labels) if label]
    return [Person(path, image, mask_box(mask), mask, whole=stands_clear(mask, labels > 0)) for mask in masks]
