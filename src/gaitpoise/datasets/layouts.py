"""Recognising a labelled set by its files."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

from gaitpoise.datasets.coco import open_coco
from gaitpoise.datasets.lsp import open_lsp
from gaitpoise.datasets.masks import MASK_FOLDERS, PICTURE_FOLDERS, find_folder, open_masks
from gaitpoise.datasets.person import Loader, Person
from gaitpoise.errors import GaitpoiseError

SMALLEST_PERSON_PX = 48


def open_set(path: Path) -> list[Loader]:
    if not path.exists():
        raise GaitpoiseError(f"{path} does not exist.")
    if path.is_file():
        return open_coco(path)
    if (path / "annotations.json").is_file():
        return open_coco(path / "annotations.json")
    if (path / "joints.mat").is_file():
        return open_lsp(path)
    if (pictures := find_folder(path, PICTURE_FOLDERS)) and (masks := find_folder(path, MASK_FOLDERS)):
        return open_masks(pictures, masks)
    raise GaitpoiseError(
        f"{path} is not a labelled set. Expected a COCO JSON file, or a folder with annotations.json, "
        "with LSP's joints.mat, or with images/ and masks/."
    )


def read_people(loaders: Sequence[Loader], block: int = 64) -> Iterator[Person]:
    """In order, with a block of pictures in memory at a time. People too small to learn from are left out."""
    with ThreadPoolExecutor() as threads:
        for start in range(0, len(loaders), block):
            for person in chain.from_iterable(threads.map(lambda load: load(), loaders[start : start + block])):
                if (person.box[2:] - person.box[:2]).max() >= SMALLEST_PERSON_PX:
                    yield person
