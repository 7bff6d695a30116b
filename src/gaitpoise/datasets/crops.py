"""People cut out to one size and held as row-aligned arrays, ready to be drawn in batches."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from gaitpoise import joints
from gaitpoise.datasets.layouts import evenly, read_set
from gaitpoise.datasets.person import Person
from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import atomic
from gaitpoise.geometry import crop_windows, cut, to_crop

SIZE = (256, 256)
MARGIN = 1.28
_FORMAT = {"gaitpoise_crops": "1"}
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_DIRECTIONS = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)].astype(np.float32)


@dataclass(frozen=True)
class Crops:
    """N people, each in the middle of a 256x256 picture. Coordinates are that picture's."""

    pixels: np.ndarray
    """uint8 `[N, 256, 256, 4]`: RGB, and the visible mask as 0..255."""
    outlines: np.ndarray
    """float32 `[N, 16, 2]`, the person's outermost points, from which their box follows under any rotation."""
    joints: np.ndarray
    """float32 `[N, 17, 3]`: x, y, and 1 where labelled."""
    has_mask: np.ndarray
    """bool `[N]`."""
    is_whole: np.ndarray
    """bool `[N]`: there is a mask, and it is the whole body."""
    groups: np.ndarray
    """int64 `[N]`, shared by crops that must stay on one side of a validation split."""

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def boxes(self) -> np.ndarray:
        return np.concatenate([self.outlines.min(1), self.outlines.max(1)], 1)

    @classmethod
    def of(cls, people: Iterable[Person]) -> Self:
        """There must be at least one person."""
        return cls(*map(np.stack, zip(*map(_row, people), strict=True)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def split(self, share: float, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows to train on, and about `share` of the rows (`most` at most) to validate on. No group is in both."""
        groups, counts = np.unique(self.groups, return_counts=True)
        wanted = min(share * len(self), most)
        held_out = np.isin(self.groups, groups[:-1][(np.cumsum(counts) - counts)[:-1] < wanted])
        return np.flatnonzero(~held_out), np.flatnonzero(held_out)[:most]

    def save(self, path: Path) -> None:
        try:
            with atomic(path) as partial:
                save_file({field.name: getattr(self, field.name) for field in fields(self)}, partial, _FORMAT)
        except SafetensorError as error:  # It keeps the system's error only as text.
            raise GaitpoiseError(f"{path} could not be written. Is there no room for the output? ({error})") from None

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with safe_open(path, "numpy") as file:
                if file.metadata() == _FORMAT:
                    return cls(*(file.get_tensor(field.name) for field in fields(cls)))
        except SafetensorError as error:
            raise GaitpoiseError(f"{path} is damaged: {error}") from None
        raise GaitpoiseError(f"{path} does not hold crops that this version of gaitpoise can read.")


def read_crops(path: Path, most: int | None = None) -> Crops:
    """The people of a labelled set, or of a file that `Crops.save` wrote. A set beyond `most` is sampled evenly."""
    if path.suffix == ".safetensors":
        crops = Crops.load(path)
    else:
        people = read_set(path, most)
        if (first := next(people, None)) is None:
            raise GaitpoiseError(f"{path} has no labelled person who is large enough to learn from.")
        crops = Crops.of(person for part in ([first], people) for person in part)
    return crops if most is None or len(crops) <= most else crops[evenly(len(crops), most)]


def outline_of(alpha: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The outermost points of a 0..255 mask. For an empty one, those of the ellipse in `box`."""
    contours, _ = cv2.findContours((alpha > 127).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return ((box[:2] + box[2:]) / 2 + _DIRECTIONS * (box[2:] - box[:2]) / 2).astype(np.float32)
    rim = np.concatenate(contours)[:, 0] + 0.5
    return (rim[(rim @ _DIRECTIONS.T).argmax(0)] + _DIRECTIONS / 2).astype(np.float32)


def window_of(person: Person) -> np.ndarray:
    """The part of the person's picture that their crop shows."""
    return crop_windows(person.box, SIZE, MARGIN)


def _row(person: Person) -> tuple[np.ndarray | bool | int, ...]:
    window = window_of(person)
    alpha = np.zeros(SIZE, np.uint8) if person.mask is None else cut(person.mask * np.uint8(255), window, SIZE, 0)
    outline, has_mask = outline_of(alpha, to_crop(person.box.reshape(2, 2), window, SIZE).ravel()), alpha.max() > 127
    points = np.zeros((len(joints.NAMES), 3), np.float32)
    if person.joints is not None:
        points[:] = np.c_[to_crop(person.joints[:, :2], window, SIZE), person.joints[:, 2]]
    pixels = cv2.merge([cut(person.image, window, SIZE), alpha])
    group = zlib.crc32("/".join(person.path.parts[-2:]).encode(errors="replace"))
    return pixels, outline, points, has_mask, bool(has_mask and person.whole), group
