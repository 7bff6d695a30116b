"""From a stream of per-frame rows to the same rows, with their hidden parts taken from the rest of the track."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from gaitpoise.geometry import cut, mask_box, to_crop, to_frame
from gaitpoise.models.folder import SHIPPED, model_hash
from gaitpoise.models.runtime import Recipe, Runner, digest, load_runner
from gaitpoise.records import Body, Frame, Row
from gaitpoise.store.track import place
from gaitpoise.temporal import canvas
from gaitpoise.temporal.held import Held
from gaitpoise.temporal.joints import complete_joints
from gaitpoise.temporal.likeness import FEATURES, REACH_S, compare, is_erratic

if TYPE_CHECKING:
    from torch import nn

Timing = Callable[[str], AbstractContextManager[object]]
"""Times the stage that it is given the name of."""

SHIPPED_TEMPORAL = SHIPPED / "temporal"
CLEAR = 0.97
"""A row with this share of the body in view stays as it is."""

LEAST_ROWS = 4
"""With fewer observed rows within reach, there is no history to speak of."""

REACH_FRAMES = 180
"""Bounds the window where frames come faster than 60 a second."""

_BATCH_SIZE = 32
_HIDDEN_FROM = -1.0
"""The logit from which a pixel counts as hidden. Keeping a wrong guess costs more than redrawing a seen pixel."""

_FULLER = 0.3
"""Added to the body's logits. Where a limb's place is in doubt, IoU is best a little below even odds."""

_SEAM = np.ones((3, 3), np.uint8)
"""Widens the hidden part, or the rim of an occluder that was taken for the body would stay behind."""

_LEAST_SHOWN = 0.95
"""A body of which less is on the canvas is not upright, and stays as it is."""


class _Moment(NamedTuple):
    """A frame without its picture."""

    number: int
    time_s: float
    shape: tuple[int, ...]
    rows: dict[int, Held]


class Completer:
    """Holds the network, which loads on first use and runs on the CPU."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or SHIPPED_TEMPORAL
        self.sha256 = model_hash(self.folder, "temporal")

    @cached_property
    def _runner(self) -> Runner:
        def build() -> "nn.Module":
            from gaitpoise.temporal.network import CompletionGraph

            return CompletionGraph(self.folder).eval()

        own, others = (np.zeros((1, count, 3, *canvas.SIZE), np.uint8) for count in (2, 5))
        shapes = ((1, -1, 3, *canvas.SIZE), (1, -1, 3, *canvas.SIZE), (1, -1, -1, FEATURES))
        key = f"temporal-{self.sha256[:16]}-{digest([Path(__file__).with_name('network.py')])[:8]}"
        return load_runner(Recipe(build, (own, others, np.ones((1, 2, 5, FEATURES), np.float32)), shapes, key), "cpu")

    def track(self, rows: Iterable[Row]) -> Iterator[Row]:
        """One person's rows, in frame order, whatever their track ids."""
        for _, (row,) in self._stream(
            (_Moment(row.frame, row.time_s, (), {0: Held(row)}) for row in rows), nullcontext
        ):
            yield row

    def video(
        self, frames: Iterable[tuple[Frame, list[Row]]], timing: Timing = nullcontext
    ) -> Iterator[tuple[Frame, list[Row]]]:
        """What `Engine.run` gives, some seconds later. Pictures are let go meanwhile: the frames come back black."""
        moments = (
            _Moment(frame.number, frame.time_s, frame.image.shape, {row.track_id: Held(row) for row in rows})
            for frame, rows in frames
        )
        for moment, rows in self._stream(moments, timing):
            yield Frame(moment.number, moment.time_s, np.broadcast_to(np.uint8(0), moment.shape)), rows

    def _stream(self, moments: Iterable[_Moment], timing: Timing) -> Iterator[tuple[_Moment, list[Row]]]:
        """A window is a block of two reaches, which is completed, and one reach on either side of it."""
        window: list[_Moment] = []
        start = 0
        for moment in moments:
            window.append(moment)
            if moment.time_s - window[start].time_s > 3 * REACH_S or len(window) - start > 3 * REACH_FRAMES:
                stop = max(_reach_back(window, len(window) - 1), start + 1)
                yield from self._block(window, start, stop, timing)
                first = _reach_back(window, stop)
                window, start = window[first:], stop - first
        yield from self._block(window, start, len(window), timing)

    def _block(
        self, window: list[_Moment], start: int, stop: int, timing: Timing
    ) -> Iterator[tuple[_Moment, list[Row]]]:
        tracks, due = defaultdict(list), {held for moment in window[start:stop] for held in moment.rows.values()}
        for moment in window:
            for track_id, held in moment.rows.items():
                tracks[track_id].append(held)
        with timing("completion"):
            completed = {old: Held(new) for rows in tracks.values() for old, new in self._complete(rows, due)}
        for moment in window[start:stop]:
            yield moment, [completed.get(held, held).row() for held in moment.rows.values()]

    def _complete(self, rows: Sequence[Held], due: set[Held]) -> Iterator[tuple[Held, Row]]:
        """The rows of one track that change."""
        times, seen = np.array([(row.time_s, row.seen) for row in rows]).T
        targets = np.flatnonzero(_needs_completion(times, seen) & [row in due for row in rows])
        if not len(targets):
            return
        near = slice(*np.searchsorted(times, times[targets[[0, -1]]] + (-REACH_S - 1e-6, REACH_S + 1e-6)))
        rows, times, clear, targets = rows[near], times[near], seen[near] >= CLEAR, targets - near.start
        windows = canvas.locate(rows)
        canvases = np.stack([canvas.draw(row, window) for row, window in zip(rows, windows, strict=True)])
        steps = (windows[targets, 3] - windows[targets, 1]) / canvas.SIZE[0]
        shown = canvases[targets, 1].sum((1, 2)) / 255 * steps**2
        targets = targets[shown >= _LEAST_SHOWN * np.array([rows[index].visible_area for index in targets])]
        if not len(targets) or is_erratic(canvases[clear, 0], times[clear]):
            return
        features = compare(canvases, times, targets)
        points = to_crop(np.array([row.joints[:, :2] for row in rows]), windows, canvas.SIZE)
        for first in range(0, len(targets), _BATCH_SIZE):
            batch, likeness = targets[first : first + _BATCH_SIZE], features[first : first + _BATCH_SIZE]
            sources = likeness[..., -1].any(0)
            logits = self._runner(canvases[None, batch], canvases[None, sources], likeness[None][:, :, sources])[0][0]
            logits[:, 0] += _FULLER
            joints = complete_joints(points, canvases, batch, (logits[:, 0] > 0) * np.uint8(255))
            for index, own, moved in zip(batch, logits, to_frame(joints, windows[batch], canvas.SIZE), strict=True):
                row = rows[index].row()
                yield rows[index], replace(row, body=_redraw(row.body, own, windows[index], moved))


