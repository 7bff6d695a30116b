"""The tracker's rules, in a scene of coloured rectangles whose truth is known."""

from collections import Counter, defaultdict

import numpy as np
import pytest

from gaitpoise.detection.base import Detections
from gaitpoise.geometry import box_iou, crop_windows, cut
from gaitpoise.records import Frame
from gaitpoise.tracking import keyframes, tracker
from gaitpoise.tracking.appearance import Appearance
from gaitpoise.tracking.association import clear_links
from gaitpoise.tracking.settings import TrackingSettings
from gaitpoise.tracking.sighting import Sighting

RED, BLUE = (200, 30, 30), (30, 30, 200)
SIZE, CROP = (120, 400), (48, 32)


def walker(start_x, speed, colour=RED, during=(0, np.inf)):
    """Someone 60 pixels tall, as a function from time to box and colour."""
    return lambda t: (
        (np.float32([0, 30, 20, 90] + np.array([1, 0, 1, 0]) * (start_x + speed * t)), colour)
        if during[0] <= t < during[1]
        else None
    )


class Scene:
    """Draws people, later ones in front, and answers as a faultless network and detector would."""

    def __init__(self, people, seconds, fps=25, wall=(0, 0), false_boxes=(), detects=lambda t: True):
        self.people, self.wall, self.false_boxes, self.detects = people, wall, list(false_boxes), detects
        self.times = np.arange(round(seconds * fps)) / fps
        self.truth, self.read, self.longest_delay, self.counts = {}, 0, 0, Counter()

    def frames(self):
        for time_s in self.times:
            self.read += 1
            image, labels, boxes = np.zeros((*SIZE, 3), np.uint8), np.zeros(SIZE, np.uint8), {}
            for label, person in enumerate(self.people, 1):
                if state := person(time_s):
                    boxes[label] = state[0]
                    left, top, right, bottom = state[0].round().astype(int).clip(0)
                    image[top:bottom, left:right], labels[top:bottom, left:right] = state[1], label
            labels[:, slice(*self.wall)] = 0
            self.truth[id(image)] = time_s, labels, boxes, image
            yield Frame(self.read, time_s, image)

    def detect(self, image):
        time_s, labels, boxes, _ = self.truth[id(image)]
        found = [box for label, box in boxes.items() if (labels == label).sum() > 600 and self.detects(time_s)]
        found = np.reshape(found + self.false_boxes, (-1, 4)).astype(np.float32)
        return Detections(found, np.ones(len(found), bool))

    def look(self, images, prompts):
        sightings = []
        for image, prompt in zip(images, prompts, strict=True):
            _, labels, boxes, _ = self.truth[id(image)]
            near = {label: box_iou(box, prompt) for label, box in boxes.items() if (labels == label).any()}
            label = max((label for label in near if near[label] > 0.2), key=near.get, default=-1)
            box, whole = boxes.get(label, prompt), np.zeros(CROP, np.uint8)
            window = crop_windows(box, CROP)
            whole[4:44, 9:23] = 255
            visible = np.minimum(whole, cut(np.uint8(labels == label) * 255, window, CROP, 0))
            colours = Appearance.of(cut(image, window, CROP), visible == 255, whole > 0)
            sightings.append(
                Sighting(window, visible, whole, np.ones((17, 3), np.float32), box, float(label > 0), colours)
            )
        return sightings

    def track(self, **settings):
        """For each track id, its rows as (time, left edge, observed)."""
        settings, tracks, numbers = TrackingSettings(**settings), defaultdict(list), []
        following = tracker.Tracker(self.detect, self.look, settings, self.counts)
        for frame, entries in following.run(self.frames(), pictures=False):
            numbers.append(frame.number)
            self.longest_delay = max(self.longest_delay, self.read - frame.number)
            for entry in entries:
                tracks[entry.track_id].append((frame.time_s, entry.sighting.box[0], entry.observed))
        assert numbers == list(range(1, len(self.times) + 1))
        return {track_id: np.array(rows) for track_id, rows in tracks.items()}


@pytest.mark.parametrize("fps", [7, 25, 60])
def test_frames_before_the_first_detection_and_after_the_last_are_kept(fps):
    scene = Scene([walker(50, 40, during=(0.7, 3.3))], 4, fps, detects=lambda t: 1.4 < t < 2.6)
    tracks = scene.track()
    assert list(tracks) == [1]
    assert list(tracks[1][:, 0]) == [t for t in scene.times if 0.7 <= t < 3.3]


