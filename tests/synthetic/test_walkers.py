import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from gaitpoise.datasets.coco import decode_mask
from gaitpoise.files import list_images, read_image
from gaitpoise.gait.datasets import open_dataset
from gaitpoise.gait.stored import read_silhouettes
from gaitpoise.geometry import mask_box
from gaitpoise.joints import INDEX
from gaitpoise.store.mot import read_mot
from gaitpoise.synthetic.body import sample_body
from gaitpoise.synthetic.figure import Figure
from gaitpoise.synthetic.stroll import stroll
from gaitpoise.synthetic.walk import Gait
from gaitpoise.synthetic.wardrobe import sample_outfit
from gaitpoise.video.reader import Footage


def walkers(cli, folder, flags, status=0):
    return cli("synth", "walkers", "-o", folder, "--workers", 1, *flags.split(), status=status)


def test_videos_boxes_and_silhouettes_agree(cli, tmp_path):
    walkers(cli, tmp_path / "all", "--subjects 1 --views 90 --frames 8")
    dataset = open_dataset(tmp_path / "all", tracks=tmp_path / "all" / "tracks")
    assert len(dataset.having("gallery")) == 4 and len(dataset.having("probe")) == 6
    assert len(list(Footage(tmp_path / "all" / "videos" / "001-cl-02-090.mp4"))) == 8
    files = list_images(tmp_path / "all" / "silhouettes" / "001" / "cl-02" / "090")
    assert [file.name for file in files] == [f"001-cl-02-090-{frame:03}.png" for frame in range(1, 9)]
    boxes = [rows[0][1] for rows in read_mot(tmp_path / "all" / "tracks" / "001-cl-02-090.txt").boxes.values()]
    assert np.array_equal(boxes, [mask_box(read_image(file, cv2.IMREAD_GRAYSCALE)) for file in files])
    assert boxes[-1][[0, 2]].mean() < boxes[0][[0, 2]].mean()

    walkers(cli, tmp_path / "part", "--subjects 2 --views 0,90 --frames 8 --conditions CL --format opengait")
    assert np.array_equal(read_silhouettes(tmp_path / "part/001/cl-02/090"), read_silhouettes(files[0].parent))


def test_takes_differ_and_still_show_who_walks(cli, tmp_path):
    walkers(cli, tmp_path, "--subjects 6 --views 90 --frames 27 --conditions nm --format opengait")
    energy = np.array([read_silhouettes(path).mean(0).ravel() for path in sorted(tmp_path.glob("*/*/090"))])
    distances = np.linalg.norm(energy[:, None] - energy, axis=-1) + np.diag(np.full(36, np.inf))
    assert distances.min() > 0
    assert (distances.argmin(1) // 6 == np.arange(36) // 6).mean() > 0.9


def test_varied_walks_make_a_training_set(cli, tmp_path):
    walkers(cli, tmp_path, "--subjects 2 --test-subjects 0 --varied-walks 4 --format png")
    walks = open_dataset(tmp_path).having("train")
    assert len(walks) == 8 and len({walk.view for walk in walks}) > 4
    assert read_silhouettes(walks[0].path).shape == (14, 64, 64)


def test_varied_videos_hold_the_whole_walk_at_its_own_pace(cli, tmp_path):
    walkers(cli, tmp_path, "--subjects 1 --test-subjects 0 --varied-walks 3 --cycles 2 --frames 12")
    for walk in open_dataset(tmp_path, tracks=tmp_path / "tracks").walks:
        frames, boxes = list(Footage(walk.path)), np.array([rows[0][1] for rows in read_mot(walk.boxes).boxes.values()])
        assert len(frames) == len(boxes) == 12 and 1.5 < frames[-1].time_s < 2.6
        assert (boxes[:, :2] > 0).all() and (boxes[:, 2:] < frames[0].image.shape[1::-1]).all()
        assert 60 < boxes[6, 3] - boxes[6, 1] < 145


@pytest.mark.parametrize(
    "flags", ["--views side", "--views 400", "--conditions nm,xx", "--subjects 0", "--test-subjects 125"]
)
def test_bad_settings_are_named(cli, tmp_path, flags):
    assert flags.split()[0][2:].replace("-", "_") in walkers(cli, tmp_path / "out", flags, status=1)


def test_the_working_directory_is_filled_and_not_replaced(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    walkers(cli, ".", "--subjects 1 --views 90 --frames 1 --conditions bg --format opengait")
    assert sorted(path.name for path in Path().iterdir()) == ["001", "partition.json", "synthetic.json"]


def test_a_view_given_twice_is_rendered_once(cli, tmp_path):
    walkers(cli, tmp_path, "--subjects 1 --views 90,090 --frames 1 --conditions bg --format opengait")
    assert len(list(tmp_path.rglob("*.pkl"))) == 2


@pytest.mark.parametrize("seed", range(6))
def test_the_standing_foot_stays_put(seed):
    rng = np.random.default_rng(seed)
    body, gait = sample_body(rng), Gait().varied(rng)
    figure = Figure(body, sample_outfit(rng, body.female), painted=False)
    stance = stroll(figure, gait, np.linspace(0.1, 0.4, 7) / gait.cycles_per_s)
    assert np.ptp([joints[INDEX["left_ankle"]] for _, joints in stance], axis=0).max() < 0.05
    assert 0.8 < gait.stride_m(body) * gait.cycles_per_s < 1.8


def test_a_clip_keeps_the_hidden_body(cli, tmp_path):
    cli("synth", "clip", "-o", tmp_path, "--seconds", 2, "--people", 1)
    annotations = json.loads((tmp_path / "annotations.json").read_text())["annotations"]
    assert len(annotations) == len(list(Footage(tmp_path / "clip.mp4"))) == len(read_mot(tmp_path / "tracks.txt").boxes)
    hidden, clear = (pick(annotations, key=lambda row: row["visible_fraction"]) for pick in (min, max))
    assert hidden["visible_fraction"] < 0.6 and clear["visible_fraction"] == 1
    assert decode_mask(hidden, (360, 640)).sum() == pytest.approx(clear["area"], rel=0.3)
    assert np.reshape(hidden["keypoints"], (17, 3))[[INDEX["left_knee"], INDEX["right_knee"]], 2].tolist() == [1, 1]
