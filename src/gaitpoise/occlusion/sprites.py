"""Reading the objects that are pasted over people, and the scenes that are put behind them."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from gaitpoise.assets import ASSETS
from gaitpoise.datasets.coco import decode_mask, read_annotations
from gaitpoise.datasets.voc import find_voc, voc_objects
from gaitpoise.errors import GaitpoiseError, UnreadableInput
from gaitpoise.files import read_image, read_images
from gaitpoise.geometry import crop_windows, cut, mask_box
from gaitpoise.terminal import skipped

SHIPPED = ASSETS / "occluders"
SIZE = (128, 128)
SCENE_SIZE = (256, 256)
_SMALLEST_AREA_PX = 1000
_MOST = 4000


def read_sprites(sources: Sequence[Path] = ()) -> np.ndarray:
    """uint8 RGBA `[N, 128, 128, 4]`, each object's longer side filling its square.

    A source is a folder of pictures with transparency, or a COCO file or Pascal VOC folder, whose non-person objects
    are cut out. With no sources, the shipped objects.
    """
    sprites = []
    for source in sources or [SHIPPED]:
        objects = ((image, mask) for image, mask in _objects(source) if mask.sum() >= _SMALLEST_AREA_PX)
        found = [_square(image, mask) for image, mask in islice(objects, _MOST)]
        if not found:
            raise GaitpoiseError(
                f"{source} has no occluders. Expected pictures with a transparent background, or the objects of "
                f"a COCO file or Pascal VOC folder, of at least {_SMALLEST_AREA_PX} pixels."
            )
        sprites += found
    return np.stack(sprites)


def read_scenes(folder: Path) -> np.ndarray:
    """uint8 RGB `[N, 256, 256, 3]` from a folder of pictures without people."""
    pictures = islice(read_images(folder), _MOST)
    scenes = [cv2.resize(image, SCENE_SIZE, interpolation=cv2.INTER_AREA) for _, image in pictures]
    if not scenes:
        raise GaitpoiseError(f"{folder} has no pictures to use as backgrounds.")
    return np.stack(scenes)


def _objects(source: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    if voc := find_voc(source):
        yield from voc_objects(voc)
        return
    if source.is_dir():
        for path, picture in read_images(source, cv2.IMREAD_UNCHANGED):
            if picture.shape[2:] == (4,):
                yield read_image(path), picture[..., 3] > picture[..., 3].max() // 2
        return
    for path, annotations in read_annotations(source, people=False).items():
        try:
            image = read_image(path)
        except UnreadableInput as error:
            skipped(error)
            continue
        masks = (decode_mask(annotation, image.shape) for annotation in annotations)
        yield from ((image, mask) for mask in masks if mask is not None)


def _square(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    window = crop_windows(mask_box(mask), SIZE, margin=1)
    return np.dstack([cut(image, window, SIZE), cut(mask * np.uint8(255), window, SIZE, 0)])
