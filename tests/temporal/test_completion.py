"""Real silhouettes stand in for the person network, so that what is hidden, and how badly it is guessed, is known."""

from dataclasses import replace
from itertools import count, islice

import cv2
import numpy as np
import pytest
from scipy.io import loadmat

from gaitpoise.geometry import mask_box
from gaitpoise.records import Body, Frame, Row
from gaitpoise.store.track import place
from gaitpoise.temporal.completion import Completer

SIZE = (480, 640)


@pytest.fixture(scope="module")
def completer():
    return Completer()


@pytest.fixture(scope="module")
def masks(shared):
    walk = loadmat(shared / "data/weizmann/original_masks.mat")["original_masks"]["daria_walk"][0, 0]
    return walk.transpose(2, 0, 1)[:76] * np.uint8(255)


def filmed(masks, fps=25, zoom_per_s=0.0, shake=0.0):
    times, rng = np.arange(0, 3, 1 / fps), np.random.default_rng(0)
    truths = []
    for time_s in times:
        matrix = np.c_[np.eye(2) * (2 + zoom_per_s * time_s), 20 + shake * rng.normal(size=2)]
        truths.append(cv2.warpAffine(masks[round(25 * time_s)], matrix, SIZE[::-1]) > 127)
    return times, truths


def row_of(number, time_s, truth, legs_hidden=False, reach=0.95):
    """Hidden legs are guessed as one straight block, which ends at `reach` of the true height."""
    whole, visible = truth.copy(), truth.copy()
    _, top, _, bottom = mask_box(truth)
    if legs_hidden:
        wall = int(top + 0.6 * (bottom - top))
        whole[wall:] = visible[wall:] = False
        whole[wall : int(top + reach * (bottom - top))] = truth[wall - 1]
    box = mask_box(whole)
    part = slice(int(box[1]), int(box[3])), slice(int(box[0]), int(box[2]))
    joints = np.ones((17, 3), np.float32)
    joints[:, :2] = np.argwhere(whole)[np.linspace(50, whole.sum() - 50, 17).astype(int), ::-1]
    body = Body(box, (part[1].start, part[0].start), whole[part], visible[part], joints, visible.sum() / whole.sum(), 1)
    return Row(1, number + 1, time_s, body, True)


def behind_wall(times, truths, **guess):
    hidden = (times > 1.2) & (times < 1.9)
    rows = [row_of(i, times[i], truths[i], hidden[i], **guess) for i in range(len(times))]
    return rows, np.flatnonzero(hidden)


def full(row, size=SIZE):
    return place(row.body.silhouette, row.body.origin, size)


def framed(row, size):
    return {"silhouette": full(row, size), "visible": place(row.body.visible, row.body.origin, size)}


def iou(rows, truths, chosen):
    pairs = [(full(rows[i], truths[i].shape), truths[i]) for i in chosen]
    return np.mean([(found & truth).sum() / (found | truth).sum() for found, truth in pairs])


def same(first, second):
    return all(map(np.array_equal, vars(first.body).values(), vars(second.body).values()))


@pytest.mark.parametrize(
    "filming", [{}, {"fps": 7}, {"fps": 60}, {"zoom_per_s": 0.3, "shake": 6}], ids=["plain", "7", "60", "handheld"]
)
def test_hidden_legs_come_from_other_strides_and_the_rest_stays(completer, masks, filming):
    times, truths = filmed(masks, **filming)
    rows, hidden = behind_wall(times, truths)
    done = list(completer.track(rows))
    assert iou(done, truths, hidden) > iou(rows, truths, hidden) + 0.04
    assert [(row.frame, row.time_s) for row in done] == [(row.frame, row.time_s) for row in rows]
    assert all(same(rows[i], done[i]) for i in range(len(rows)) if i not in hidden)
    for i in hidden:
        chest = int(rows[i].body.box[1] + 0.3 * len(rows[i].body.silhouette))
        assert (full(done[i]) != full(rows[i]))[:chest].sum() < 0.005 * truths[i].sum()
        assert not (done[i].body.visible & ~done[i].body.silhouette).any()
        assert np.array_equal(done[i].body.box, mask_box(full(done[i])))
        assert np.array_equal(done[i].body.joints[:5], rows[i].body.joints[:5])


@pytest.mark.parametrize("reach", [0.8, 1.1])
def test_a_wall_does_not_change_the_height(completer, masks, reach):
    times, truths = filmed(masks, zoom_per_s=0.2)
    rows, hidden = behind_wall(times, truths, reach=reach)
    done = list(completer.track(rows))
    assert all(abs(len(done[i].body.silhouette) / truths[i].any(1).sum() - 1) < 0.05 for i in hidden)


