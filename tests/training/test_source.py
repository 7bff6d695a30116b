import json

import numpy as np
import pytest
import yaml

from gaitpoise.datasets.crops import read_crops
from gaitpoise.models.factory import load_network


def test_a_network_learns_from_sets_with_different_labels(cli, shared, tmp_path):
    sets = ["pennfudan", "lsp", "coco/annotations/person_keypoints_train2017.json"]
    settings = {
        "sets": [{"path": str(shared / "data" / name), "most_people": 40, "held_out": 0.2} for name in sets],
        "network": {"encoder": "mobilenetv3_small_050", "size": [64, 32], "widths": [32, 16, 16], "depth": 1},
        "loop": {"learning_rate": 0.01, "validations": 1, "batch_size": 16},
    }
    (tmp_path / "small.yaml").write_text(yaml.safe_dump(settings))
    command = ("train", "source", "--config", tmp_path / "small.yaml", "--start", "random", "-o", tmp_path / "model")
    cli(*command, "--steps", 60)
    config = (tmp_path / "model/config.json").read_text()
    assert json.loads(config)["scores"]["iou_clean"] > 40 and shared.as_posix() not in config
    assert load_network(tmp_path / "model").settings.size == (64, 32)
    assert "Resuming from step 60" in cli(*command, "--steps", 60)
    assert "other data or settings" in cli(*command, "--steps", 61, status=1)


@pytest.fixture
def boxes_only(shared, tmp_path):
    picture = {"id": 1, "file_name": str(shared / "data/pennfudan/Images/FudanPed00001.jpg")}
    (tmp_path / "boxes.json").write_text(
        json.dumps({"images": [picture], "annotations": [{"image_id": 1, "bbox": [159, 181, 143, 250]}]})
    )
    return tmp_path / "boxes.json"


def test_training_needs_labels(cli, boxes_only, tmp_path):
    assert "at least one labelled set" in cli("train", "source", "-o", tmp_path / "model", status=1)
    assert "no masks or joints" in cli("train", "source", boxes_only, "-o", tmp_path / "model", status=1)


def test_model_labels_are_close_to_the_sets_own(cli, shared, boxes_only, tmp_path):
    cli("label", boxes_only, "-o", tmp_path / "labelled.json")
    labelled, truth = read_crops(tmp_path / "labelled.json"), read_crops(shared / "data/pennfudan", most=1)
    masks = np.array([labelled.pixels[0, ..., 3], truth.pixels[0, ..., 3]]) > 127
    assert masks.all(0).sum() / masks.any(0).sum() > 0.75 and labelled.joints[0, :, 2].sum() >= 10
    assert "exists already" in cli("label", boxes_only, "-o", tmp_path / "labelled.json", status=1)
