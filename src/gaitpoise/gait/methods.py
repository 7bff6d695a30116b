"""The ways of turning a person's rows into silhouettes for recognition."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
from pydantic import AfterValidator

from gaitpoise.alignment import align_silhouette
from gaitpoise.geometry import mask_box
from gaitpoise.models.folder import SHIPPED, model_hash
from gaitpoise.records import Row
from gaitpoise.store.track import Track
from gaitpoise.temporal.completion import Completer

if TYPE_CHECKING:
    from gaitpoise.extraction.baselines import PoseSilhouettes

BASELINE = "segmentation"
_BATCH_SIZE = 32


class Method(NamedTuple):
    masks: Callable[[Iterator[Row], tuple[int, ...], str], Iterator[np.ndarray]]
    """One for each row, given the frame's size and a device."""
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


def _posed(rows: Iterator[Row], frame_size: tuple[int, ...], device: str) -> Iterator[np.ndarray]:
    while bodies := [row.body for row in islice(rows, _BATCH_SIZE)]:
        yield from (body.silhouette for body in _pose2sil(device)(bodies, frame_size))


_completer = cache(Completer)

METHODS = {
    BASELINE: Method(lambda rows, *_: (row.body.visible for row in rows), frozen=True),
    "pose": Method(_posed, frozen=True, model="pose2sil"),
    "poise": Method(lambda rows, *_: (row.body.silhouette for row in rows)),
    "poise-temporal": Method(
        lambda rows, *_: (row.body.silhouette for row in _completer().track(rows)), across_frames=True, model="temporal"
    ),
}


def _known(name: str) -> str:
    if name not in METHODS:
        raise ValueError(f"'{name}' is not one of {', '.join(METHODS)}")
    return name


MethodName = Annotated[str, AfterValidator(_known)]


def aligned(method: str, rows: Mapping[int, tuple[Track, int]], device: str) -> dict[int, np.ndarray]:
    """The silhouettes of these rows of tracks, both by frame number, without those that alignment drops."""
    found, frames = {}, sorted(rows)
    frame_size = max((tuple(track.frame_size[index]) for track, index in rows.values()), default=())
    masks = METHODS[method].masks((track[index] for track, index in map(rows.__getitem__, frames)), frame_size, device)
    for frame, mask in zip(frames, masks, strict=True):
        _, top, _, bottom = mask_box(mask).astype(int)
        # Alignment rounds the scaled width down, which would distort a narrow mask. A multiple of the height is exact.
        wide = np.pad(mask, ((0, 0), (2, -(mask.shape[1] + 4) % max(bottom - top, 1) + 2)))
        if (silhouette := align_silhouette(wide)) is not None:
            found[frame] = silhouette
    return found
