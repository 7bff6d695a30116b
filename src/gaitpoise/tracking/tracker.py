"""Following everyone in one video, with detections on keyframes only.

The network carries each track from frame to frame, and a track stops as soon as that is in doubt. A detection that no
track explains starts a new one, which is carried backwards too. Stopped tracks are then joined to later ones across
the gap, where motion, size and colours from both sides agree. Frames are held back until all that is settled.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, product

import numpy as np
from supervision import box_iou

from gaitpoise.detection.base import Detections
from gaitpoise.records import Frame
from gaitpoise.tracking.association import MAX_COLOUR_DISTANCE, MIN_OVERLAP, clear_links, link_cost, match
from gaitpoise.tracking.keyframes import weight
from gaitpoise.tracking.settings import TrackingSettings
from gaitpoise.tracking.sighting import Entry, Sighting
from gaitpoise.tracking.track import End, Track

Look = Callable[[Sequence[np.ndarray], Sequence[np.ndarray]], list[Sighting]]
"""Runs the network on each box in its image."""

HELD_BYTES = 450 * 2**20
"""The most that the frames held back may take. Beyond it, gaps are still bridged but not filled with rows."""

MIN_HITS = 2
MIN_PRESENCE, MIN_VISIBLE_FRACTION = 0.5, 0.15
MIN_STEP_OVERLAP = 0.3
"""The IoU that a carried box must have with its prediction."""

MAX_STEP_COLOUR_CHANGE = 1.5
"""Relative to the limit for links, as a single frame is noisier than a stretch."""

MAX_DOUBLED_S = 0.25
"""How long a track may still have been on a person whom its successor has already."""

MAX_MASK_OVERLAP = 0.4
"""Two sightings whose visible masks have a higher IoU are of one person."""


class Tracker:
    def __init__(self, look: Look, settings: TrackingSettings, counts: Counter[str]) -> None:
        self._look, self._settings, self._counts = look, settings, counts
        self._held: deque[Frame] = deque()
        self._tracks: list[Track] = []
        self._ids = count(1)
        self._keyframes = 0

    def run(self, stretches: Iterable[tuple[list[Frame], Detections]]) -> Iterator[tuple[Frame, list[Entry]]]:
        """From runs of frames, each with the detections on its last one, to every frame with its people."""
        delay_s = self._settings.max_gap_s + 2 * self._settings.keyframe_interval_s
        for stretch, detections in stretches:
            for frame in stretch:
                live = [track for track in self._tracks if track.seen(self._held[-1])]
                self._held.append(frame)
                self._carry({track: track.tail() for track in live}, frame)
            self._correct(stretch[-1], detections)
            bytes_from = np.cumsum([weight(frame) for frame in reversed(self._held)])[::-1]
            due = [
                frame.time_s < stretch[-1].time_s - delay_s or size > HELD_BYTES
                for frame, size in zip(self._held, bytes_from, strict=True)
            ]
            yield from self._settle(sum(due[:-1]))
        yield from self._settle(len(self._held))

    def _settle(self, frames: int) -> Iterator[tuple[Frame, list[Entry]]]:
        if frames:
            self._link(self._held[frames - 1])
        for _ in range(frames):
            yield self._release()

    def _carry(self, ends: dict[Track, End], frame: Frame) -> list[Track]:
        """Extend tracks into the frame next to these ends of theirs. Returns those that got there."""
        boxes = [end.predict(frame.time_s) for end in ends.values()]
        claims = []
        for (track, end), box, sighting in zip(
            ends.items(), boxes, self._look([frame.image] * len(boxes), boxes), strict=True
        ):
            overlap = box_iou(box, sighting.box)
            change = end.appearance.distance(sighting.appearance) / MAX_COLOUR_DISTANCE
            if _is_person(sighting) and overlap >= MIN_STEP_OVERLAP and change < MAX_STEP_COLOUR_CHANGE:
                claims.append((change - overlap, track, sighting))
        carried = []
        for _, track, sighting in sorted(claims, key=lambda claim: claim[0]):
            if not self._owner(sighting, frame):
                track.add(frame, sighting)
                carried.append(track)
        return carried

    def _owner(self, sighting: Sighting, frame: Frame) -> Track | None:
        """The track that has this person in this frame already."""
        shares = {track: sighting.overlap(seen) for track in self._tracks if (seen := track.seen(frame))}
        best = max(shares, key=shares.__getitem__, default=None)
        return best if best and shares[best] > MAX_MASK_OVERLAP else None

    def _correct(self, frame: Frame, detections: Detections) -> None:
        """Let a keyframe's detections confirm tracks and start new ones, and stop tracks that go without."""
        self._keyframes += 1
        boxes, confident = detections
        small = boxes[:, 3] - boxes[:, 1] < self._settings.min_height_px
        recent = [track for track in self._tracks if frame.time_s - track.steps[-1].time_s <= self._settings.max_gap_s]
        expected = [seen.box if (seen := t.seen(frame)) else t.tail().predict(frame.time_s) for t in recent]
        matches = match(expected, detections)
        owners = {index: recent[owner] for index, owner in matches.items() if recent[owner].seen(frame)}
        # A weak detection is worth a look only where a lost person is expected.
        others = sorted({*np.flatnonzero(confident & ~small), *matches} - set(owners))
        born = []
        for index, sighting in zip(others, self._look([frame.image] * len(others), list(boxes[others])), strict=True):
            if not _is_person(sighting):
                continue
            owner = self._owner(sighting, frame)
            if owner and owner not in owners.values() and confident[index] and _strayed(owner, sighting):
                owner.keep_until(owner.detected_s)
                owner = None
            if not owner:
                born.append(owner := Track(frame, sighting))
                self._tracks.append(owner)
            owners[index] = owner
        for track in set(owners.values()):
            track.detected_s = frame.time_s
            track.hits += any(confident[index] for index, owner in owners.items() if owner is track)
        for track in self._tracks:
            if track.steps and track.steps[-1].time_s - track.detected_s > self._settings.max_gap_s:
                track.keep_until(track.detected_s)
        self._tracks = [track for track in self._tracks if track.steps]
        sure, too_small = int(confident.sum()), int((confident & small).sum())
        self._counts.update(keyframes=1, detections=sure, too_small=too_small, candidates=len(born))

        for earlier in list(self._held)[-2::-1]:
            if born and frame.time_s - earlier.time_s <= self._settings.max_gap_s:
                born = self._carry({track: track.head() for track in born}, earlier)

    def _link(self, until: Frame) -> None:
        """Join stopped tracks to the later ones that continue them, where rows up to `until` depend on it.

        Other links wait, as each frame adds to the evidence and may bring a rival.
        """
        stopped = [track for track in self._tracks if not track.seen(self._held[-1])]
        young = [track for track in self._tracks if track.id is None]
        tails, heads = [track.tail() for track in stopped], [track.head() for track in young]
        costs = np.full((len(stopped), len(young)), np.inf)
        for (row, early), (column, late) in product(enumerate(stopped), enumerate(young)):
            in_order = early.steps[0].number < late.steps[0].number and early.steps[-1].number < late.steps[-1].number
            if in_order and -MAX_DOUBLED_S <= heads[column].time_s - tails[row].time_s <= self._settings.max_gap_s:
                costs[row, column] = link_cost(tails[row], heads[column])
        # The latest first, so that a chain of pieces ends up in its first.
        for row, column in sorted(clear_links(costs), key=lambda link: -young[link[1]].steps[0].number):
            early, late = stopped[row], young[column]
            doubt = early.steps[-1 if early.hits >= MIN_HITS else 0]
            if min(doubt.number, late.steps[0].number) <= until.number:
                early.absorb(late)
                self._tracks.remove(late)

    def _release(self) -> tuple[Frame, list[Entry]]:
        frame, entries = self._held.popleft(), []
        for track in self._tracks:
            seen = track.seen(frame)
            if track.id is None and seen and track.hits >= min(MIN_HITS, self._keyframes):
                track.id = next(self._ids)
            if track.id is not None and (sighting := seen or track.filled(frame)):
                entries.append(Entry(track.id, sighting, seen is not None))
            track.forget_before(frame)
        self._tracks = [t for t in self._tracks if frame.time_s - t.steps[-1].time_s <= self._settings.max_gap_s]
        return frame, sorted(entries, key=lambda entry: entry.track_id)


def _is_person(sighting: Sighting) -> bool:
    return sighting.presence >= MIN_PRESENCE and sighting.visible_fraction >= MIN_VISIBLE_FRACTION


def _strayed(track: Track, detected: Sighting) -> bool:
    """Whether a track has slid onto a part of the detected person, or onto more than them."""
    return box_iou(track.steps[-1].sighting.box, detected.box) < MIN_OVERLAP