def _needs_completion(times_s: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Which rows of a track, given the share of each that is in view, have a hidden part and a history."""
    observed_s = times_s[seen > 0]
    history = np.searchsorted(observed_s, times_s + REACH_S) - np.searchsorted(observed_s, times_s - REACH_S)
    return (seen < CLEAR) & (history >= LEAST_ROWS)


def _reach_back(window: list[_Moment], index: int) -> int:
    """The first index within reach of `index`."""
    return max(bisect_left(window, window[index].time_s - REACH_S, key=attrgetter("time_s")), index - REACH_FRAMES)


def _redraw(body: Body, logits: np.ndarray, window: np.ndarray, points: np.ndarray) -> Body:
    """The body with the canvas's answer in its hidden pixels, or in all of them if none is in view."""
    everywhere = not body.visible.any()
    corners = to_frame(mask_box(logits[0] > 0).reshape(2, 2) + np.array([[-1], [1]]), window, canvas.SIZE)
    low = np.minimum(np.floor(corners[0]), body.origin).astype(int)
    high = np.maximum(np.ceil(corners[1]), np.add(body.origin, body.silhouette.shape[::-1])).astype(int)
    size, offset = tuple((high - low)[::-1].tolist()), tuple(body.origin - low)
    part = to_crop(np.array([low, high]), window, canvas.SIZE).ravel()
    silhouette = cut(logits[0], part, size, padding=-8) > 0
    if not everywhere:
        kept = cut(cv2.dilate(logits[1], _SEAM), part, size, padding=-8) < _HIDDEN_FROM
        kept &= ~place(body.silhouette & ~body.visible, offset, size)
        silhouette = (silhouette & ~kept) | (place(body.visible, offset, size) & kept)
    if not silhouette.any():
        return body
    box = mask_box(silhouette)
    left, top, right, bottom = box.astype(int)
    visible = (place(body.visible, offset, size) & silhouette)[top:bottom, left:right]
    return Body(
        box + np.tile(low, 2).astype(np.float32),
        (int(low[0] + left), int(low[1] + top)),
        silhouette[top:bottom, left:right],
        visible,
        np.column_stack([points, body.joints[:, 2]]).astype(np.float32),
        np.count_nonzero(visible) / np.count_nonzero(silhouette),
        body.score,
    )
