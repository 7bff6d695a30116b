"""Pictures with a mask file each, as in Penn-Fudan and DAVIS: 0 is background, each other value a person."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from gaitpoise.datasets.person import Loader, Person, stands_clear
from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import is_image, natural_key, read_image
from gaitpoise.geometry import mask_box

PICTURE_FOLDERS = ("images", "pngimages", "jpegimages")
MASK_FOLDERS = ("masks", "pedmasks", "annotations")
_MOST_PEOPLE = 32


def find_folder(root: Path, names: tuple[str, ...]) -> Path | None:
    return next((path for path in sorted(root.iterdir()) if path.name.lower() in names and path.is_dir()), None)


def open_masks(pictures: Path, masks: Path) -> list[Loader]:
    """A picture's mask has the same relative path and name, with or without `_mask`."""
    by_name = {_name(path, masks).removesuffix("_mask"): path for path in masks.rglob("*") if is_image(path)}
    paths = sorted(filter(is_image, pictures.rglob("*")), key=natural_key)
    pairs = [(path, by_name[name]) for path in paths if (name := _name(path, pictures)) in by_name]
    if not pairs:
        raise GaitpoiseError(f"No picture in {pictures} has a mask of the same name in {masks}.")
    return [partial(_load, *pair) for pair in pairs]


def _name(path: Path, root: Path) -> str:
    return path.relative_to(root).with_suffix("").as_posix().lower()


def read_labels(path: Path) -> np.ndarray:
    """Whole numbers `[H, W]`: a grey level, a palette index or a packed colour for each pixel."""
    with Image.open(path) as picture:
        labels = np.asarray(picture).astype(np.int32)
    if labels.ndim == 3:
        labels = labels[..., :3] @ 256 ** np.arange(labels[..., :3].shape[2], dtype=np.int32)
    if len(np.unique(labels)) > _MOST_PEOPLE:  # The many values are a soft or JPEG edge of one mask.
        return (read_image(path, cv2.IMREAD_GRAYSCALE) > 127).astype(np.int32)
    return labels


def _load(path: Path, mask_path: Path) -> list[Person]:
    image, labels = read_image(path), read_labels(mask_path)
    if labels.shape != image.shape[:2]:
        raise GaitpoiseError(f"{path} is {image.shape[:2]} pixels, but {mask_path} is {labels.shape}.")
    masks = [labels == label for label in np.unique(labels) if label]
    return [Person(path, image, mask_box(mask), mask, whole=stands_clear(mask, labels > 0)) for mask in masks]
