"""3DOH50K: `trainset/` and `testset/`, each with `annots.json`, `images/` and perhaps `masks/` of what is in view."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from gaitpoise.datasets.person import Loader, Person
from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import read_image
from gaitpoise.joints import to_coco
from gaitpoise.mask_files import read_mask

ANNOTATIONS = "annots.json"


def open_doh50k(folder: Path) -> list[Loader]:
    path = folder / ANNOTATIONS
    if not path.is_file():
        raise GaitpoiseError(f"{folder} holds the splits of 3DOH50K. Name one of them: trainset or testset.")
    try:
        return [
            partial(
                _load,
                folder / entry["img_path"].replace("\\", "/"),
                np.array(entry["bbox"], np.float32).reshape(4),
                to_coco(np.reshape(entry["lsp_joints_2d"], (14, -1)), "lsp"),
            )
            for entry in json.loads(path.read_bytes()).values()
        ]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise GaitpoiseError(f"{path} is not a 3DOH50K annotation file ({type(error).__name__}: {error}).") from None


def _load(path: Path, box: np.ndarray, points: np.ndarray) -> list[Person]:
    mask_path = path.parents[1] / "masks" / f"{path.stem}.png"
    mask = read_mask(mask_path) > 127 if mask_path.is_file() else None
    return [Person(path, read_image(path), box, mask, points, whole=False)]
