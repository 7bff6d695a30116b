"""One person's track, and its file: a NumPy `.npz` that needs no pickle."""

import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from gaitpoise.alignment import align_silhouette
from gaitpoise.errors import GaitpoiseError
from gaitpoise.records import GUESSED_BELOW, Body, Row
from gaitpoise.store.folder import FORMAT_VERSION, check_version

FORMAT = "gaitpoise-track"
_COLUMNS = np.dtype(
    [
        ("frame", "i8"),
        ("time_s", "f8"),
        ("frame_size", "i4", 2),
        ("box", "f4", 4),
        ("joints", "f4", (17, 3)),
        ("visible_fraction", "f4"),
        ("score", "f4"),
        ("observed", "?"),
        ("mask_origin", "i4", 2),
        ("mask_size", "i4", 2),
        ("mask_bytes", "i8", 2),
    ]
)


@dataclass(frozen=True, eq=False)
class Track:
    """`T` rows in frame order. Row `i` of every array is about the same frame; masks are unpacked on request."""

    track_id: int
    source: str
    """The name of the video or frame folder."""
    method: str
    frame: np.ndarray = field(repr=False)
    """int64 `[T]`, from 1."""
    time_s: np.ndarray = field(repr=False)
    """float64 `[T]`, since the input's first frame."""
    frame_size: np.ndarray = field(repr=False)
    """int32 `[T, 2]`: the frame's height and width."""
    box: np.ndarray = field(repr=False)
    """float32 `[T, 4]`: left, top, right and bottom of the whole body, in frame pixels."""
    joints: np.ndarray = field(repr=False)
    """float32 `[T, 17, 3]`: x, y and a confidence of 0..1, in COCO order."""
    visible_fraction: np.ndarray = field(repr=False)
    """float32 `[T]`."""
    score: np.ndarray = field(repr=False)
    """float32 `[T]`, 0..1."""
    observed: np.ndarray = field(repr=False)
    """bool `[T]`; False where the row was filled in from its neighbours."""
    mask_origin: np.ndarray = field(repr=False)
    """int32 `[T, 2]`: the frame column and row at which the masks start."""
    mask_size: np.ndarray = field(repr=False)
    """int32 `[T, 2]`: the masks' height and width."""
    mask_bytes: np.ndarray = field(repr=False)
    """int64 `[T, 2]`: where each row's part of `masks` starts and stops."""
    masks: np.ndarray = field(repr=False)
    """uint8: each row's silhouette and visible mask, bit-packed and deflated."""

    def __post_init__(self) -> None:
        for name in _COLUMNS.names or ():
            if getattr(self, name).shape != (len(self), *_COLUMNS[name].shape):
                raise ValueError(f"'{name}' does not match the {len(self)} rows")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
                if arrays["format"] != FORMAT:
                    raise ValueError(f"its format is '{arrays['format']}'")
                check_version(Path(path), int(arrays["format_version"]))
                values: dict[str, Any] = {item.name: arrays[item.name] for item in fields(cls)}
            return cls(**{name: value if value.ndim else value.item() for name, value in values.items()})
        except (KeyError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise GaitpoiseError(f"{path} is not a gaitpoise track, or is damaged: {error}") from None

    @property
    def guessed(self) -> np.ndarray:
        """bool `[T]`: the rows in which most of the body is out of view."""
        return self.visible_fraction < GUESSED_BELOW

    def __len__(self) -> int:
        return len(self.frame)

    def __iter__(self) -> Iterator[Row]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> Row:
        left, top = self.mask_origin[index].tolist()
        masks = unpack_masks(self.masks[slice(*self.mask_bytes[index])].tobytes(), tuple(self.mask_size[index]))
        fraction, score = float(self.visible_fraction[index]), float(self.score[index])
        body = Body(self.box[index], (left, top), masks[0], masks[1], self.joints[index], fraction, score)
        return Row(self.track_id, int(self.frame[index]), float(self.time_s[index]), body, bool(self.observed[index]))

    def full_frame(self, index: int, visible: bool = False) -> np.ndarray:
        """A row's silhouette, or its visible part, as a bool mask of the frame's size."""
        body = self[index].body
        return place(body.visible if visible else body.silhouette, body.origin, tuple(self.frame_size[index]))

    def aligned(self, index: int) -> np.ndarray | None:
        """`align_silhouette` of a row in its frame, which is enlarged where the body reaches beyond it."""
        body = self[index].body
        left, (height, width) = body.origin[0], body.silhouette.shape  # The frame's other rows have no bearing.
        start, end = min(left, 0), max(left + width, self.frame_size[index][1])
        return align_silhouette(place(body.silhouette, (left - start, 0), (height, end - start)))


def pack_masks(body: Body) -> bytes:
    return zlib.compress(np.packbits(np.stack([body.silhouette, body.visible]), axis=-1).tobytes(), 3)


def unpack_masks(packed: bytes, size: tuple[int, ...]) -> np.ndarray:
    """bool `[2, *size]`: the silhouette and its visible part."""
    bits = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(2, size[0], (size[1] + 7) // 8)
    return np.unpackbits(bits, axis=-1, count=size[1]).view(bool)


def place(mask: np.ndarray, origin: tuple[int, ...], size: tuple[int, ...]) -> np.ndarray:
    """A `size` = (height, width) canvas with `mask` at `origin` = (column, row), cut where it overhangs."""
    canvas = np.zeros(size, mask.dtype)
    left, top = origin
    source = mask[max(-top, 0) :, max(-left, 0) :]
    target = canvas[max(top, 0) :, max(left, 0) :][: source.shape[0], : source.shape[1]]
    target[:] = source[: target.shape[0], : target.shape[1]]
    return canvas


class TrackWriter:
    """Builds the track file `path` row by row. Rows wait on disk, so that memory stays level however long it is."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows = 0
        self._columns, self._masks = path.with_suffix(".columns"), path.with_suffix(".masks")
        self._written = 0

    def append(self, row: Row, frame_size: tuple[int, ...]) -> None:
        body = row.body
        packed = pack_masks(body)
        span = (self._written, self._written + len(packed))
        measures = (body.box, body.joints, body.visible_fraction, body.score, row.observed)
        values = (row.frame, row.time_s, frame_size, *measures, body.origin, body.silhouette.shape, span)
        with self._columns.open("ab") as columns, self._masks.open("ab") as masks:
            columns.write(np.array(values, _COLUMNS).tobytes())
            masks.write(packed)
        self.rows, self._written = self.rows + 1, span[1]

    def finish(self, track_id: int, source: str, method: str) -> None:
        self._save(format=FORMAT, format_version=FORMAT_VERSION, track_id=track_id, source=source, method=method)
        self._columns.unlink()
        self._masks.unlink()

    def _save(self, **header: Any) -> None:
        table = np.memmap(self._columns, _COLUMNS, "r")
        columns: dict[str, Any] = {name: table[name] for name in _COLUMNS.names or ()}
        np.savez_compressed(self.path, **header, **columns, masks=np.memmap(self._masks, np.uint8, "r"))
