"""The objects of Pascal VOC's segmentation task: `JPEGImages/`, `SegmentationObject/` and `SegmentationClass/`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gaitpoise.errors import UnreadableInput
from gaitpoise.files import list_images, read_image
from gaitpoise.mask_files import read_labels
from gaitpoise.terminal import skipped

_PERSON, _BORDER = 15, 255


def find_voc(path: Path) -> Path | None:
    """A year's folder, such as `VOCdevkit/VOC2012`, at or below `path`. Of several, the latest."""
    return max((folder.parent for folder in path.rglob("SegmentationObject")), default=None)


def voc_objects(root: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The picture and bool mask of each object that is not a person."""
    for path in list_images(root / "SegmentationObject"):
        try:
            instances, classes = read_labels(path), read_labels(root / "SegmentationClass" / path.name)
            image = read_image(root / "JPEGImages" / f"{path.stem}.jpg")
        except UnreadableInput as error:
            skipped(error)
            continue
        for instance in np.setdiff1d(instances, [0, _BORDER]):
            mask = instances == instance
            if np.median(classes[mask]) != _PERSON:
                yield image, mask
