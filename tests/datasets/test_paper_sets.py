"""The papers' sets are licensed by their owners, so these are small files in the same formats."""

import json

import h5py
import numpy as np
import pytest
from cdflib.cdfwrite import CDF
from PIL import Image
from scipy.io import savemat

from gaitpoise import GaitpoiseError
from gaitpoise.datasets.layouts import open_set, read_people
from gaitpoise.files import write_image
from gaitpoise.joints import INDEX, LIMBS
from gaitpoise.occlusion.sprites import read_sprites
from gaitpoise.video.writer import write_video

FRAMES = 20
MASKS = np.zeros((FRAMES, 120, 160), np.uint8)
for index, mask in enumerate(MASKS):
    mask[20:100, 10 + 4 * index : 40 + 4 * index] = 1
PICTURES = np.repeat(MASKS[..., None] * np.uint8(255), 3, 3)


def poses(count):
    """`[FRAMES, count, 2]`: x follows the block, and y tells the joint's index."""
    return np.dstack(np.meshgrid(25.0 + 2 * np.arange(count), 25.0 + 4 * np.arange(FRAMES))[::-1])


def read(folder):
    return list(read_people(open_set(folder)))


def index_of(person, name):
    return (person.joints[INDEX[name], 1] - 25) / 2


def assert_labels_fit_the_picture(person):
    assert np.array_equal(person.image[..., 0] > 127, person.mask)
    assert person.joints[LIMBS, 0] == pytest.approx(np.nonzero(person.mask)[1].mean() + 0.5)
    assert np.flatnonzero(person.joints[:, 2]).tolist() == list(LIMBS)


def test_surreal(tmp_path):
    folder = tmp_path / "cmu/train/run0/01_01"
    write_video(folder / "01_01_c0001.mp4", PICTURES, 30)
    savemat(folder / "01_01_c0001_info.mat", {"joints2D": poses(24).T.astype(np.float32)})
    savemat(folder / "01_01_c0001_segm.mat", {f"segm_{n}": 7 * mask for n, mask in enumerate(MASKS, 1)})
    people = read(tmp_path)
    assert len({person.box[0] for person in people}) == 5
    for person in people:
        assert_labels_fit_the_picture(person)
        assert person.whole and (index_of(person, "right_ankle"), index_of(person, "left_wrist")) == (7, 21)


def test_human36m(tmp_path, capsys):
    folder, masks = tmp_path / "S1/MyPoseFeatures/D2_Positions", tmp_path / "S1/MySegmentsMat/ground_truth_bs"
    folder.mkdir(parents=True)
    masks.mkdir(parents=True)
    for name in ("Walking 1.54138969", "_ALL.54138969", "Directions.54138969"):
        variable = {"Variable": "Pose", "Data_Type": 45, "Num_Elements": 1, "Rec_Vary": True, "Dim_Sizes": [FRAMES, 64]}
        with CDF(folder / f"{name}.cdf", {"Majority": "row_major"}) as file:
            file.write_var(variable, var_data=poses(32).reshape(1, FRAMES, 64))
    with pytest.raises(GaitpoiseError, match="not their videos"):
        read(tmp_path)
    for name in ("Walking 1.54138969", "_ALL.54138969"):
        write_video(tmp_path / f"S1/Videos/{name}.mp4", PICTURES, 50)
    (tmp_path / "S1/Videos/Directions.54138969.mp4").write_bytes(b"damaged, as one of the published videos is")
    with h5py.File(masks / "Walking 1.54138969.mat", "w", userblock_size=512) as file:
        cells = [[file.create_dataset(f"#refs#/{n}", data=mask.T).ref] for n, mask in enumerate(MASKS)]
        file.create_dataset("Masks", data=cells, dtype=h5py.ref_dtype)
    people = read(tmp_path)
    assert len(people) == FRAMES / 5 == len(read(tmp_path / "S1")) and "Directions" in capsys.readouterr().err
    for person in people:
        assert_labels_fit_the_picture(person)
        assert (index_of(person, "right_ankle"), index_of(person, "left_wrist")) == (3, 19)


def test_3doh50k(tmp_path):
    write_image(tmp_path / "trainset/images/00000.jpg", PICTURES[0])
    write_image(tmp_path / "trainset/masks/00000.png", PICTURES[0])
    entry = {"img_path": "images\\00000.jpg", "bbox": [[10, 20], [40, 100]], "lsp_joints_2d": poses(14)[0].tolist()}
    (tmp_path / "trainset/annots.json").write_text(json.dumps({"00000": entry}))
    (person,) = read(tmp_path / "trainset")
    assert_labels_fit_the_picture(person)
    assert person.box.tolist() == [10, 20, 40, 100] and not person.whole and index_of(person, "left_wrist") == 11
    with pytest.raises(GaitpoiseError, match="trainset or testset"):
        read(tmp_path)
    (tmp_path / "trainset/annots.json").write_text('{"00000": {}}')
    with pytest.raises(GaitpoiseError, match="img_path"):
        read(tmp_path / "trainset")


def test_up_s31(tmp_path):
    parts = MASKS[0] * (1 + np.arange(120, dtype=np.uint8)[:, None] % 31)
    for name, picture in {"image": PICTURES[0], "ann": parts, "ann_vis": PICTURES[1], "render": PICTURES[2]}.items():
        write_image(tmp_path / f"s31/00000_{name}.png", picture)
    (person,) = read(tmp_path)
    assert np.array_equal(person.mask, MASKS[0]) and np.array_equal(person.image, PICTURES[0]) and person.joints is None


def test_pascal_voc_gives_its_objects_but_not_its_people(tmp_path):
    root = tmp_path / "VOCdevkit/VOC2012"
    instances = MASKS[0] + 2 * MASKS[15]
    instances[:19] = 255
    write_image(root / "JPEGImages/2007_000032.jpg", np.dstack([MASKS[0], MASKS[15], 0 * MASKS[0]]) * np.uint8(255))
    classes = np.choose(np.minimum(instances, 3), np.uint8([0, 15, 9, 255]))
    for folder, labels in (("SegmentationObject", instances), ("SegmentationClass", classes)):
        (root / folder).mkdir()
        picture = Image.fromarray(labels)
        picture.putpalette(np.random.default_rng(0).bytes(768))
        picture.save(root / folder / "2007_000032.png")
    (sprite,) = read_sprites([tmp_path / "VOCdevkit"])
    assert sprite[64, 64, 1] > 240 and sprite[64, 64, 3] == 255 and sprite[64, 10, 3] == 0
