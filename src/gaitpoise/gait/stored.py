"""Reading ready silhouettes: an OpenGait pickle, or a folder of pictures."""

import pickle
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from gaitpoise.alignment import SIDE, align_silhouette
from gaitpoise.errors import DamagedPicture, GaitpoiseError, UnreadableInput
from gaitpoise.files import is_image, list_images
from gaitpoise.gait.sequences import MOST_FRAMES
from gaitpoise.mask_files import read_mask
from gaitpoise.terminal import skipped

_EXPECTED = "Expected silhouettes: one NumPy array of shape [frames, 64, 64]."


def find_pickle(path: Path) -> Path | None:
    """The file itself, or a folder's pickle. Of several, the first with `sil` in its name."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    pickles = [file for file in files if file.suffix.lower() == ".pkl" and not file.name.startswith(".")]
    return min(pickles, key=lambda file: "sil" not in file.name.lower(), default=None)


def holds_silhouettes(path: Path) -> bool:
    """Whether `path` is a pickle, or a folder with one or with pictures of next to nothing but two shades."""
    if find_pickle(path):
        return True
    files = list_images(path) if path.is_dir() else [path] if is_image(path) else []
    middle_first = _masks(files[len(files) // 2 :] + files[: len(files) // 2], lambda _: None)
    try:
        masks = list(islice(filter(np.ptp, middle_first), 2))  # A blank picture could be either.
    except UnreadableInput:
        return False
    return bool(masks) and all(np.isin(mask, (0, 255)).mean() > 0.8 for mask in masks)


def read_silhouettes(path: Path) -> np.ndarray:
    """Aligned, as uint8 `[T, 64, 64]`. Damaged pictures, and frames that alignment drops, are left out."""
    if file := find_pickle(path):
        array = _read_pickle(file)[:MOST_FRAMES]
        if array.shape[1:] == (SIDE, SIDE) and array.dtype == np.uint8 and array.max(initial=0) > 1:
            return array
        if array.shape[1:] == (SIDE, SIDE):
            return np.rint(array * (255.0 if array.max(initial=0) <= 1 else 1.0)).astype(np.uint8)
        return stack([align_silhouette(mask) for mask in array])
    files = list_images(path) if path.is_dir() else [path]
    return stack([align_silhouette(mask) for mask in _masks(files[:MOST_FRAMES], skipped)])


def stack(aligned: list[np.ndarray | None]) -> np.ndarray:
    return np.array([mask for mask in aligned if mask is not None], np.uint8).reshape(-1, SIDE, SIDE)


def _masks(files: list[Path], on_damage: Callable[[Exception], None]) -> Iterator[np.ndarray]:
    for file in files:
        try:
            yield read_mask(file)
        except DamagedPicture as error:
            on_damage(error)


def _numeric_type(name: str, *flags: Any) -> np.dtype:
    if (dtype := np.dtype(name)).kind not in "biuf":
        raise GaitpoiseError(f"an array of type {dtype}")
    return np.dtype(name, False, True)


class _ArrayUnpickler(pickle.Unpickler):
    """Imports nothing. The few names that NumPy's pickles use get stand-ins that can only make numeric arrays."""

    def find_class(self, module: str, name: str) -> Any:
        match module.replace("._core", ".core"), name:
            case ("numpy", "ndarray") | ("numpy.core.multiarray", "_reconstruct"):
                return lambda *_: np.empty(0)
            case "numpy", "dtype":
                return _numeric_type
            case "numpy.core.numeric", "_frombuffer":
                return lambda data, dtype, shape, order: np.frombuffer(data, dtype).reshape(shape, order=order)
            case "_codecs", "encode":
                return lambda text, _: text.encode("latin-1")
        raise GaitpoiseError(f"{module}.{name}")


def _read_pickle(path: Path) -> np.ndarray:
    try:
        with path.open("rb") as file:
            content = _ArrayUnpickler(file, encoding="latin-1").load()
    except GaitpoiseError as error:
        raise GaitpoiseError(f"{path} is refused, and nothing in it was run: it holds {error}. {_EXPECTED}") from None
    except (pickle.UnpicklingError, EOFError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise UnreadableInput(f"{path} is damaged: {error}.") from None
    if isinstance(content, list) and len({getattr(frame, "shape", None) for frame in content} - {None}) == 1:
        content = np.array([frame for frame in content if isinstance(frame, np.ndarray)])
    if not isinstance(content, np.ndarray):
        raise GaitpoiseError(f"{path} holds a {type(content).__name__}. {_EXPECTED}")
    if content.ndim != 3 or content.shape[2] <= 4:
        kind = "poses" if content.ndim == 3 else "an array"
        raise GaitpoiseError(f"{path} holds {kind} of shape {list(content.shape)}. {_EXPECTED}")
    return content
