"""The ways of turning a person's rows into silhouettes for recognition."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
from pydantic import AfterValidator

from gaitpoise.alignment import align_silhouette
from gaitpoise.geometry import mask_box
from gaitpoise.store.track import Track

if TYPE_CHECKING:
    from gaitpoise.extraction.baselines import PoseSilhouettes

BASELINE = "segmentation"
_BATCH_SIZE = 32


class Method(NamedTuple):
    masks: Callable[[Track, str], Iterator[np.ndarray]]
    """One for each row of the track, worked out on the named device."""
    frozen: bool
    """A baseline: it takes its rows from the network as it was before any adaptation."""


@cache
def _pose2sil(device: str) -> "PoseSilhouettes":
    from gaitpoise.extraction.baselines import PoseSilhouettes

    return PoseSilhouettes(device)


def _posed(track: Track, device: str) -> Iterator[np.ndarray]:
    for start in range(0, len(track), _BATCH_SIZE):
        bodies = [track[index].body for index in range(start, min(start + _BATCH_SIZE, len(track)))]
        yield from (body.silhouette for body in _pose2sil(device)(bodies, tuple(track.frame_size[start])))


METHODS = {
    BASELINE: Method(lambda track, _: (row.body.visible for row in track), frozen=True),
    "pose": Method(_posed, frozen=True),
    "poise": Method(lambda track, _: (row.body.silhouette for row in track), frozen=False),
}


def _known(name: str) -> str:
    if name not in METHODS:
        raise ValueError(f"'{name}' is not one of {', '.join(METHODS)}")
    return name


MethodName = Annotated[str, AfterValidator(_known)]


def aligned(method: str, track: Track, device: str) -> dict[int, np.ndarray]:
    """By frame number, without those that alignment drops."""
    found = {}
    for frame, mask in zip(track.frame.tolist(), METHODS[method].masks(track, device), strict=True):
        _, top, _, bottom = mask_box(mask).astype(int)
        # Alignment rounds the scaled width down, which would distort a narrow mask. A multiple of the height is exact.
        wide = np.pad(mask, ((0, 0), (2, -(mask.shape[1] + 4) % max(bottom - top, 1) + 2)))
        if (silhouette := align_silhouette(wide)) is not None:
            found[frame] = silhouette
    return found
