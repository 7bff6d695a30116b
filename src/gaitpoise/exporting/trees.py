"""Silhouettes in `subject/type/view` folders: OpenGait's pickles, or the PNG frames that gait data sets come as."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from gaitpoise.exporting.labels import POSES, Label
from gaitpoise.files import write_image
from gaitpoise.parallel.processes import cores
from gaitpoise.store.folder import RECORD_NAMES, Record
from gaitpoise.store.results import Recipe
from gaitpoise.store.track import Track

PARTITION = "partition.json"


class Sequence(BaseModel):
    subject: str
    type: str
    view: str
    source: str
    track_id: int
    frames: list[int]
    """The source frame of each exported frame."""


class ExportRecord(Record):
    file_name = RECORD_NAMES["export"]

    format: str
    recipe: Recipe
    sequences: list[Sequence]


def write_png(root: Path, label: Label, track: Track) -> list[int]:
    """Write every row as a 0/255 picture of the frame's size. Returns the frames written."""

    def write(index: int) -> None:
        write_image(
            root.joinpath(*label, f"{track.frame[index]:06d}.png"), track.full_frame(index).view(np.uint8) * 255
        )

    with ThreadPoolExecutor(cores()) as threads:
        list(threads.map(write, range(len(track))))
    return track.frame.tolist()


def write_opengait(root: Path, label: Label, track: Track) -> list[int]:
    """Write the rows that alignment keeps, and their poses in a tree of the same shape. Returns the frames written."""
    kept = {index: mask for index in range(len(track)) if (mask := track.aligned(index)) is not None}
    if kept:
        for tree, array in ((root, np.stack(list(kept.values()))), (root / POSES, track.joints[list(kept)])):
            write_pickle(tree.joinpath(*label, f"{label.view}.pkl"), array)
    return track.frame[list(kept)].tolist()


def write_partition(root: Path, sequences: list[Sequence]) -> None:
    partition = {"TRAIN_SET": [], "TEST_SET": sorted({sequence.subject for sequence in sequences})}
    (root / PARTITION).write_text(json.dumps(partition, indent=1) + "\n", encoding="ascii")


def write_pickle(path: Path, array: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        _PortablePickler(file, protocol=4).dump(array)


class _PortablePickler(pickle.Pickler):
    """NumPy 2's own pickles name `numpy._core`, which the NumPy 1 of many OpenGait installs cannot import."""

    def reducer_override(self, obj: Any) -> Any:
        return (np.ndarray, ((0,),), obj.__reduce__()[2]) if isinstance(obj, np.ndarray) else NotImplemented
