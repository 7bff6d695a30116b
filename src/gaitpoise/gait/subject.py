"""Which track is the subject, and which of its frames count."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from gaitpoise.gait.sequences import MOST_FRAMES
from gaitpoise.store.track import Track

_LEAST_FRAMES = 8
_SAME_PERSON_IOU = 0.5


def prominence(boxes: np.ndarray) -> float:
    """Height times frames in view. It counts a quarter for someone who stays in one place."""
    if not len(boxes):
        return 0.0
    heights = boxes[:, 3] - boxes[:, 1]
    moves = np.ptp((boxes[:, :2] + boxes[:, 2:]) / 2, axis=0).max() + np.ptp(heights) > np.median(heights) / 4
    return float(heights.sum()) * (1 if moves else 0.25)


def usable_rows(track: Track) -> np.ndarray:
    """The rows in which the person is seen and clear of the frame's edges, unless that leaves too few."""
    box, (rows, columns) = track.box, track.frame_size.T
    slack = 0.03 * (box[:, 3] - box[:, 1])
    between_sides = track.observed & (box[:, 0] >= 1) & (box[:, 2] <= columns - 1)
    whole = between_sides & (box[:, 1] > -slack) & (box[:, 3] < rows + slack)
    kept = next((kept for kept in (whole, between_sides) if kept.sum() >= _LEAST_FRAMES), track.observed)
    return np.flatnonzero(kept)[:MOST_FRAMES]


def follow(boxes: Mapping[int, np.ndarray], tracks: Iterable[Track]) -> Sequence[tuple[Track, int]]:
    """The rows that belong to the person whose `boxes`, by frame, are known from the clean video.

    Whole tracks are taken or left: the one that overlaps most, and where it has no row, others that stay on the person.
    """
    overlaps, seen = {}, {}
    for track in tracks:
        if len(rows := np.flatnonzero(track.observed & np.isin(track.frame, list(boxes)))):
            own, known = track.box[rows], np.array([boxes[frame] for frame in track.frame[rows]])
            shared = (np.minimum(own[:, 2:], known[:, 2:]) - np.maximum(own[:, :2], known[:, :2])).clip(0).prod(1)
            areas = (own[:, 2:] - own[:, :2]).prod(1) + (known[:, 2:] - known[:, :2]).prod(1)
            overlaps[track], seen[track] = shared / np.maximum(areas - shared, 1), rows.tolist()
    found: dict[int, tuple[Track, int]] = {}
    for track in sorted(overlaps, key=lambda track: -overlaps[track].sum()):
        if overlaps[track].mean() >= (_SAME_PERSON_IOU if found else _SAME_PERSON_IOU / 4):
            found = {int(track.frame[row]): (track, row) for row in seen[track]} | found
    return [found[frame] for frame in sorted(found)]
