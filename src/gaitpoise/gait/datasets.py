"""Opening a gait data set of any layout."""

from dataclasses import replace
from pathlib import Path

from gaitpoise.errors import GaitpoiseError
from gaitpoise.gait.manifest import read_manifest
from gaitpoise.gait.protocol import Protocol
from gaitpoise.gait.sequences import Dataset, Walk, some_of
from gaitpoise.gait.trees import LAYOUTS, read_tree
from gaitpoise.store.mot import find_mot


def open_dataset(
    path: Path, protocol: str | None = None, partition: Path | None = None, tracks: Path | None = None
) -> Dataset:
    """`protocol` is a preset or YAML file; `tracks` is a folder with a MOTChallenge file for each video."""
    chosen = Protocol.load(protocol) if protocol else None
    if path.is_dir():
        dataset = read_tree(path, chosen, partition)
    elif not path.exists():
        raise GaitpoiseError(f"{path} does not exist. {LAYOUTS}")
    elif partition:
        raise GaitpoiseError("A manifest states its own split, in the role column. Leave --partition out.")
    else:
        dataset = read_manifest(path, chosen or Protocol.load("open"))
    trained = {walk.subject for walk in dataset.having("train")}
    tested = {walk.subject for walk in dataset.having("gallery", "probe")}
    if both := sorted(trained & tested):
        raise GaitpoiseError(f"{path} has subjects in both training and test: {some_of(both)}.")
    planned = (dataset.protocol.train_subjects, dataset.protocol.test_subjects)
    if planned[1] and not dataset.protocol.numbered and planned != (len(trained), len(tested)):
        note = (
            f"The {dataset.protocol.name} protocol has {planned[0]} training and {planned[1]} test subjects; "
            f"this data set has {len(trained)} and {len(tested)}."
        )
        dataset = replace(dataset, notes=[*dataset.notes, note])
    if len({walk.stored for walk in dataset.walks}) > 1:
        stored, filmed = (next(walk.name for walk in dataset.walks if walk.stored is kind) for kind in (True, False))
        raise GaitpoiseError(f"{path} mixes silhouettes ({stored}) with footage ({filmed}). List only one kind.")
    return replace(dataset, walks=[_with_boxes(walk, tracks) for walk in dataset.walks]) if tracks else dataset


def _with_boxes(walk: Walk, tracks: Path) -> Walk:
    if walk.boxes or walk.stored:
        return walk
    name = walk.path.name if walk.path.is_dir() else walk.path.stem
    return replace(walk, boxes=find_mot(tracks, "/".join([*walk.path.absolute().parts[1:-1], name])))
