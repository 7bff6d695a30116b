import json

import numpy as np
import pytest
from scipy.io import loadmat

import gaitpoise
from gaitpoise.files import write_image
from gaitpoise.geometry import mask_box, to_xywh
from gaitpoise.video.reader import Footage

BEHIND = range(20, 32)


@pytest.fixture(scope="module")
def wall(shared, tmp_path_factory):
    """A walk with a wall before the legs in some frames, its boxes, and its true masks."""
    root = tmp_path_factory.mktemp("wall")
    truths = loadmat(shared / "data/weizmann/original_masks.mat")["original_masks"]["lyova_walk"][0, 0]
    truths, lines = truths.transpose(2, 0, 1) > 0, []
    for index, frame in enumerate(Footage(shared / "data/weizmann/walk/lyova_walk.avi")):
        box, image = mask_box(truths[index]), frame.image.copy()
        if index in BEHIND:
            image[int(0.35 * box[1] + 0.65 * box[3]) :] = (170, 90, 60)
        write_image(root / "frames" / f"{frame.number}.png", image)
        lines.append(",".join(map(str, [frame.number, 1, *to_xywh(box)])))
    (root / "boxes.txt").write_text("\n".join(lines))
    return root, truths


def extracted(cli, root, out, *options):
    cli("extract", root / "frames", "-o", out, "--tracks", root / "boxes.txt", *options)
    (track,) = gaitpoise.load_tracks(out)
    return track, np.array([track.full_frame(index) for index in range(len(track))])


def test_time_is_used_by_default_and_mends_hidden_legs(cli, wall, tmp_path):
    root, truths = wall
    track, alone = extracted(cli, root, tmp_path, "--no-temporal")
    _, completed = extracted(cli, root, tmp_path)
    before, after = ((masks & truths)[BEHIND].sum() / (masks | truths)[BEHIND].sum() for masks in (alone, completed))
    assert after > before
    clear = track.visible_fraction > 0.99
    assert clear.any() and np.array_equal(alone[clear], completed[clear])
    assert np.abs(completed[BEHIND].any(2).sum(1) / truths[BEHIND].any(2).sum(1) - 1).mean() < 0.05
    assert "temporal_model" in gaitpoise.load_results(tmp_path)[0].record.recipe.models


def test_without_boxes_a_wall_leaves_the_height_alone(cli, shared, wall, tmp_path):
    root, truths = wall
    cli("extract", root / "frames", "-o", tmp_path, "--detector", shared / "models/yolox_nano.onnx")
    (track,) = gaitpoise.load_tracks(tmp_path)
    heights = {row.frame - 1: row.body.silhouette.any(1).sum() for row in track}
    assert all(abs(heights[index] / truths[index].any(1).sum() - 1) < 0.05 for index in BEHIND)


def test_a_trained_model_can_replace_the_shipped_one(cli, shared, wall, tmp_path):
    (tmp_path / "small.yaml").write_text("frames: 12\ntrials: 2\nretakes: 1\nloop: {validations: 1}")
    options = ("--takes", 3, "--steps", 2, "--batch-size", 8, "--config", tmp_path / "small.yaml")
    options += ("--footage", shared / "data/weizmann/walk/lyova_walk.avi")
    options += ("--detector", shared / "models/yolox_nano.onnx", "-o", tmp_path / "model")
    assert "after 2 steps" in cli("train", "temporal", *options)
    stored = {file: file.stat().st_mtime_ns for file in tmp_path.glob("model/training/trials-*/*.npz")}
    assert len(stored) > 3, "three rendered people, and the real one"
    assert "Resuming from step 2" in cli("train", "temporal", *options)
    assert stored == {file: file.stat().st_mtime_ns for file in tmp_path.glob("model/training/trials-*/*.npz")}
    (tmp_path / "use.yaml").write_text(json.dumps({"temporal_model": str(tmp_path / "model")}))
    track, _ = extracted(cli, wall[0], tmp_path / "out", "--config", tmp_path / "use.yaml")
    assert len(track) == 50
    assert gaitpoise.load_results(tmp_path / "out")[0].record.recipe.models["temporal_model"]["name"] == "model"


def test_footage_without_a_clear_walk_is_refused(cli, shared, walk, tmp_path):
    options = ("--footage", walk.video, "--detector", shared / "models/yolox_nano.onnx")
    assert "Nobody in the footage" in cli("train", "temporal", "-o", tmp_path, *options, status=1)


def test_training_leaves_a_model_in_its_folder_alone(cli, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    assert "would be lost" in cli("train", "temporal", "-o", tmp_path, status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["config.json"]
