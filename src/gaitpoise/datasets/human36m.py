"""Human3.6M: per subject, `Videos/`, `MyPoseFeatures/D2_Positions/` and perhaps `MySegmentsMat/ground_truth_bs/`."""

from functools import partial
from pathlib import Path

import numpy as np

from gaitpoise.datasets.clips import read_frame
from gaitpoise.datasets.person import Loader, Person, box_around, stands_clear
from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import natural_key
from gaitpoise.joints import to_coco

LABELS = "D2_Positions/[!._]*.cdf"
"""`_ALL` repeats the other sequences."""
_EVERY = 5


def open_human36m(folder: Path) -> list[Loader]:
    """Every fifth frame, as in the papers."""
    try:
        import cdflib
        import h5py  # noqa: F401
    except ImportError:
        raise GaitpoiseError("Reading Human3.6M needs an extra: in the checkout, pip install '.[human36m]'") from None
    loaders: list[Loader] = []
    for path in sorted(folder.absolute().rglob(LABELS), key=natural_key):
        subject = path.parents[2]
        video = subject / "Videos" / f"{path.stem}.mp4"
        masks = subject / "MySegmentsMat" / "ground_truth_bs" / f"{path.stem}.mat"
        try:
            poses = np.reshape(cdflib.CDF(path).varget("Pose"), (-1, 32, 2))[::_EVERY].astype(np.float32)
        except (ValueError, OSError) as error:
            raise GaitpoiseError(f"{path} does not hold Human3.6M's 32 joints in 2D ({error}).") from None
        if video.is_file():
            loaders += [partial(_load, video, masks, _EVERY * index, pose) for index, pose in enumerate(poses)]
    if not loaders:
        raise GaitpoiseError(f"{folder} has Human3.6M's poses, but not their videos, such as S1/Videos/*.mp4.")
    return loaders


def _load(video: Path, masks: Path, index: int, pose: np.ndarray) -> list[Person]:
    if (image := read_frame(video, index)) is None:
        return []
    mask = _read_mask(masks, index) if masks.is_file() else None
    whole = mask is not None and stands_clear(mask)
    return [Person(video, image, box_around(pose), mask, to_coco(pose, "human36m"), whole)]


def _read_mask(path: Path, index: int) -> np.ndarray | None:
    """From a MATLAB 7.3 cell array, which is HDF5 with its axes reversed."""
    import h5py

    with h5py.File(path) as file:
        cells = file["Masks"]
        return file[cells[index, 0]][()].T.copy() > 0 if index < len(cells) else None