def test_half_a_cycle_in_view_gives_the_legs_of_a_long_stretch(completer, masks):
    times, truths = filmed(masks)
    rows, hidden = [row_of(i, times[i], truths[i], legs_hidden=i >= 15) for i in range(75)], range(15, 75)
    done = list(completer.track(rows))
    assert iou(done, truths, hidden) > iou(rows, truths, hidden)
    widths = [[mask.any(0).sum() for mask in walk] for walk in ([full(done[i]) for i in hidden], truths[15:])]
    assert np.corrcoef(widths)[0, 1] > 0.7


@pytest.mark.parametrize("zoom", [0.5, 7])
def test_small_and_very_large_people_are_completed_alike(completer, masks, zoom):
    truths = [cv2.resize(mask[30:130], None, fx=zoom, fy=zoom) > 127 for mask in masks[:50]]
    rows, hidden = behind_wall(np.arange(50) / 25, truths)
    rows = [replace(row, body=replace(row.body, origin=(0, 0), **framed(row, truths[0].shape))) for row in rows]
    done = list(completer.track(rows))
    assert iou(done, truths, hidden) > iou(rows, truths, hidden) + 0.02
    assert all(same(rows[i], done[i]) for i in range(50) if i not in hidden)


def test_a_person_who_is_out_of_sight_walks_on(completer, masks):
    times, truths = filmed(masks)
    rows, gap = [row_of(i, times[i], truths[i]) for i in range(len(times))], range(30, 48)
    before, after = rows[29].body, rows[48].body
    for i in gap:
        shift = round((after.box - before.box)[::2].mean() * (i - 29) / 19)
        frozen = replace(
            before,
            box=before.box + np.array([shift, 0] * 2),
            origin=(before.origin[0] + shift, before.origin[1]),
            visible=np.zeros_like(before.visible),
            visible_fraction=0.0,
        )
        rows[i] = replace(rows[i], body=frozen, observed=False)
    done = list(completer.track(rows))
    widths = [[mask.any(0).sum() for mask in walk] for walk in ([full(done[i]) for i in gap], truths[30:48])]
    assert np.corrcoef(widths)[0, 1] > 0.8
    assert iou(done, truths, gap) > iou(rows, truths, gap)
    assert [row.body.guessed for row in done] == [not row.observed for row in done] == [i in gap for i in range(75)]


def test_without_history_rows_stand(completer, masks):
    _, truths = filmed(masks)
    rows = [row_of(i, 10.0 * i, truths[i], legs_hidden=True) for i in range(6)]
    assert all(map(same, completer.track(rows), rows))
    assert same(*completer.track(rows[:1]), rows[0])
    assert not list(completer.track([]))


def test_a_motion_that_never_repeats_is_left_alone(completer):
    truths = []
    for index in range(50):  # A bar that tips over.
        truths.append(np.zeros(SIZE, np.uint8))
        lean = 2 * (index - 25)
        cv2.line(truths[-1], (300 + lean, 100), (300 - lean, 300), 1, 8)
    rows, _ = behind_wall(np.arange(50) / 25, [truth > 0 for truth in truths])
    assert all(map(same, completer.track(rows), rows))


def test_empty_masks_and_equal_times_give_finite_rows(completer, masks):
    rows, _ = behind_wall(*filmed(masks))
    nothing = np.zeros((3, 3), bool)
    rows[5] = replace(rows[5], body=replace(rows[5].body, silhouette=nothing, visible=nothing))
    done = list(completer.track(replace(row, time_s=0.0) for row in rows))
    assert len(done) == len(rows)
    assert all(np.isfinite(row.body.joints).all() and np.isfinite(row.body.box).all() for row in done)


def test_people_do_not_lend_each_other_anything(completer, masks):
    times, truths = filmed(masks)
    rows, _ = behind_wall(times, truths)
    others = [replace(row_of(i, times[i], truths[-i][::-1]), track_id=2) for i in range(len(times))]
    frames = [Frame(row.frame, row.time_s, np.zeros((*SIZE, 3), np.uint8)) for row in rows]
    together = list(completer.video(zip(frames, map(list, zip(others, rows, strict=True)), strict=True)))
    assert [(frame.number, frame.image.shape) for frame, _ in together] == [(row.frame, (*SIZE, 3)) for row in rows]
    assert all(map(same, (found[1] for _, found in together), completer.track(rows)))


def test_an_endless_track_comes_out_a_few_seconds_late(completer, masks):
    times, truths = filmed(masks, fps=10)
    rows, hidden = behind_wall(times, truths)
    read = count()
    endless = (replace(rows[n % 30], frame=n + 1, time_s=n / 10) for n in read)
    done = list(islice(completer.track(endless), 210))
    assert next(read) <= 210 + 100
    assert [row.frame for row in done] == list(range(1, 211))
    assert all(iou(done[n:], truths, hidden) > iou(rows, truths, hidden) for n in range(0, 210, 30))
