"""`gaitpoise label`: filling in the masks and joints that a set lacks, with a person network and SAM 2.1."""

import json
import os
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gaitpoise import joints
from gaitpoise.datasets import crops
from gaitpoise.datasets.coco import encode_mask
from gaitpoise.datasets.layouts import open_set, read_people
from gaitpoise.datasets.person import Person
from gaitpoise.device import choose_device
from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import atomic
from gaitpoise.geometry import boxes_to_crop, crop_windows, cut, mask_box, to_crop, to_frame, to_xywh
from gaitpoise.models.factory import load_network
from gaitpoise.models.frozen import both_ways
from gaitpoise.models.sam import Sam
from gaitpoise.terminal import progress_bar

_LEAST_CONFIDENCE = 0.25
_LEAST_AGREEMENT = 0.75
_LEAST_VISIBLE = 0.95
_SURE = 5.0


def label_set(source: str | Path, output: str | Path, model: Path | None = None, device: str = "auto") -> Counter[str]:
    """Write `source` as the COCO file `output`, with model labels where it has none. Returns counts.

    A mask is the mean opinion of the network and SAM, and is left out where the two disagree.
    """
    output, where = Path(output), choose_device(device)
    if output.exists():
        raise GaitpoiseError(f"{output} exists already. Choose another name, so that no labels are lost.")
    loaders = open_set(Path(source))
    network, sam = load_network(model).to(where), Sam(where)
    pictures: dict[Path, dict[str, Any]] = {}
    annotations: list[dict[str, Any]] = []
    counts: Counter[str] = Counter()
    people = read_people(loaders)
    with progress_bar() as bar:
        line = bar.add_task("Labelling", total=len(loaders))
        while batch := list(islice(people, 8 if where.type == "cuda" else 1)):
            for person in _label(batch, network, network.settings.size, sam):
                height, width = person.image.shape[:2]
                name = Path(os.path.relpath(person.path, output.parent)).as_posix()
                picture = {"id": len(pictures) + 1, "file_name": name, "height": height, "width": width}
                identifiers = {"id": len(annotations) + 1, "image_id": pictures.setdefault(person.path, picture)["id"]}
                annotations.append(identifiers | _annotation(person))
                counts.update(people=1, masks=person.mask is not None, whole=bool(person.whole))
            bar.update(line, completed=len(pictures))
    coco = {
        "info": {"description": "Model-labelled by gaitpoise wherever the original set had no label."},
        "categories": [{"id": 1, "name": "person", "keypoints": joints.NAMES}],
        "images": list(pictures.values()),
        "annotations": annotations,
    }
    with atomic(output) as partial:
        partial.write_text(json.dumps(coco), encoding="utf-8")
    return counts


def _annotation(person: Person) -> dict[str, Any]:
    annotation = {"category_id": 1, "iscrowd": 0, "bbox": to_xywh(person.box).tolist(), "whole": bool(person.whole)}
    if person.joints is not None:
        annotation["keypoints"] = (person.joints.astype(float) * (1, 1, 2)).round(1).ravel().tolist()
    if person.mask is not None:
        annotation |= encode_mask(person.mask)
    return annotation


def _inputs(
    people: list[Person], boxes: np.ndarray, windows: np.ndarray, size: tuple[int, int], like: Tensor
) -> tuple[Tensor, Tensor]:
    images = np.stack([cut(person.image, window, size) for person, window in zip(people, windows, strict=True)])
    prompts = boxes_to_crop(boxes, windows, size)
    return torch.from_numpy(images).to(like).permute(0, 3, 1, 2), torch.from_numpy(prompts).to(like)


def _in_picture(logits: np.ndarray, window: np.ndarray, person: Person) -> np.ndarray:
    height, width = person.image.shape[:2]
    picture = to_crop(np.array([[0, 0], [width, height]]), window, logits.shape).ravel()
    return cut(logits.clip(-_SURE, _SURE), picture, (height, width), padding=-_SURE)


@torch.no_grad()
def _label(people: list[Person], network: nn.Module, size: tuple[int, int], sam: Sam) -> list[Person]:
    boxes = np.stack([person.box for person in people])
    windows = crop_windows(boxes, size)
    found = both_ways(network, *_inputs(people, boxes, windows, size, sam.mean))
    visible, whole, points = (part.cpu().numpy() for part in found)
    points = np.dstack([to_frame(points[..., :2], windows, size), points[..., 2] > _LEAST_CONFIDENCE])
    own = [_in_picture(*parts) for parts in zip(visible, windows, people, strict=True)]
    labelled = []
    for row, person in enumerate(people):
        is_whole = person.whole
        if is_whole is None:
            is_whole = (visible[row] > 0).sum() > _LEAST_VISIBLE * (whole[row] > 0).sum()
        known = points[row] if person.joints is None else np.where(person.joints[:, 2:], person.joints, points[row])
        labelled.append(replace(person, joints=known, whole=is_whole))

    rows = [row for row, person in enumerate(people) if person.mask is None and (own[row] > 0).any()]
    if rows:
        tight = np.stack([mask_box(own[row] > 0) for row in rows])  # SAM's masks suffer from a loose box.
        windows = crop_windows(tight, crops.SIZE, crops.MARGIN)
        candidates, _ = sam(*_inputs([people[row] for row in rows], tight, windows, crops.SIZE, sam.mean))
        for row, window, options in zip(rows, windows, candidates.cpu().numpy(), strict=True):
            theirs = np.stack([_in_picture(option, window, people[row]) for option in options])
            agreement = (np.minimum(theirs, own[row]) > 0).sum((1, 2)) / (np.maximum(theirs, own[row]) > 0).sum((1, 2))
            if agreement.max() >= _LEAST_AGREEMENT:
                mask = 0.8 * theirs[agreement.argmax()] + own[row] > 0
                labelled[row] = replace(labelled[row], mask=mask, box=mask_box(mask))
    return labelled
