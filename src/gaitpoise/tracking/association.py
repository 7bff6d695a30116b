"""Which detection belongs to which track, and which track continues which."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from supervision import Detections as BoxSet
from trackers import ByteTrackTracker
from trackers.core.bytetrack.tracklet import ByteTrackTracklet

from gaitpoise.detection.base import Detections
from gaitpoise.tracking.track import End

MIN_OVERLAP = 0.5
"""The IoU from which a detection and a carried box are the same person."""

MAX_COLOUR_DISTANCE = 12.0
"""In CIELAB units, between two stretches of one person."""

MAX_HEIGHT_RATIO = 1.4
POSITION_SLACK, SPEED_SLACK_PER_S = 0.25, 0.5
"""In body heights: how far from their predicted place a person may reappear. Walking covers about 0.8 a second."""

MIN_LEAD = 0.25
"""How much cheaper than its best rival a link must be, or else the tracks stay apart."""


def match(boxes: list[np.ndarray], detections: Detections) -> dict[int, int]:
    """ByteTrack's association, confident detections first: for each matched detection, the index of its box.

    The boxes are already at this frame, so they take the place of ByteTrack's Kalman predictions.
    """
    tracker = ByteTrackTracker(minimum_iou_threshold=MIN_OVERLAP, high_conf_det_threshold=0.5)
    tracker.tracks = [ByteTrackTracklet(box) for box in boxes]
    for index, tracklet in enumerate(tracker.tracks):
        tracklet.tracker_id = index
    indices = np.arange(len(detections.boxes))
    found = tracker.update(BoxSet(detections.boxes, confidence=detections.confident.astype(float), class_id=indices))
    pairs = np.c_[np.asarray(found.class_id), np.asarray(found.tracker_id)] if len(found) else []
    return {int(index): int(owner) for index, owner in pairs if owner >= 0}


def link_cost(tail: End, head: End) -> float:
    """0..3 if one person can have walked from `tail` to `head`; otherwise infinity."""
    gap_s, height = abs(head.time_s - tail.time_s), (tail.height + head.height) / 2
    misses = [(a.predict(b.time_s) - b.box).reshape(2, 2).mean(0) for a, b in ((tail, head), (head, tail))]
    terms = (
        np.linalg.norm(misses, axis=1).mean() / height / (POSITION_SLACK + SPEED_SLACK_PER_S * gap_s),
        abs(np.log(tail.height / head.height)) / np.log(MAX_HEIGHT_RATIO),
        tail.appearance.distance(head.appearance) / MAX_COLOUR_DISTANCE,
    )
    return float(sum(terms)) if max(terms) < 1 else np.inf


def clear_links(costs: np.ndarray) -> list[tuple[int, int]]:
    """The pairs of the cheapest assignment that no nearly as cheap assignment does without."""
    gains = np.where(np.isfinite(costs), 3 + MIN_LEAD - costs, 0)
    rows, columns = linear_sum_assignment(gains, maximize=True)
    links = []
    for row, column in zip(rows, columns, strict=True):
        without = gains.copy()
        without[row, column] = 0
        if gains[rows, columns].sum() - without[linear_sum_assignment(without, maximize=True)].sum() >= MIN_LEAD:
            links.append((int(row), int(column)))
    return links
