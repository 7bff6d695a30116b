"""One person's recent sightings, and what they say about the next."""

from bisect import bisect_left, insort
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from gaitpoise.records import Frame
from gaitpoise.tracking.appearance import Appearance
from gaitpoise.tracking.sighting import CLEAR, Sighting

MEMORY_S = 1.0
"""Speed and colours are averaged over about one gait cycle."""

HEIGHT_MEMORY_S = 3.0
"""How long someone whose legs are hidden is taken to be as tall as when they were last seen on their feet."""


class Step(NamedTuple):
    number: int
    time_s: float
    sighting: Sighting


def _within(steps: list[Step], span_s: float) -> list[Step]:
    return list(takewhile(lambda step: abs(step.time_s - steps[0].time_s) <= span_s, steps))


class End:
    """One end of a track, from which it can be continued. `steps` run inwards from that end."""

    def __init__(self, steps: list[Step]) -> None:
        self.time_s = steps[0].time_s
        steps, all_steps = _within(steps, MEMORY_S), steps
        times = np.array([step.time_s for step in steps]) - self.time_s
        boxes = np.array([step.sighting.box for step in steps])
        # The box of a half-hidden person is partly a guess.
        weights = np.array([step.sighting.visible_fraction for step in steps]) ** 2 + 1e-3
        weights /= weights.sum()
        centres, spread = (boxes[:, :2] + boxes[:, 2:]) / 2, times - weights @ times
        self.velocity = (weights * spread) @ centres / (weights @ spread**2 + 1e-4)
        # Widths swing with each stride, and one bad mask must not shrink the next crop.
        weights *= np.exp(-3 * np.abs(times) / MEMORY_S)
        sides = weights @ (boxes[:, 2:] - boxes[:, :2]) / weights.sum()
        self.box = np.concatenate([centres[0] - sides / 2, centres[0] + sides / 2])
        # The network guesses hidden legs too short, and each guess would shorten the box for the next.
        older = _within(all_steps, HEIGHT_MEMORY_S) if steps[0].sighting.legs_hidden else []
        if known := [step.sighting.box for step in older if step.sighting.visible_fraction > CLEAR]:
            self.box[1::2] = boxes[0, 1], boxes[0, 1] + max(sides[1], np.median([box[3] - box[1] for box in known[:9]]))
        self.height = float(self.box[3] - self.box[1])
        self.appearance = Appearance.pooled([step.sighting.appearance for step in steps])

    def predict(self, time_s: float) -> np.ndarray:
        return (self.box + np.tile(self.velocity, 2) * (time_s - self.time_s)).astype(np.float32)


class Track:
    def __init__(self, frame: Frame, sighting: Sighting) -> None:
        self.steps = [Step(frame.number, frame.time_s, sighting)]
        self.id: int | None = None
        """Given with the first row that leaves the tracker."""
        self.hits = 0
        """Keyframes on which the detector was confident of this person."""
        self.detected_s = frame.time_s
        """When the detector last saw them at all, or rested because all was as expected."""

    def add(self, frame: Frame, sighting: Sighting) -> None:
        insort(self.steps, Step(frame.number, frame.time_s, sighting), key=lambda step: step.number)

    def head(self) -> End:
        return End(self.steps)

    def tail(self) -> End:
        return End(self.steps[::-1])

    def index(self, frame: Frame) -> int:
        """Of the first step in or after `frame`."""
        return bisect_left(self.steps, frame.number, key=lambda step: step.number)

    def seen(self, frame: Frame) -> Sighting | None:
        index = self.index(frame)
        return (
            self.steps[index].sighting if index < len(self.steps) and self.steps[index].number == frame.number else None
        )

    def filled(self, frame: Frame) -> Sighting | None:
        """For a frame within a gap: the nearer sighting, moved along the straight line across the gap."""
        index = self.index(frame)
        if not 0 < index < len(self.steps):
            return None
        before, after = self.steps[index - 1 : index + 1]
        share = (frame.time_s - before.time_s) / max(after.time_s - before.time_s, 1e-9)
        box = (1 - share) * before.sighting.box + share * after.sighting.box
        return (before if share < 0.5 else after).sighting.hidden_at(box)

    def absorb(self, later: "Track") -> None:
        self.steps = [step for step in self.steps if step.number < later.steps[0].number] + later.steps
        self.hits += later.hits
        self.detected_s = later.detected_s

    def keep_until(self, time_s: float) -> None:
        self.steps = [step for step in self.steps if step.time_s <= time_s]

    def forget_before(self, frame: Frame) -> None:
        """Drop the steps that neither later rows nor `tail` need."""
        last = max(self.index(frame) - 1, 0)
        self.steps = [step for step in self.steps if step.time_s >= self.steps[last].time_s - MEMORY_S]
