"""Recognising a labelled set by its files."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from gaitpoise.datasets import doh50k, human36m, surreal, unite
from gaitpoise.datasets.coco import open_coco
from gaitpoise.datasets.lsp import open_lsp
from gaitpoise.datasets.masks import MASK_FOLDERS, PICTURE_FOLDERS, find_folder, open_masks
from gaitpoise.datasets.person import Loader, Person
from gaitpoise.errors import GaitpoiseError, UnreadableInput
from gaitpoise.terminal import skipped

SMALLEST_PERSON_PX = 48
_BLOCK = 64

OnSkip = Callable[[Exception], None]


def open_set(path: Path) -> list[Loader]:
    if not path.exists():
        raise GaitpoiseError(f"{path} does not exist.")
    if opener := _recognise(path):
        return opener()
    raise GaitpoiseError(
        f"{path} is not a labelled set. Expected a COCO JSON file, a folder with annotations.json or with images/ and "
        "masks/, or a folder of LSP, SURREAL, Human3.6M, 3DOH50K or UP-S31."
    )


def is_boxed_set(path: Path) -> bool:
    """Whether this is a labelled set that says where its people are. LSP does not: its boxes follow from its joints."""
    if path.is_file():
        return path.suffix.lower() == ".json"
    return not (path / "joints.mat").is_file() and _recognise(path) is not None


def _recognise(path: Path) -> Callable[[], list[Loader]] | None:
    if path.name == doh50k.ANNOTATIONS:
        return partial(doh50k.open_doh50k, path.parent)
    if path.is_file():
        return partial(open_coco, path)
    if (path / "annotations.json").is_file():
        return partial(open_coco, path / "annotations.json")
    if (path / "joints.mat").is_file():
        return partial(open_lsp, path)
    if any(any(path.glob(f"{split}{doh50k.ANNOTATIONS}")) for split in ("", "*set/")):
        return partial(doh50k.open_doh50k, path)
    if (pictures := find_folder(path, PICTURE_FOLDERS)) and (masks := find_folder(path, MASK_FOLDERS)):
        return partial(open_masks, pictures, masks)
    for pattern, opener in (
        (surreal.LABELS, surreal.open_surreal),
        (human36m.LABELS, human36m.open_human36m),
        (unite.LABELS, unite.open_unite),
    ):
        if any(path.rglob(pattern)):
            return partial(opener, path)
    return None


def large_enough(person: Person) -> bool:
    return bool((person.box[2:] - person.box[:2]).max() >= SMALLEST_PERSON_PX)


def evenly(count: int, most: int | None) -> np.ndarray:
    """At most `most` of the numbers below `count`, evenly spread."""
    return np.linspace(0, count, min(count, most or count), endpoint=False).astype(int)


def read_set(path: Path, most: int | None, last: int | None = None, on_skip: OnSkip = skipped) -> Iterator[Person]:
    """The people in the `last` pictures of a set. More than `most` pictures are sampled evenly."""
    loaders = open_set(path)[-(last or 0) :]
    return read_people([loaders[index] for index in evenly(len(loaders), most)], on_skip)


def read_people(loaders: Sequence[Loader], on_skip: OnSkip = skipped) -> Iterator[Person]:
    """In order, with a block of pictures in memory at a time.

    People too small to learn from are left out. So are unreadable files, each of which `on_skip` is told of once.
    """
    told = set()
    with ThreadPoolExecutor() as threads:
        for start in range(0, len(loaders), _BLOCK):
            for loading in [threads.submit(load) for load in loaders[start : start + _BLOCK]]:
                try:
                    yield from filter(large_enough, loading.result())
                except UnreadableInput as error:
                    if str(error) not in told:
                        told.add(str(error))
                        on_skip(error)
