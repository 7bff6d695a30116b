"""From a stream of per-frame rows to the same rows, with their hidden parts taken from the rest of the track."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from itertools import chain, repeat, starmap
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from gaitpoise.geometry import to_crop, to_frame
from gaitpoise.models.folder import SHIPPED, model_hash
from gaitpoise.models.runtime import Recipe, Runner, digest, load_runner
from gaitpoise.parallel.memory import release_freed_memory
from gaitpoise.parallel.threads import ahead
from gaitpoise.records import Frame, Row
from gaitpoise.temporal import canvas
from gaitpoise.temporal.held import Held
from gaitpoise.temporal.joints import complete_joints
from gaitpoise.temporal.likeness import FEATURES, REACH_S, Likeness, coarse, distances
from gaitpoise.temporal.redrawing import Mend, corrected, redraw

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

_STAGE = "completion"
_BATCH_SIZE, _TARGETS_BY, _SOURCES_BY = 16, 8, 32
_REDRAWN_AHEAD = 4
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
        self._threads = ThreadPoolExecutor(2, "complete")
        """One prepares while the other waits. They are kept, as new ones would each leave freed memory behind."""

    @cached_property
    def _runner(self) -> Runner:
        def build(folder: Path = self.folder) -> "nn.Module":  # It goes to another process, which threads cannot.
            from gaitpoise.temporal.network import CompletionGraph

            return CompletionGraph(folder).eval()

        own, others = np.zeros((1, 2, 9, *canvas.HALF), np.uint8), np.zeros((1, 7, 5, *canvas.HALF), np.uint8)
        shapes = ((1, -1, 9, *canvas.HALF), (1, -1, 5, *canvas.HALF), (1, -1, FEATURES, -1))
        key = f"temporal-{self.sha256[:16]}-{digest(map(Path(__file__).with_name, ('network.py', 'redrawing.py')))[:8]}"
        return load_runner(Recipe(build, (own, others, np.ones((1, 2, FEATURES, 7), np.float32)), shapes, key), "cpu")

    def track(self, rows: Iterable[Row]) -> Iterator[Row]:
        """One person's rows, in frame order, whatever their track ids."""
        moments = (_Moment(row.frame, row.time_s, (), {0: Held(row)}) for row in rows)
        return (row for _, (row,) in self._stream(moments, nullcontext))

    def video(
        self, frames: Iterable[tuple[Frame, list[Row]]], timing: Timing = nullcontext
    ) -> Iterator[tuple[Frame, list[Row]]]:
        """What `Engine.run` gives, some seconds later. Pictures are let go meanwhile: the frames come back black."""

        def hold(frame: Frame, rows: list[Row]) -> _Moment:
            with timing(_STAGE):
                return _Moment(frame.number, frame.time_s, frame.image.shape, {row.track_id: Held(row) for row in rows})

        for moment, rows in self._stream(starmap(hold, frames), timing):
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
                release_freed_memory()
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
        with timing(_STAGE):
            mends = dict(chain.from_iterable(self._threads.map(self._complete, tracks.values(), repeat(due))))

        def redrawn(moment: _Moment) -> tuple[_Moment, list[Row]]:
            with timing(_STAGE):
                return moment, [redraw(held.row(), mends.pop(held, None)) for held in moment.rows.values()]

        yield from ahead(map(redrawn, window[start:stop]), _REDRAWN_AHEAD, "redraw")

    def _complete(self, rows: Sequence[Held], due: set[Held]) -> Iterable[tuple[Held, Mend]]:
        """The rows of one track that change."""
        times, seen = np.array([(row.time_s, row.seen) for row in rows]).T
        targets = np.flatnonzero(_needs_completion(times, seen) & [row in due for row in rows])
        if not len(targets):
            return ()
        near = slice(*np.searchsorted(times, times[targets[[0, -1]]] + (-REACH_S - 1e-6, REACH_S + 1e-6)))
        rows, times, clear, targets = rows[near], times[near], seen[near] >= CLEAR, targets - near.start
        windows = canvas.locate(rows)
        canvases = canvas.draw(rows, windows)
        steps = (windows[targets, 3] - windows[targets, 1]) / canvas.SIZE[0]
        shown = np.array([cv2.sumElems(canvases.visible[index])[0] for index in targets]) / 255 * steps**2
        targets = targets[shown >= _LEAST_SHOWN * np.array([rows[index].visible_area for index in targets])]
        if not len(targets) or (likeness := Likeness(canvases, windows, times)).is_erratic(clear):
            return ()
        answers = self._runner.each(_batches(canvases, likeness, targets))
        corrections = np.concatenate([outputs[0][0] for outputs in answers])[: len(targets)]
        unlike = distances(coarse(corrected(corrections, canvases.visible[targets])), likeness.shapes)
        points = to_crop(np.array([row.joints[:, :2] for row in rows]), windows, canvas.SIZE)
        joints = to_frame(complete_joints(points, canvases.known, targets, unlike), windows[targets], canvas.SIZE)
        return zip((rows[index] for index in targets), map(Mend, corrections, windows[targets], joints), strict=True)


def _batches(canvases: canvas.Canvases, likeness: Likeness, targets: np.ndarray) -> Iterator[list[np.ndarray]]:
    """The network's inputs. They are padded to a few shapes, as it compiles kernels for each new one."""
    lent, targets = canvases.lent(), _padded(targets, _TARGETS_BY)
    for first in range(0, len(targets), _BATCH_SIZE):
        batch = targets[first : first + _BATCH_SIZE]
        sources = likeness.sources(batch)
        features = likeness.features(batch, padded := _padded(sources, _SOURCES_BY))
        features[:, -1, len(sources) :] = 0
        yield [canvases.own(batch)[None], lent[None, padded], features[None]]


def _padded(indices: np.ndarray, multiple: int) -> np.ndarray:
    return np.append(indices, indices[-1:].repeat(-len(indices) % multiple))


def _needs_completion(times_s: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Which rows of a track, given the share of each that is in view, have a hidden part and a history."""
    observed_s = times_s[seen > 0]
    history = np.searchsorted(observed_s, times_s + REACH_S) - np.searchsorted(observed_s, times_s - REACH_S)
    return (seen < CLEAR) & (history >= LEAST_ROWS)


def _reach_back(window: list[_Moment], index: int) -> int:
    """The first index within reach of `index`."""
    return max(bisect_left(window, window[index].time_s - REACH_S, key=attrgetter("time_s")), index - REACH_FRAMES)
