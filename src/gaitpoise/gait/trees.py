"""Folders whose names carry the labels: CASIA-B's videos, and `subject/type/view` trees of pictures or pickles."""

import json
import os
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from gaitpoise.errors import GaitpoiseError
from gaitpoise.exporting.labels import CASIA_B_NAME, Label
from gaitpoise.files import is_image, natural_key
from gaitpoise.gait.protocol import Protocol
from gaitpoise.gait.sequences import ALL, Dataset, Role, Walk, some_of
from gaitpoise.gait.stored import holds_silhouettes
from gaitpoise.video.sources import VIDEO_SUFFIXES

LAYOUTS = """Expected one of:
  DATASET/001-nm-01-090.avi          CASIA-B videos, in any subfolders
  DATASET/001/nm-01/090/*.png        silhouettes
  DATASET/001/nm-01/090/090.pkl      OpenGait pickles
  a CSV manifest with the columns video, subject, role"""


class Partition(BaseModel):
    """OpenGait's file."""

    model_config = ConfigDict(str_strip_whitespace=True)

    TRAIN_SET: list[str]
    TEST_SET: list[str]
    PROBE_SET: frozenset[str] = frozenset()
    """As `subject-type-view`. Where there are any, all other walks of test subjects are the gallery."""


def read_tree(root: Path, protocol: Protocol | None, partition_file: Path | None) -> Dataset:
    found = _find(root)
    subjects = list(dict.fromkeys(label.subject for label in found))
    partition_file = partition_file or next(root.glob("partition.json"), None)
    partition = _read_partition(partition_file) if partition_file else None
    protocol = protocol or Protocol.load("open" if partition and partition.PROBE_SET else "casia-b")
    notes = []
    if partition is None:
        partition = _split(subjects, protocol)
        if not set(partition.TEST_SET) & set(subjects):
            notes.append(f"No subject is among the test subjects of {protocol.name}, so all of them are tested.")
            partition = Partition(TRAIN_SET=[], TEST_SET=subjects)
    train, test = set(partition.TRAIN_SET), set(partition.TEST_SET)
    if both := sorted(train & test):
        raise GaitpoiseError(f"{partition_file} has subjects in both training and test: {some_of(both)}.")
    if absent := sorted(test.difference(subjects)):
        notes.append(f"Test subjects that are missing: {some_of(absent, 130)}.")
    if train & set(subjects) and (absent := sorted(train.difference(subjects))):
        notes.append(f"Training subjects that are missing: {some_of(absent, 130)}.")
    if unlisted := [subject for subject in subjects if subject not in train and subject not in test]:
        notes.append(f"Subjects that the split does not list, and that are left out: {some_of(unlisted)}.")

    first_few = list(found.values())[:: max(len(found) // 3, 1)]
    stored, walks = any(map(holds_silhouettes, first_few)), []
    for label, path in found.items():
        name = "-".join(label)
        if label.subject in train:
            walks.append(Walk(name, label.subject, "train", label.type, label.view, path, stored))
        elif label.subject in test and partition.PROBE_SET:
            own: Role = "probe" if name in partition.PROBE_SET else "gallery"
            walks.append(Walk(name, label.subject, own, ALL, label.view, path, stored))
        elif label.subject in test and (role := protocol.role(label.type)):
            walks.append(Walk(name, label.subject, *role, label.view, path, stored))
    if not partition.PROBE_SET and (absent := _absent([label for label in found if label.subject in test], protocol)):
        notes.append(f"Test sequences that are missing: {some_of(absent)}.")
    return Dataset(root.resolve().name, walks, protocol, notes, synthetic=(root / "synthetic.json").is_file())


def _find(root: Path) -> dict[Label, Path]:
    """The videos if there are any, and otherwise the folders of silhouettes."""
    videos: dict[Label, Path] = {}
    leaves = []
    for folder, files in _folders(root):
        for file in files:
            match = file.suffix.lower() in VIDEO_SUFFIXES and CASIA_B_NAME.fullmatch(file.stem.lower())
            if match and (first := videos.setdefault(Label(*match.groups()), file)) != file:
                raise GaitpoiseError(f"{first} and {file} are the same sequence. Keep one in the data set.")
        if any(is_image(file) or file.suffix.lower() == ".pkl" for file in files):
            leaves.append(folder.relative_to(root))
    if videos:
        return dict(sorted(videos.items()))
    if trees := {Label(*leaf.parts): root / leaf for leaf in sorted(leaves, key=natural_key) if len(leaf.parts) == 3}:
        return trees
    if not leaves:
        raise GaitpoiseError(f"{root} holds no CASIA-B videos, silhouettes or pickles. {LAYOUTS}")
    deepest = max(leaves, key=lambda leaf: len(leaf.parts))
    meant = (root.resolve() / deepest).parent.parent.parent
    raise GaitpoiseError(
        f"{root / deepest} is {len(deepest.parts)} folders below the data set, not 3. Did you mean {meant}? {LAYOUTS}"
    )


def _folders(root: Path) -> Iterator[tuple[Path, list[Path]]]:
    for folder, below, names in os.walk(root, followlinks=True):
        here = Path(folder)
        below[:] = [name for name in below if not name.startswith(".") and not _leads_back(here / name)]
        yield here, [here / name for name in names if not name.startswith(".")]


def _leads_back(path: Path) -> bool:
    return path.is_symlink() and path.parent.resolve().is_relative_to(path.resolve())


def _read_partition(path: Path) -> Partition:
    try:
        return Partition.model_validate(json.loads(path.read_bytes()))
    except ValueError as error:
        where = f" ({error})" if isinstance(error, json.JSONDecodeError) else ""
        expected = "JSON with lists of quoted ids, TRAIN_SET and TEST_SET"
        raise GaitpoiseError(f"{path} is not a partition{where}. Expected {expected}.") from None


def _split(subjects: list[str], protocol: Protocol) -> Partition:
    if protocol.numbered:
        subjects = [f"{number + 1:03d}" for number in range(protocol.train_subjects + (protocol.test_subjects or 0))]
    return Partition(TRAIN_SET=subjects[: protocol.train_subjects], TEST_SET=subjects[protocol.train_subjects :])


def _absent(labels: list[Label], protocol: Protocol) -> list[str]:
    """The gaps in the grid of subjects, types and views that take part."""
    present = {label for label in labels if protocol.role(label.type)}
    grid = product(*(sorted(set(column)) for column in zip(*present, strict=True))) if present else ()
    return ["-".join(label) for label in grid if label not in present]
