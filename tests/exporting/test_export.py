import json
import pickle
import pickletools
import shutil

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO

import gaitpoise
from gaitpoise.files import read_image
from gaitpoise.records import Body, Frame, Row
from gaitpoise.store.results import Input, Recipe, ResultRecord, ResultWriter

SIZE = (120, 160)
FIGURE = np.zeros((60, 30), bool)
FIGURE[:12, 10:20] = FIGURE[12:40, 4:26] = FIGURE[40:, :8] = FIGURE[40:, 20:] = True


def store(out, name, tracks, method="poise"):
    """A result of four frames. `tracks` gives each id's (column, row) per frame; None is an empty silhouette."""
    staging = out / ".staging"
    staging.mkdir(parents=True, exist_ok=True)
    writer = ResultWriter(staging)
    for number in range(1, 5):
        rows = []
        for track_id, origins in tracks.items():
            for origin in origins[number - 1 : number]:
                mask, origin = FIGURE & bool(origin), origin or (0, 0)
                joints = np.tile(np.float32([origin[0] + 15, origin[1] + 20, number / 10]), (17, 1))
                joints[15:, :2] += (-12, 35)
                box = np.float32([*origin, origin[0] + 30, origin[1] + 60])
                body = Body(box, origin, mask, mask & (np.arange(60) < 40)[:, None], joints, 0.7, 0.9)
                rows.append(Row(track_id, number, number / 25, body, True))
        writer.add(Frame(number, number / 25, np.zeros((*SIZE, 3), np.uint8)), rows)
    ResultRecord(
        name=name,
        path=f"/videos/{name}.avi",
        input=Input(sha256="0", fps=25, tracks_sha256=None),
        recipe=Recipe(gaitpoise_version="0", settings={"method": method}, models={}),
        tracks=writer.finish(name, method),
        frame_runs=writer.frame_runs,
        **{"complete": True, "faults": [], "frames": 4, "pictures": [], "counts": {}, "seconds": {}},
    ).publish(staging, out / name)
    return out


def sequences(dest):
    return sorted(path.parent.relative_to(dest).as_posix() for path in dest.glob("*/*/*/*.pkl"))


def test_opengait_keeps_whole_bodies_and_poses_for_the_same_frames(cli, tmp_path):
    out = store(tmp_path / "out", "001-nm-01-090", {3: [(40, 30), None, (40, 90), (-10, -20)], 4: [None]})
    printed = cli("export", out, "--format", "opengait", "-o", tmp_path / "set")
    assert "Left out 2 silhouettes too small to align, which emptied 1 track" in printed
    assert sequences(tmp_path / "set") == sequences(tmp_path / "set/poses") == ["001/nm-01/090"]

    raw = (tmp_path / "set/001/nm-01/090/090.pkl").read_bytes()
    masks, poses = pickle.loads(raw), pickle.loads((tmp_path / "set/poses/001/nm-01/090/090.pkl").read_bytes())
    assert (masks.shape, masks.dtype, poses.shape, poses.dtype) == ((3, 64, 64), np.uint8, (3, 17, 3), np.float32)
    assert poses[:, 0, 2] == pytest.approx([0.1, 0.3, 0.4])
    assert np.array_equal(masks[1], masks[0]), "legs below the frame must not rescale the body"
    assert ((masks[2] > 127) != (masks[0] > 127)).mean() < 0.02
    assert not any("core" in str(argument) for _, argument, _ in pickletools.genops(raw) if isinstance(argument, str))
    assert json.loads((tmp_path / "set/partition.json").read_text()) == {"TRAIN_SET": [], "TEST_SET": ["001"]}
    assert json.loads((tmp_path / "set/gaitpoise-export.json").read_text())["sequences"][0]["frames"] == [1, 3, 4]


def test_aligning_the_png_export_gives_the_opengait_export(cli, tmp_path):
    out = store(tmp_path / "out", "ann/coat/045", {1: [(40, 30), (51, 33)]})
    for format in ("png", "opengait"):
        cli("export", out, "--format", format, "-o", tmp_path / format)
    pictures = [read_image(tmp_path / f"png/ann/coat/045/{frame:06d}.png", cv2.IMREAD_UNCHANGED) for frame in (1, 2)]
    assert pictures[0].shape == SIZE and np.array_equal(pictures[0][30:90, 40:70], FIGURE * 255)
    aligned = [gaitpoise.align_silhouette(picture) for picture in pictures]
    assert np.array_equal(aligned, pickle.loads((tmp_path / "opengait/ann/coat/045/045.pkl").read_bytes()))


