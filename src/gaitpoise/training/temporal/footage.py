"""Takes cut from real video. Where a person is in full view, the person network's own mask serves as the truth."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from gaitpoise.geometry import cut
from gaitpoise.store.results import Result
from gaitpoise.store.track import Track
from gaitpoise.training.temporal.takes import BODY_SHARE, SIDE, Take, degraded
from gaitpoise.video.reader import Footage

_IN_VIEW = 0.95
_LEAST_HEIGHT_PX = 60
_LEAST_S = 1.5
_MOST_FPS = 35
_FOLLOW_S = 0.5
"""How slowly the window follows the person, so that the body's rise and fall stays in the picture."""


def cut_takes(result: Result, most_frames: int) -> Iterator[Take]:
    """From an extraction without temporal completion, and the video that it was made of."""
    wanted = defaultdict(list)
    for track in result.tracks():
        for rows in _clear_stretches(track, most_frames):
            take = Take(
                track.time_s[rows] - track.time_s[rows[0]],
                np.empty((len(rows), SIDE, SIDE, 3), np.uint8),
                np.empty((len(rows), SIDE, SIDE), bool),
            )
            for place, (row, window) in enumerate(zip(rows, _windows(track.box[rows], take.times_s), strict=True)):
                wanted[int(track.frame[row])].append((take, place, track, row, window))
    for frame in Footage(Path(result.record.path)):
        for take, place, track, row, window in wanted.pop(frame.number, ()):
            take.pictures[place] = cut(frame.image, window, (SIDE, SIDE))
            take.masks[place] = cut(track.full_frame(row) * np.uint8(255), window, (SIDE, SIDE), padding=0) > 127
            if place == len(take.masks) - 1:
                yield take


def retake(take: Take, rng: Generator) -> Take:
    """As another camera might have filmed it."""
    columns = slice(None, None, rng.choice([-1, 1]))
    return Take(take.times_s, degraded(take.pictures[:, :, columns], 1, rng), take.masks[:, :, columns].copy())


def _clear_stretches(track: Track, most_frames: int) -> Iterator[np.ndarray]:
    """Runs of rows in which all of an upright body is in view."""
    widths, heights = (track.box[:, 2:] - track.box[:, :2]).T
    inside = (track.box[:, :2] > 0).all(1) & (track.box[:, 2:] < track.frame_size[:, ::-1]).all(1)
    large = heights >= np.maximum(widths, _LEAST_HEIGHT_PX)
    clear = np.flatnonzero(track.observed & (track.visible_fraction >= _IN_VIEW) & inside & large)
    for run in np.split(clear, np.flatnonzero(np.diff(track.time_s[clear]) > 0.25) + 1):
        if len(run) > 1 and (length_s := np.ptp(track.time_s[run])) >= _LEAST_S:
            run = run[:: int(np.ceil(len(run) / length_s / _MOST_FPS))]
            yield from np.array_split(run, np.ceil(len(run) / most_frames))


def _windows(boxes: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """A steady course, and what of the departure from it is slow."""
    places = np.c_[(boxes[:, :2] + boxes[:, 2:]) / 2, np.log(boxes[:, 3] - boxes[:, 1])]
    course = np.vander(times_s, 2) @ np.polyfit(times_s, places, 1)
    course += gaussian_filter1d(places - course, _FOLLOW_S * len(times_s) / times_s[-1], 0, mode="nearest")
    half = np.exp(course[:, 2:]) / BODY_SHARE / 2
    return np.hstack([course[:, :2] - half, course[:, :2] + half])
