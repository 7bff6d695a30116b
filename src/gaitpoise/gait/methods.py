"""The ways of turning a person's rows into silhouettes for recognition."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Annotated, NamedTuple

import cv2
import numpy as np
from pydantic import AfterValidator

from gaitpoise.alignment import align_silhouette
from gaitpoise.gait.sequences import MOST_FRAMES
from gaitpoise.gait.settings import STRIPS
from gaitpoise.models.folder import SHIPPED, model_hash
from gaitpoise.records import Body, Row
from gaitpoise.store.track import Track
from gaitpoise.temporal.completion import Completer

if TYPE_CHECKING:
    from gaitpoise.extraction.baselines import PoseSilhouettes

BASELINE = "segmentation"
_BATCH_SIZE = 32


class Silhouette(NamedTuple):
    mask: np.ndarray
    """Aligned, as uint8 `[64, 64]`."""
    seen: np.ndarray
    """float32 `[STRIPS]`: from head to foot, the share of the whole body that was in view."""


class Method(NamedTuple):
    masks: Callable[[Iterator[Row], tuple[int, ...], str], Iterator[tuple[np.ndarray, Body]]]
    """One for each row, with the body that it comes from, given the frame's size and a device."""
    frozen: bool = False
    """A baseline: it takes its rows from the network as it was before any adaptation."""
    across_frames: bool = False
    """A row's mask depends on the other rows, so it cannot be shared between occlusions."""
    model: str | None = None
    """The shipped model that it uses besides the person network."""

    def sha256(self) -> str | None:
        return _shipped_hash(self.model) if self.model else None


@cache
def _shipped_hash(kind: str) -> str:
    return model_hash(SHIPPED / kind, kind)


@cache
def _pose2sil(device: str) -> "PoseSilhouettes":
    from gaitpoise.extraction.baselines import PoseSilhouettes

    return PoseSilhouettes(device)


def _posed(rows: Iterator[Row], frame_size: tuple[int, ...], device: str) -> Iterator[tuple[np.ndarray, Body]]:
    while bodies := [row.body for row in islice(rows, _BATCH_SIZE)]:
        yield from zip((body.silhouette for body in _pose2sil(device)(bodies, frame_size)), bodies, strict=True)


_completer = cache(Completer)

METHODS = {
    BASELINE: Method(lambda rows, *_: ((row.body.visible, row.body) for row in rows), frozen=True),
    "pose": Method(_posed, frozen=True, model="pose2sil"),
    "poise": Method(lambda rows, *_: ((row.body.silhouette, row.body) for row in rows)),
    "poise-temporal": Method(
        lambda rows, *_: ((row.body.silhouette, row.body) for row in _completer().track(rows)),
        across_frames=True,
        model="temporal",
    ),
}


def _known(name: str) -> str:
    if name not in METHODS:
        raise ValueError(f"'{name}' is not one of {', '.join(METHODS)}")
    return name


MethodName = Annotated[str, AfterValidator(_known)]


def aligned(method: str, rows: Mapping[int, tuple[Track, int]], device: str) -> dict[int, Silhouette]:
    """The silhouettes of these rows of tracks, both by frame number, without those that alignment drops."""
    found, frames = {}, sorted(rows)
    frame_size = max((tuple(track.frame_size[index]) for track, index in rows.values()), default=())
    masks = METHODS[method].masks((track[index] for track, index in map(rows.__getitem__, frames)), frame_size, device)
    for frame, (mask, body) in zip(frames, masks, strict=True):
        if (silhouette := _aligned(np.packbits(mask).tobytes(), mask.shape)) is not None:
            found[frame] = Silhouette(silhouette, _seen(body))
    return found


@lru_cache(4 * MOST_FRAMES)
def _aligned(bits: bytes, shape: tuple[int, int]) -> np.ndarray | None:
    """Most of a walk's masks are the same under several occlusions and methods."""
    mask = np.unpackbits(np.frombuffer(bits, np.uint8), count=shape[0] * shape[1]).reshape(shape)
    height = max(cv2.boundingRect(mask)[3], 1)
    # Alignment rounds the scaled width down, which would distort a narrow mask. A multiple of the height is exact.
    wide = cv2.copyMakeBorder(mask, 0, 0, 2, -(shape[1] + 4) % height + 2, cv2.BORDER_CONSTANT)
    return align_silhouette(wide.view(bool))


def _seen(body: Body) -> np.ndarray:
    masks = (body.visible, body.silhouette)
    widths = np.hstack([cv2.reduce(mask.view(np.uint8), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32F) for mask in masks])
    if not len(rows := widths[:, 1].nonzero()[0]):
        return np.ones(STRIPS, np.float32)
    visible, whole = cv2.resize(widths[rows[0] : rows[-1] + 1], (2, STRIPS), interpolation=cv2.INTER_AREA).T
    return np.minimum(visible / np.maximum(whole, 1e-6), 1)
