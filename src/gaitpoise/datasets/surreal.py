"""SURREAL: clips `<sequence>_c0001.mp4`, each with joints in `_info.mat` and body parts in `_segm.mat`."""

from functools import partial
from pathlib import Path

from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from gaitpoise.datasets.clips import read_frame
from gaitpoise.datasets.person import Loader, Person, box_around, stands_clear
from gaitpoise.errors import UnreadableInput
from gaitpoise.files import natural_key
from gaitpoise.geometry import mask_box
from gaitpoise.joints import to_coco

LABELS = "*_c[0-9][0-9][0-9][0-9]_info.mat"
_MOMENTS = (0.1, 0.3, 0.5, 0.7, 0.9)
"""The frames that are taken from a clip, as shares of its length. Those between are much alike."""


def open_surreal(folder: Path) -> list[Loader]:
    paths = sorted((path for path in folder.rglob(LABELS) if not path.name.startswith(".")), key=natural_key)
    return [partial(_load, path, moment) for path in paths for moment in _MOMENTS]


def _load(info: Path, moment: float) -> list[Person]:
    stem = info.name.removesuffix("_info.mat")
    video, parts = info.with_name(f"{stem}.mp4"), info.with_name(f"{stem}_segm.mat")
    try:
        poses = loadmat(info, variable_names=["joints2D"])["joints2D"].reshape(2, 24, -1).T
        index = int(moment * len(poses))
        name = f"segm_{index + 1}"
        mask = loadmat(parts, variable_names=[name])[name].copy("C") > 0 if parts.is_file() else None
    except (KeyError, ValueError, OSError, MatReadError) as error:
        raise UnreadableInput(f"The labels of {video} are not SURREAL's ({type(error).__name__}: {error}).") from None
    if (image := read_frame(video, index)) is None:
        return []
    box = box_around(poses[index]) if mask is None else mask_box(mask)
    return [Person(video, image, box, mask, to_coco(poses[index], "surreal"), mask is not None and stands_clear(mask))]
