import json
import pickle

import numpy as np
import pytest
from PIL import Image

from gaitpoise.errors import GaitpoiseError
from gaitpoise.gait.datasets import open_dataset
from gaitpoise.gait.stored import holds_silhouettes, read_silhouettes

MANIFEST = "video,subject,role,condition\nv/a.mp4,007,gallery,\nv/b.mp4,007,probe,coat\n"


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


@pytest.fixture
def manifest(tmp_path):
    touch(tmp_path, "v/a.mp4", "v/b.mp4", "v/c.mp4")

    def read(text, **settings):
        (tmp_path / "list.csv").write_text(text, encoding="utf-8", newline="")
        return open_dataset(tmp_path / "list.csv", **settings)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + MANIFEST.replace(",", ";").replace("\n", "\r\n"),
        "Study 2, winter\n\n" + MANIFEST.replace("\n", "\n,,,\n"),
        MANIFEST.replace("video,subject", "Video, Subject ID").replace("probe", " Probe ").replace("/", "\\"),
        MANIFEST.replace(",", "\t") + "v/a.mp4\t007\tgallery\n",
    ],
)
def test_spreadsheet_manifests_read_like_the_clean_one(manifest, text):
    walks = manifest(text).walks
    assert walks == manifest(MANIFEST).walks
    assert [(walk.subject, walk.role, walk.condition) for walk in walks] == [
        ("007", "gallery", "all"),
        ("007", "probe", "coat"),
    ]


def test_letter_case_and_accents_make_no_second_condition_or_subject(manifest, tmp_path):
    touch(tmp_path, "v/Zoe\u0308.mp4")
    walks = manifest(MANIFEST + "v/Zo\u00eb.mp4,Zo\u00eb,probe,Coat\nv/c.mp4,Zoe\u0308,gallery,\n").walks
    assert walks[2].condition == "coat" and walks[2].subject == walks[3].subject and walks[2].path.exists()


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (MANIFEST + "v/../v/a.mp4,007,probe,\n", "a.mp4 is listed twice.*row 2.*row 4"),
        ("video,subject,role,track\nv/a.mp4,007,gallery,\nv/a.mp4,007,probe,1\n", "a.mp4 .* is listed twice"),
        (MANIFEST + "v/c.mp4,007,train,\n", "both training and test: 007"),
        (MANIFEST + "v/c.mp4,008,query,\n", "row 4: the role 'query'"),
        (MANIFEST + "v/d.mp4,008,probe,\n", "row 4: .*d.mp4 does not exist"),
        (MANIFEST + "v/c.mp4,,probe,\n", "row 4 has no subject"),
        (MANIFEST.replace("role", "split"), "has no role column"),
    ],
)
def test_bad_manifests_are_explained(manifest, text, fault):
    with pytest.raises(GaitpoiseError, match=fault):
        manifest(text)


def test_briar_trains_on_the_first_sixty_subjects(manifest, tmp_path):
    rows = [(f"{subject}-{role}.mp4", subject, role) for subject in range(1, 88) for role in ("gallery", "probe")]
    touch(tmp_path, *(row[0] for row in rows))
    dataset = manifest("video,subject,role\n" + "".join("{},G{},{}\n".format(*row) for row in rows), protocol="briar")
    assert {walk.subject for walk in dataset.having("probe")} == {f"G{subject}" for subject in range(61, 88)}
    assert len(dataset.having("train")) == 120 and not dataset.notes


def test_casia_b_videos_under_their_real_names(tmp_path):
    names = ["074-nm-01-090", "075-bkgrd-090", "075-nm-01-090", "075-cl-02-090", "124-nm-01-090"]
    touch(tmp_path, "DatasetB-2/video/._075-nm-01-090.avi", *(f"DatasetB-2/video/{name}.avi" for name in names))
    dataset = open_dataset(tmp_path)
    assert [(walk.name, walk.role, walk.condition) for walk in dataset.having("probe")] == [
        ("075-cl-02-090", "probe", "CL")
    ]
    assert [[walk.subject for walk in dataset.having(role)] for role in ("train", "gallery")] == [
        ["074"],
        ["075", "124"],
    ]
    assert "missing: 076, 077" in dataset.notes[0] and "missing: 124-cl-02-090." in dataset.notes[-1]


def test_pickle_trees_follow_their_partition(tmp_path):
    touch(tmp_path, *(f"set/pkl/{subject}/{camera}/seq0/seq0.pkl" for subject in "ab" for camera in ("c0", "c1")))
    with pytest.raises(GaitpoiseError, match=r"(?s)4 folders below.*Did you mean .*pkl\?.*001/nm-01/090"):
        open_dataset(tmp_path / "set")
    (split := tmp_path / "split.json").write_text(
        json.dumps({"TRAIN_SET": ["a"], "TEST_SET": ["b", "c"], "PROBE_SET": ["b-c1-seq0"]})
    )
    dataset = open_dataset(tmp_path / "set/pkl", partition=split)
    assert [walk.role for walk in dataset.walks] == ["train", "train", "gallery", "probe"]
    assert dataset.protocol.name == "open" and dataset.notes == ["Test subjects that are missing: c."]
    split.write_text(json.dumps({"TRAIN_SET": "a", "TEST_SET": ["b"]}))
    with pytest.raises(GaitpoiseError, match="lists of quoted ids"):
        open_dataset(tmp_path / "set/pkl", partition=split)
    split.write_text(json.dumps({"TRAIN_SET": ["a", "b"], "TEST_SET": ["b"]}))
    with pytest.raises(GaitpoiseError, match="both training and test: b"):
        open_dataset(tmp_path / "set/pkl", partition=split)


def test_silhouettes_read_alike_however_they_are_stored(shared, tmp_path):
    from scipy.io import loadmat

    masks = loadmat(shared / "data/weizmann/original_masks.mat")["original_masks"]["ido_walk"][0, 0][..., 5:17]
    for number, mask in enumerate(np.uint8(masks).transpose(2, 0, 1), 1):
        coloured = Image.fromarray(mask).convert("P")
        coloured.putpalette([0, 0, 0, 128, 0, 0])
        for kind, image in {"255": Image.fromarray(mask * 255), "1": Image.fromarray(mask), "P": coloured}.items():
            (tmp_path / kind).mkdir(exist_ok=True)
            image.save(tmp_path / kind / f"{number}.png")
    expected = read_silhouettes(tmp_path / "255")
    assert expected.shape == (12, 64, 64)
    (tmp_path / "1/6b.png").touch()
    assert holds_silhouettes(tmp_path / "1")
    for protocol in (2, 4, 5):
        (tmp_path / f"{protocol}.pkl").write_bytes(pickle.dumps(expected, protocol))
    for name in ("1", "P", "2.pkl", "4.pkl", "5.pkl"):
        np.testing.assert_array_equal(read_silhouettes(tmp_path / name), expected)


def test_other_pickles_are_refused(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    faults = {
        "nothing in it was run": Touch(),
        "poses": np.zeros((9, 17, 3)),
        "type object": np.array([None]),
        "dict": {},
    }
    for fault, content in faults.items():
        (tmp_path / "x.pkl").write_bytes(pickle.dumps(content))
        with pytest.raises(GaitpoiseError, match=fault):
            read_silhouettes(tmp_path / "x.pkl")
    assert not (tmp_path / "ran").exists()
