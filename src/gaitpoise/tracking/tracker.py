"""Following everyone in one video, with detections on keyframes only.

The network carries each track from frame to frame, and a track stops as soon as that is in doubt. A detection that no
track explains starts a new one, which is carried backwards too. Stopped tracks are then joined to later ones across
the gap, where motion, size and colours from both sides agree. Frames are held back until all that is settled.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count, product

import numpy as np

from gaitpoise.detection.base import Detections
from gaitpoise.geometry import box_iou
from gaitpoise.records import Frame
from gaitpoise.tracking.association import MAX_COLOUR_DISTANCE, MIN_OVERLAP, clear_links, link_cost, match
from gaitpoise.tracking.keyframes import Scene, stretches, weight
from gaitpoise.tracking.settings import TrackingSettings
from gaitpoise.tracking.sighting import Entry, Sighting
from gaitpoise.tracking.track import End, Track

Look = Callable[[Sequence[np.ndarray], Sequence[np.ndarray]], list[Sighting]]
"""Runs the network on each box in its image."""

Detect = Callable[[np.ndarray], Detections]

Claims = deque[tuple[float, Sighting] | None]
"""For each of a track's next frames, how badly what is seen there fits, and that sighting; None if too badly."""

LOOK_AHEAD_S = 0.11
"""Frames this close to the next one go to the network with it, in one batch, on boxes predicted for all of them."""

CHECK_S, EMPTY_CHECK_S = 1.4, 10.0
"""After how long there is a keyframe even if nothing new has happened: with people in view, and without."""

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
    def __init__(self, detect: Detect, look: Look, settings: TrackingSettings, counts: Counter[str]) -> None:
        self._detect, self._look, self._settings, self._counts = detect, look, settings, counts
        self._held: deque[Frame] = deque()
        self._tracks: list[Track] = []
        self._scene: Scene | None = None
        self._ids = count(1)
        self._keyframes = 0

    def run(self, frames: Iterable[Frame], pictures: bool = True) -> Iterator[tuple[Frame, list[Entry]]]:
        """Every frame with its people. Without `pictures`, frames may come back black, which saves memory."""
        delay_s = self._settings.max_gap_s + 2 * self._settings.keyframe_interval_s
        for stretch in stretches(frames, self._settings.keyframe_interval_s):
            live = [track for track in self._tracks if track.seen(self._held[-1])]
            with ThreadPoolExecutor(1, "detect") as thread:
                detecting = self._is_news(stretch, live) and thread.submit(self._detect, stretch[-1].image)
                self._held.extend(stretch)
                self._carry(live, stretch, Track.tail)
            if detecting:
                self._correct(stretch[-1], detecting.result())
            else:
                for track in live:
                    track.detected_s = track.steps[-1].time_s
            bytes_from = np.cumsum([weight(frame) for frame in reversed(self._held)])[::-1]
            due = [
                frame.time_s < stretch[-1].time_s - delay_s or size > HELD_BYTES
                for frame, size in zip(self._held, bytes_from, strict=True)
            ]
            if not pictures:  # No new track is carried back further than this.
                from_s = stretch[-1].time_s - self._settings.max_gap_s
                self._held = deque(frame.blackened() if frame.time_s < from_s else frame for frame in self._held)
            yield from self._settle(sum(due[:-1]))
        yield from self._settle(len(self._held))

    def _settle(self, frames: int) -> Iterator[tuple[Frame, list[Entry]]]:
        if frames:
            self._link(self._held[frames - 1])
        for _ in range(frames):
            yield self._release()

    def _is_news(self, stretch: list[Frame], live: list[Track]) -> bool:
        """Whether the stretch ends in a keyframe. That is decided first, so that detecting and carrying overlap."""
        frame, scene = stretch[-1], self._scene
        if scene is None or not self._settings.keyframe_interval_s:
            return True
        if frame.time_s - scene.time_s > (CHECK_S if live else EMPTY_CHECK_S):
            return True
        if any(track.hits < MIN_HITS or track.detected_s < scene.time_s for track in live):
            return True
        if any(track not in live and track.steps[-1].time_s >= scene.time_s for track in self._tracks):
            return True  # Lost since the keyframe, on a path where changes already count as explained.
        for track in live:
            end = track.tail()
            scene.explain([track.steps[-1].sighting.box, *(end.predict(f.time_s) for f in stretch[::-3])])
        return scene.has_changed(frame)

    def _carry(self, tracks: list[Track], frames: list[Frame], end_of: Callable[[Track], End]) -> None:
        """Extend tracks from these ends of theirs through the frames, each for as far as it gets."""
        ahead: dict[Track, Claims] = {}
        stop = 0
        for index, frame in enumerate(frames):
            if index == stop:
                stop += sum(abs(other.time_s - frame.time_s) < LOOK_AHEAD_S for other in frames[index:])
            wanted = {track: frames[index:stop] for track in tracks if not ahead.get(track)}
            # A claim that failed on a box predicted from further back gets a second look.
            wanted |= {track: [frame] for track in tracks if track not in wanted and not ahead[track][0]}
            ahead |= self._claims(wanted, end_of)
            claims = [(*claim, track) for track in tracks if (claim := ahead[track].popleft())]
            tracks = []
            for _, sighting, track in sorted(claims, key=lambda claim: claim[0]):
                if not self._owner(sighting, frame):
                    track.add(frame, sighting)
                    tracks.append(track)
            if not tracks:
                return

    def _claims(self, wanted: dict[Track, list[Frame]], end_of: Callable[[Track], End]) -> dict[Track, Claims]:
        ends = {track: end_of(track) for track in wanted}
        looks = [
            (track, frame.image, end.predict(frame.time_s))
            for track, end in ends.items()
            for frame in wanted[track][: None if len(track.steps) > 1 else 1]  # One step gives no speed.
        ]
        sightings = self._look([image for _, image, _ in looks], [box for *_, box in looks])
        claims: dict[Track, Claims] = {track: deque() for track in wanted}
        for (track, _, box), sighting in zip(looks, sightings, strict=True):
            overlap = box_iou(box, sighting.box)
            change = ends[track].appearance.distance(sighting.appearance) / MAX_COLOUR_DISTANCE
            fits = _is_person(sighting) and overlap >= MIN_STEP_OVERLAP and change < MAX_STEP_COLOUR_CHANGE
            claims[track].append((change - overlap, sighting) if fits else None)
        return claims

    def _owner(self, sighting: Sighting, frame: Frame) -> Track | None:
        """The track that has this person in this frame already."""
        shares = {track: sighting.overlap(seen) for track in self._tracks if (seen := track.seen(frame))}
        best = max(shares, key=shares.__getitem__, default=None)
        return best if best and shares[best] > MAX_MASK_OVERLAP else None

    def _correct(self, frame: Frame, detections: Detections) -> None:
        """Let a keyframe's detections confirm tracks and start new ones, and stop tracks that go without."""
        self._keyframes, self._scene = self._keyframes + 1, Scene(frame)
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

        earlier = [one for one in list(self._held)[-2::-1] if frame.time_s - one.time_s <= self._settings.max_gap_s]
        self._carry(born, earlier, Track.head)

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
