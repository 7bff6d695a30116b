import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.ndimage import binary_dilation, binary_erosion

from gaitpoise.datasets.coco import open_coco
from gaitpoise.files import write_image
from gaitpoise.geometry import mask_box
from gaitpoise.joints import INDEX
from gaitpoise.occlusion.sprites import SHIPPED, read_sprites


def people_in(path):
    return [person for load in open_coco(path) for person in load()]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def check_labels(person):
    assert person.whole and person.joints[:, 2].all()
    assert np.array_equal(mask_box(person.mask), person.box)
    columns, rows = person.joints[:, :2].astype(int).T
    assert all(person.mask[y - 2 : y + 3, x - 2 : x + 3].any() for x, y in zip(columns, rows, strict=True))


def test_stills_show_whole_people_with_joints_on_the_body(cli, tmp_path):
    cli("synth", "people", "-o", tmp_path, "--count", 122, "--workers", 1)
    people = people_in(tmp_path / "annotations.json")
    assert len(people) == len(list((tmp_path / "images").iterdir())) == 122
    for person in people:
        check_labels(person)
        assert person.image.shape == (256, 256, 3)
        assert 180 < (person.box[2:] - person.box[:2]).max() < 215
        assert person.box.min() > 0 and person.box.max() < 256


def test_left_is_the_persons_own(cli, tmp_path):
    cli("synth", "people", "-o", tmp_path, "--count", 80, "--athletic", 0, "--workers", 1)
    annotations = json.loads((tmp_path / "annotations.json").read_text())["annotations"]
    joints = np.reshape([annotation["keypoints"] for annotation in annotations], (-1, 17, 3))
    across = joints[:, INDEX["left_shoulder"], 0] - joints[:, INDEX["right_shoulder"], 0]
    nose_seen = joints[:, INDEX["nose"], 2] == 2
    assert nose_seen[across > 28].mean() > 0.9
    assert nose_seen[across < -28].mean() < 0.1


def test_the_mask_is_what_differs_from_the_background(cli, tmp_path):
    write_image(tmp_path / "photos" / "nested" / "PLAIN.PNG", np.full((90, 70, 3), (255, 0, 255), np.uint8))
    cli("synth", "people", "-o", tmp_path / "out", "--count", 16, "--backgrounds", tmp_path / "photos", "--workers", 1)
    on_photo = [
        person for person in people_in(tmp_path / "out" / "annotations.json") if person.image[0, :, 1].max() < 5
    ]
    assert len(on_photo) > 10
    for person in on_photo:
        red, green, blue = np.moveaxis(person.image.astype(int), -1, 0)
        assert ((green < 30) & (np.abs(red - blue) < 30))[~binary_dilation(person.mask, iterations=4)].all()
    uncovered = [
        (p.image[..., [0, 2]].min(-1) - p.image[..., 1].astype(int) > 220)[binary_erosion(p.mask)] for p in on_photo
    ]
    assert np.median([share.mean() for share in uncovered]) == 0


def test_files_depend_on_the_seed_and_not_on_the_workers(cli, tmp_path):
    for name, seed, workers in (("one", 5, 1), ("two", 5, 2), ("other", 6, 1)):
        cli("synth", "people", "-o", tmp_path / name, "--count", 12, "--seed", seed, "--workers", workers)
    one = contents(tmp_path / "one")
    assert one == contents(tmp_path / "two")
    assert not set(one.values()) & set(contents(tmp_path / "other").values())


def test_rendering_needs_no_heavy_library(tmp_path):
    script = (
        "import sys; sys.modules.update(anny=None, av=None, torch=None); from gaitpoise.cli.main import main; main()"
    )
    command = ["synth", "people", "-o", tmp_path, "--count", "1"]
    subprocess.run([sys.executable, "-c", script, *command], check=True)
    assert (tmp_path / "images" / "000001.jpg").is_file()


def test_a_folder_with_files_is_left_alone(cli, tmp_path):
    (tmp_path / "mine.txt").write_text("kept")
    assert "not an empty folder" in cli("synth", "people", "-o", tmp_path, status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


@pytest.mark.parametrize(("name", "message"), [("notes.txt", "no pictures"), ("cut.jpg", "cut.jpg is not a readable")])
def test_bad_backgrounds_leave_no_output(cli, tmp_path, name, message):
    (tmp_path / name).write_text("x")
    assert message in cli(
        "synth", "people", "-o", tmp_path / "out", "--backgrounds", tmp_path, "--workers", 1, status=1
    )
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_source_sheets_read_as_an_ordinary_set(cli, tmp_path):
    cli("synth", "source", "-o", tmp_path, "--count", 13)
    people = people_in(tmp_path / "annotations.json")
    assert len(people) == 13
    assert sum(person.mask.astype(int) for person in people).max() == 1
    for person in people:
        check_labels(person)


def test_the_shipped_source_is_labelled():
    sheets = open_coco(SHIPPED.parent / "source" / "annotations.json")
    people = sheets[-1]()
    assert len(sheets) * len(people) == 900
    for person in people:
        check_labels(person)


def test_occluders_are_cut_outs(cli, tmp_path):
    cli("synth", "occluders", "-o", tmp_path, "--count", 15)
    for sprites, count in ((read_sprites([tmp_path]), 15), (read_sprites(), 105)):
        cover = (sprites[..., 3] > 127).mean((1, 2))
        assert len(sprites) == count and cover.min() > 0.05 and np.median(cover) < 0.7


def test_rebuilding_bodies_names_the_extra(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "anny", None)
    assert ".[synth]" in cli("synth", "body", "-o", tmp_path / "bodies.npz", status=1)
