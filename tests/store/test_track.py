import tracemalloc
from dataclasses import astuple

import numpy as np
import pytest

from gaitpoise import GaitpoiseError, Track
from gaitpoise.records import Body, Row
from gaitpoise.store.track import TrackWriter


def random_row(rng, frame, largest=40):
    silhouette = rng.random(rng.integers(0, largest, 2)) < 0.5
    visible = silhouette & (rng.random(silhouette.shape) < 0.7)
    origin = tuple(rng.integers(-45, 70, 2).tolist())
    body = Body(rng.random(4, "f4"), origin, silhouette, visible, rng.random((17, 3), "f4"), 0.25, 0.75)
    return Row(5, frame, frame / 7, body, bool(rng.integers(2)))


def write(path, rows):
    writer = TrackWriter(path)
    for row in rows:
        writer.append(row, (50, 60))
    writer.finish(5, "步/walk", "poise")
    return path


@pytest.mark.parametrize("seed", range(4))
def test_rows_come_back_exactly_and_land_in_their_place(tmp_path, seed):
    rng = np.random.default_rng(seed)
    rows = [random_row(rng, frame) for frame in range(1, 2 + 40 * seed)]
    track = Track.load(write(tmp_path / "track.npz", rows))
    assert (track.track_id, track.source, track.method) == (5, "步/walk", "poise")
    np.testing.assert_equal([astuple(row) for row in track], [astuple(row) for row in rows])
    for index, row in enumerate(rows):
        points = np.argwhere(row.body.silhouette) + row.body.origin[::-1]
        inside = points[((points >= 0) & (points < (50, 60))).all(1)]
        assert np.array_equal(np.argwhere(track.full_frame(index)), inside)


def test_rows_do_not_pile_up_in_memory(tmp_path):
    rng, writer = np.random.default_rng(0), TrackWriter(tmp_path / "track.npz")
    row = random_row(rng, 1, largest=200)
    tracemalloc.start()
    for _ in range(1000):
        writer.append(row, (50, 60))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 50_000


def test_other_files_are_refused_for_what_they_are(tmp_path):
    good = write(tmp_path / "track.npz", [random_row(np.random.default_rng(0), 1)])
    with np.load(good) as file:
        arrays = dict(file)
    np.savez(tmp_path / "newer.npz", **arrays | {"format_version": 2})
    np.savez(tmp_path / "pickled.npz", **arrays | {"box": np.array([print], object)})
    np.savez(tmp_path / "ragged.npz", **arrays | {"score": np.zeros(3)})
    np.savez(tmp_path / "poses.npz", poses=arrays["joints"])
    (tmp_path / "cut.npz").write_bytes(good.read_bytes()[:500])
    with pytest.raises(GaitpoiseError, match="newer gaitpoise"):
        Track.load(tmp_path / "newer.npz")
    for name in ("pickled", "ragged", "poses", "cut"):
        with pytest.raises(GaitpoiseError, match=f"{name}.npz is not a gaitpoise track"):
            Track.load(tmp_path / f"{name}.npz")
