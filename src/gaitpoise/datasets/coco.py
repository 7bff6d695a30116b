"""Sets in COCO's format: one JSON file of annotations, and the pictures that it names."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as rle

from gaitpoise import joints
from gaitpoise.datasets.person import Loader, Person, stands_clear
from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import atomic, read_image
from gaitpoise.geometry import from_xywh

Annotation = dict[str, Any]
PERSON = {"id": 1, "name": "person", "keypoints": joints.NAMES, "skeleton": (np.array(joints.SKELETON) + 1).tolist()}
_ENDS = [joints.INDEX[f"{side}_{part}"] for side in ("left", "right") for part in ("shoulder", "ankle")]


def read_annotations(path: Path, people: bool) -> dict[Path, list[Annotation]]:
    """By picture, the annotations of single people or, if not `people`, of other single things."""
    try:
        coco = json.loads(path.read_bytes())
        names = {image["id"]: image["file_name"].replace("\\", "/") for image in coco["images"]}
        person_ids = {kind["id"] for kind in coco.get("categories", ()) if kind["name"].lower() == "person"} or {1}
        by_name = defaultdict(list)
        for annotation in coco["annotations"]:
            if (annotation.get("category_id", 1) in person_ids) == people and not annotation.get("iscrowd"):
                by_name[names[annotation["image_id"]]].append(annotation)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise GaitpoiseError(f"{path} is not a COCO annotation file ({type(error).__name__}: {error}).") from None
    folder = _picture_folder(path, by_name) if by_name else path.parent
    return {folder / name: annotations for name, annotations in by_name.items()}


def _picture_folder(path: Path, names: Collection[str]) -> Path:
    split = path.stem.rpartition("_")[2]
    root = path.parent.parent
    places = [path.parent, path.parent / "images", root / split, root / "images" / split, root / "images"]
    for name, place in product(names, places):
        if (place / name).is_file():
            return place
    name = next(iter(names))
    raise GaitpoiseError(f"{path} names the picture {name}, which is in none of: {', '.join(map(str, places))}.")


def decode_mask(annotation: Annotation, shape: tuple[int, ...]) -> np.ndarray | None:
    """bool `[H, W]` from polygons or either kind of RLE."""
    outline = annotation.get("segmentation")
    if not outline:
        return None
    if isinstance(outline, list):
        if not (polygons := [polygon for polygon in outline if len(polygon) >= 6]):
            return None
        outline = rle.merge(rle.frPyObjects(polygons, *shape[:2]))
    elif isinstance(outline["counts"], list):
        outline = rle.frPyObjects(outline, *shape[:2])
    return np.ascontiguousarray(rle.decode(outline)).view(bool)


def encode_mask(mask: np.ndarray) -> Annotation:
    """An annotation's `area`, and its `segmentation` as compressed RLE."""
    encoded = rle.encode(np.asfortranarray(mask, np.uint8))
    return {"area": int(rle.area(encoded)), "segmentation": {**encoded, "counts": encoded["counts"].decode()}}


def write_coco(path: Path, info: Annotation, images: Iterable[Annotation], annotations: Iterable[Annotation]) -> None:
    """A set of people. The annotations are given their ids here."""
    numbered = [{"id": number, **annotation} for number, annotation in enumerate(annotations, 1)]
    document = {"info": info, "categories": [PERSON], "images": list(images), "annotations": numbered}
    with atomic(path) as partial_file:
        partial_file.write_text(json.dumps(document, separators=(",", ":")), "utf-8")


def open_coco(path: Path) -> list[Loader]:
    return [partial(_load, picture, annotations) for picture, annotations in read_annotations(path, True).items()]


def _load(path: Path, annotations: list[Annotation]) -> list[Person]:
    image = read_image(path)
    try:
        return [_person(path, image, annotation) for annotation in annotations]
    except (ValueError, KeyError, TypeError) as error:
        raise GaitpoiseError(f"An annotation of {path} is not COCO's ({type(error).__name__}: {error}).") from None


def _person(path: Path, image: np.ndarray, annotation: Annotation) -> Person:
    mask, points, whole = decode_mask(annotation, image.shape), None, annotation.get("whole")
    if mask is not None and mask.shape != image.shape[:2]:
        raise GaitpoiseError(f"{path} is {image.shape[:2]} pixels, but its mask is {mask.shape}.")
    if len(annotation.get("keypoints") or ()) == 3 * len(joints.NAMES):
        points = np.array(annotation["keypoints"], np.float32).reshape(-1, 3)
        if whole is None and mask is not None:
            whole = bool((points[_ENDS, 2] == 2).all()) and stands_clear(mask)
        points[:, 2] = points[:, 2] > 0
    return Person(path, image, from_xywh(np.array(annotation["bbox"], np.float32).reshape(4)), mask, points, whole)
