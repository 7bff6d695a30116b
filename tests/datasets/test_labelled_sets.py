import shutil

import numpy as np
import pytest
from PIL import Image

from gaitpoise import GaitpoiseError
from gaitpoise.datasets.crops import Crops, read_crops
from gaitpoise.joints import INDEX, LIMBS


def test_coco_joints_lie_on_their_masks(shared):
    crops = read_crops(shared / "data/coco/annotations/person_keypoints_train2017.json")
    rows, joints = np.nonzero(crops.joints[..., 2] * crops.is_whole[:, None])
    xs, ys = crops.joints[rows, joints, :2].astype(int).T
    assert crops.has_mask.all() and 0 < crops.is_whole.mean() < 0.5
    assert (crops.pixels[rows, ys, xs, 3] > 0).mean() > 0.95


def test_lsp_has_limb_joints_and_no_masks(shared):
    crops = read_crops(shared / "data/lsp", most=40)
    assert len(crops) == 40 and not crops.has_mask.any()
    assert np.flatnonzero(crops.joints[..., 2].any(0)).tolist() == list(LIMBS)
    heights = np.median(crops.joints[..., 1], axis=0)
    assert heights[INDEX["left_shoulder"]] < heights[INDEX["left_hip"]] < heights[INDEX["left_ankle"]]


def test_each_value_of_a_mask_is_a_person(shared):
    crops = read_crops(shared / "data/pennfudan")
    assert len(crops) == 290 - 3 and len(np.unique(crops.groups)) == 120  # Three are under 48 pixels.
    np.testing.assert_allclose((crops.boxes[:, 2:] - crops.boxes[:, :2]).max(1), 200, atol=4)
    training, held_out = crops.split(0.1, 256)
    assert 29 <= len(held_out) < 40 and not set(crops.groups[training]) & set(crops.groups[held_out])


@pytest.mark.parametrize("form", ["ones", "rgb", "palette", "white-first", "jpeg"])
def test_a_mask_reads_the_same_however_it_is_stored(shared, tmp_path, form):
    mask = Image.open(shared / "data/davis/Annotations/480p/rollerblade/00010.png").convert("L")
    forms = {"ones": mask.point(lambda level: level > 0), "rgb": mask.convert("RGB"), "palette": mask.convert("P")}
    forms["white-first"] = mask.quantize()
    for name, stored in (("plain", mask), (form, forms.get(form, mask))):
        (tmp_path / name / "Masks").mkdir(parents=True)
        (tmp_path / name / "images").mkdir()
        shutil.copy(shared / "data/davis/JPEGImages/480p/rollerblade/00010.jpg", tmp_path / name / "images/a.JPG")
        stored.save(tmp_path / name / "Masks" / ("a.jpg" if name == "jpeg" else "a.png"))
    plain, other = (read_crops(tmp_path / name) for name in ("plain", form))
    assert len(other) == 1 and np.abs(plain.pixels.astype(int) - other.pixels).mean() < 0.05


def test_crops_survive_a_file(shared, tmp_path):
    crops = read_crops(shared / "data/pennfudan", most=3)
    crops.save(tmp_path / "a.safetensors")
    for name, array in vars(Crops.load(tmp_path / "a.safetensors")).items():
        np.testing.assert_array_equal(array, getattr(crops, name))


def test_what_is_not_a_set_is_explained(shared, tmp_path):
    with pytest.raises(GaitpoiseError, match="not a labelled set"):
        read_crops(tmp_path)
    with pytest.raises(GaitpoiseError, match="not a COCO annotation file"):
        read_crops(shared / "data/kth_walking/index.csv")
    shutil.copy(shared / "data/coco/annotations/instances_train2017.json", tmp_path)
    with pytest.raises(GaitpoiseError, match=r"names the picture \d+\.jpg"):
        read_crops(tmp_path / "instances_train2017.json")