@pytest.mark.parametrize("fps", [7, 25, 60])
def test_a_track_survives_a_wall_with_filled_rows_in_the_right_place(fps):
    scene = Scene([walker(20, 40)], 6, fps, wall=(100, 170))
    (rows,) = scene.track().values()
    assert len(rows) == len(scene.times)
    assert 1.2 < (rows[:, 2] == 0).sum() / fps < 1.7
    np.testing.assert_allclose(rows[:, 1], 20 + 40 * rows[:, 0], atol=0.1)


def test_a_gap_beyond_the_limit_splits_the_track():
    assert list(Scene([walker(20, 40)], 6, wall=(100, 170)).track(max_gap_s=1)) == [1, 2]


def test_someone_else_who_comes_out_from_behind_the_wall_gets_a_new_track():
    people = [walker(20, 40, RED, (0, 2.5)), walker(20, 40, BLUE, (2.5, 9))]
    assert list(Scene(people, 6, wall=(100, 170)).track()) == [1, 2]


@pytest.mark.parametrize("colour", [BLUE, RED])
def test_people_who_cross_keep_their_tracks(colour):
    tracks = Scene([walker(50, 40), walker(250, -40, colour)], 5).track()
    assert len(tracks) == 2
    for rows in tracks.values():
        assert len(rows) == 125
        np.testing.assert_allclose(np.abs(np.diff(rows[:, 1])), 1.6, atol=0.1)
        assert abs(rows[-1, 1] - rows[0, 1]) > 190


def test_false_and_repeated_detections_make_no_track():
    assert Scene([], 3, false_boxes=[[10, 10, 30, 70]]).track() == {}
    assert list(Scene([walker(100, 0)], 3, false_boxes=[[100, 30, 120, 55]]).track()) == [1]


def test_one_stray_detection_makes_no_track_unless_it_is_the_only_frame():
    assert Scene([walker(100, 0)], 3, detects=lambda t: t == 0).track() == {}
    assert list(Scene([walker(100, 0)], 0.04).track()) == [1]


def test_a_track_that_the_detector_gives_up_ends_at_its_last_detection():
    (rows,) = Scene([walker(100, 0)], 6, detects=lambda t: t < 1.2).track().values()
    assert 1.2 - 0.5 < rows[-1, 0] < 1.2 + 0.5


@pytest.mark.parametrize(("people", "most"), [([], 2), ([walker(20, 20)], 10)])
def test_the_detector_rests_while_nothing_new_happens(people, most):
    scene = Scene(people, 12)
    assert [len(rows) for rows in scene.track().values()] == [300] * len(people)
    assert scene.counts["keyframes"] <= most


@pytest.mark.parametrize("start_s", [2.1, 3.3, 4.6])
def test_a_brief_visit_to_a_quiet_scene_is_not_missed(start_s):
    scene = Scene([walker(20, 20), walker(300, 10, BLUE, (start_s, start_s + 1.1))], 7)
    assert list(scene.track()[2][:, 0]) == [t for t in scene.times if start_s <= t < start_s + 1.1]


def test_someone_who_stops_for_long_keeps_their_track():
    pausing = lambda t: walker(20, 40)(min(t, 2) + max(t - 14, 0))  # noqa: E731
    assert [len(rows) for rows in Scene([pausing], 16, fps=7).track().values()] == [112]


def test_delay_is_bounded_in_seconds_and_in_bytes(monkeypatch):
    scene = Scene([walker(20, 20)], 12)
    scene.track()
    assert scene.longest_delay <= 5 * 25
    monkeypatch.setattr(tracker, "HELD_BYTES", 10 * 2**20)
    monkeypatch.setattr(keyframes, "STRETCH_BYTES", 2 * 2**20)
    scene = Scene([walker(20, 40)], 6, wall=(100, 170))
    assert list(scene.track()) == [1]
    assert scene.longest_delay <= 16


def test_a_doubtful_link_is_not_made():
    assert clear_links(np.array([[1.0, 1.1]])) == []
    assert clear_links(np.array([[1.0, 2.0], [1.1, np.inf]])) == [(0, 1), (1, 0)]
    assert clear_links(np.array([[np.inf]])) == []
