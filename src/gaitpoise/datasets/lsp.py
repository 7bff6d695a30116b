"""Leeds Sports Pose: `images/im0001.jpg` and `joints.mat`. Any subset of the pictures may be present."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from gaitpoise.datasets.person import Loader, Person, box_around
from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import list_images, read_image
from gaitpoise.joints import to_coco


def open_lsp(folder: Path) -> list[Loader]:
    try:
        labels = loadmat(folder / "joints.mat").get("joints", np.empty(0))
    except (MatReadError, OSError, ValueError, IndexError, NotImplementedError) as error:
        raise GaitpoiseError(f"{folder / 'joints.mat'} is not LSP's MATLAB file, or is damaged ({error}).") from None
    if labels.shape[:2] != (3, 14):
        raise GaitpoiseError(f"{folder / 'joints.mat'} must hold LSP's 3x14xN array 'joints', not {labels.shape}.")
    loaders: list[Loader] = []
    for path in list_images(folder / "images"):
        number = path.stem.lower().removeprefix("im")
        if not (number.isdecimal() and 1 <= int(number) <= labels.shape[2]):
            raise GaitpoiseError(f"{path} has no joints: LSP's pictures are im0001 to im{labels.shape[2]:04}.")
        loaders.append(partial(_load, path, labels[:2, :, int(number) - 1].T))
    return loaders


def _load(path: Path, points: np.ndarray) -> list[Person]:
    return [Person(path, read_image(path), box_around(points), joints=to_coco(points, "lsp"))]