def test_labels_come_from_names_and_bystanders_stay_apart(cli, tmp_path):
    one = {1: [(40, 30)]}
    store(tmp_path / "out", "videos/007-bg-02-180", {1: [(5, 5)], 2: [(40, 30)] * 3})
    for name in ("copy/007-bg-02-180", "videos/007-bkgrd-180", "bo/walk1", "poses/walk1", "street"):
        store(tmp_path / "out", name, one)
    cli("export", tmp_path / "out", "--format", "opengait", "-o", tmp_path / "set")
    assert sequences(tmp_path / "set") == [
        "007/bg-02-2/180",
        "007/bg-02/180",
        "bo/walk1/000",
        "poses_/walk1/000",
        "street-track-0001/street/000",
        "videos_007-bg-02-180-track-0001/bg-02/180",
        "videos_007-bkgrd-180-track-0001/videos_007-bkgrd-180/000",
    ]


def test_a_template_gives_the_labels(cli, tmp_path):
    out = store(tmp_path / "out", "p01/p01_d1_2", {1: [(40, 30)]})
    command = ("export", out, "--format", "opengait", "-o", tmp_path / "set", "--labels")
    cli(*command, "{subject}/*_{view}_{type}")
    assert "p01/p01_d1_2' does not match" in cli(*command, "{subject}-{type}", status=1)
    assert "must hold {subject}" in cli(*command, "{person}", status=1)
    assert sequences(tmp_path / "set") == ["p01/2/d1"]


def test_an_export_replaces_the_earlier_one_and_nothing_else(cli, tmp_path):
    command = ("export", tmp_path / "out", "--format", "opengait", "-o", tmp_path / "set")
    store(tmp_path / "out", "ann/a", {1: [(40, 30)]})
    cli(*command)
    (tmp_path / "set/ann/notes.txt").write_text("mine")
    shutil.rmtree(tmp_path / "out")
    store(tmp_path / "out", "bo/a", {1: [(40, 30)]})
    cli(*command)
    assert sequences(tmp_path / "set") == ["bo/a/000"]
    assert [path.name for path in (tmp_path / "set/ann").iterdir()] == ["notes.txt"]
    assert "not an earlier export" in cli(*command[:3], "coco", "-o", tmp_path / "set/ann/notes.txt", status=1)


def test_results_of_different_settings_are_not_mixed(cli, tmp_path):
    assert "holds no results" in cli("export", tmp_path, "--format", "coco", "-o", tmp_path / "c.json", status=1)
    store(tmp_path, "a", {1: [(40, 30)]})
    store(tmp_path, "b", {1: [(40, 30)]}, method="segmentation")
    printed = cli("export", tmp_path, "--format", "coco", "-o", tmp_path / "c.json", status=1)
    assert "different settings (method)" in printed
    cli("export", tmp_path / "b", "--format", "coco", "-o", tmp_path / "c.json")


def test_coco_holds_several_videos_clipped_to_their_frames(cli, tmp_path):
    store(tmp_path / "out", "a", {1: [(40, 30)]})
    store(tmp_path / "out", "b", {9: [None, (-10, 90)]})
    store(tmp_path / "out", "nobody", {})
    for _ in range(2):
        cli("export", tmp_path / "out", "--format", "coco", "-o", tmp_path / "coco.json")
    coco = COCO(tmp_path / "coco.json")
    assert [image["frame_id"] for image in coco.imgs.values()] == [1, 2, 3, 4] * 3
    assert len({image["file_name"] for image in coco.imgs.values()}) == 12
    whole, empty, clipped = coco.anns.values()
    assert np.array_equal(coco.annToMask(whole)[30:90, 40:70], FIGURE) and whole["area"] == FIGURE.sum()
    assert whole["keypoints"] == [55, 50, 2] * 15 + [43, 85, 1] * 2
    assert empty["area"] == 0
    image = coco.imgs[clipped["image_id"]]
    assert (image["file_name"], clipped["track_id"], clipped["bbox"]) == ("b/000002.jpg", 9, [0, 90, 20, 30])
    assert coco.annToMask(clipped).sum() == FIGURE[:30, 10:].sum()
