"""`gaitpoise label`: filling in the masks and joints that a set lacks, with a person network and SAM 2.1."""

import os
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from gaitpoise.datasets.coco import Annotation, encode_mask, write_coco
from gaitpoise.datasets.crops import SIZE, Crops, window_of
from gaitpoise.datasets.layouts import open_set, read_people
from gaitpoise.datasets.person import Person
from gaitpoise.device import choose_device
from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import is_image
from gaitpoise.geometry import cut, mask_box, to_crop, to_frame, to_xywh
from gaitpoise.models.frozen import FrozenNetwork, pictures_of
from gaitpoise.models.sam import Sam
from gaitpoise.settings import DeviceName
from gaitpoise.terminal import progress_bar
from gaitpoise.training.validation import iou
from gaitpoise.warping import to_device

_LEAST_CONFIDENCE = 0.25
_LEAST_AGREEMENT = 0.75
_LEAST_VISIBLE = 0.95
_SURE = 5.0


def label_set(
    source: str | Path, output: str | Path, model: str | Path | None = None, device: DeviceName = "auto"
) -> Counter[str]:
    """Write `source` as the COCO file `output`, with model labels where it has none. Returns counts.

    A mask is the mean opinion of the network and SAM, and is left out where the two disagree.
    """
    output, where = Path(output), choose_device(device)
    if output.exists():
        raise GaitpoiseError(f"{output} exists already. Choose another name, so that no labels are lost.")
    loaders = open_set(Path(source))
    network, sam = FrozenNetwork(Path(model) if model else None, where, mirror=True), Sam(where)
    pictures: dict[Path, Annotation] = {}
    annotations: list[Annotation] = []
    counts: Counter[str] = Counter()
    people = read_people(loaders)
    with progress_bar() as bar:
        line = bar.add_task("Labelling", total=len(loaders))
        while batch := list(islice(people, 8 if where.type == "cuda" else 1)):
            if not is_image(batch[0].path):
                raise GaitpoiseError(f"{source} comes as videos, and a COCO file can only name pictures.")
            for person in _label(batch, network, sam, where):
                (height, width), name = person.image.shape[:2], _seen_from(output.parent, person.path)
                picture = {"id": len(pictures) + 1, "file_name": name, "height": height, "width": width}
                annotations.append({"image_id": pictures.setdefault(person.path, picture)["id"], **_annotation(person)})
                counts.update(people=1, masks=person.mask is not None, whole=bool(person.whole))
            bar.update(line, completed=len(pictures))
    if not annotations:
        raise GaitpoiseError(f"{source} has no person who is large enough to label.")
    info = {"description": "Model-labelled by gaitpoise wherever the original set had no label."}
    write_coco(output, info, pictures.values(), annotations)
    return counts


def _seen_from(folder: Path, path: Path) -> str:
    """A relative path, unless the two are on different Windows drives."""
    folder, path = folder.resolve(), path.resolve()
    return Path(os.path.relpath(path, folder) if path.anchor == folder.anchor else path).as_posix()


def _annotation(person: Person) -> Annotation:
    annotation = {"category_id": 1, "iscrowd": 0, "bbox": to_xywh(person.box).tolist(), "whole": bool(person.whole)}
    if person.joints is not None:
        annotation["keypoints"] = (person.joints.astype(float) * (1, 1, 2)).round(1).ravel().tolist()
    if person.mask is not None:
        annotation |= encode_mask(person.mask)
    return annotation


def _label(people: list[Person], network: FrozenNetwork, sam: Sam, device: torch.device) -> list[Person]:
    crops = Crops.of(people)
    images = pictures_of(crops.pixels, device)
    found = network(images, crops.boxes)
    in_view = (found.visible > 0).cpu().numpy()
    clear = in_view.sum((1, 2)) > _LEAST_VISIBLE * (found.whole > 0).sum((1, 2)).cpu().numpy()
    labelled = []
    for person, points, is_clear in zip(people, found.joints.cpu().numpy(), clear, strict=True):
        points = np.c_[to_frame(points[:, :2], window_of(person), SIZE), points[:, 2] > _LEAST_CONFIDENCE]
        known = points if person.joints is None else np.where(person.joints[:, 2:], person.joints, points)
        labelled.append(replace(person, joints=known, whole=is_clear if person.whole is None else person.whole))

    if rows := [row for row, person in enumerate(people) if person.mask is None and in_view[row].any()]:
        tight = np.stack([mask_box(in_view[row]) for row in rows])  # SAM's masks suffer from a loose box.
        for row, theirs in zip(rows, sam(images[rows], to_device(tight, images))[0], strict=True):
            agreement = iou(theirs > 0, found.visible[row, None] > 0)
            if agreement.max() >= _LEAST_AGREEMENT:
                logits = 0.8 * theirs[agreement.argmax()].clamp(-_SURE, _SURE) + found.visible[row].clamp(-_SURE, _SURE)
                mask = _in_picture(logits.cpu().numpy(), people[row])
                labelled[row] = replace(labelled[row], mask=mask, box=mask_box(mask))
    return labelled


def _in_picture(logits: np.ndarray, person: Person) -> np.ndarray:
    height, width = person.image.shape[:2]
    picture = to_crop(np.array([[0, 0], [width, height]]), window_of(person), SIZE).ravel()
    return cut(logits, picture, (height, width), padding=-_SURE) > 0
