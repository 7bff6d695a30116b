"""Recognising a labelled set by its files."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

from gaitpoise.datasets import doh50k, human36m, surreal, unite
from gaitpoise.datasets.coco import open_coco
from gaitpoise.datasets.lsp import open_lsp
from gaitpoise.datasets.masks import MASK_FOLDERS, PICTURE_FOLDERS, find_folder, open_masks
from gaitpoise.datasets.person import Loader, Person
from gaitpoise.errors import GaitpoiseError

SMALLEST_PERSON_PX = 48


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


def read_people(loaders: Sequence[Loader], block: int = 64) -> Iterator[Person]:
    """In order, with a block of pictures in memory at a time. People too small to learn from are left out."""
    with ThreadPoolExecutor() as threads:
        for start in range(0, len(loaders), block):
            people = chain.from_iterable(threads.map(lambda load: load(), loaders[start : start + block]))
            yield from filter(large_enough, people)
