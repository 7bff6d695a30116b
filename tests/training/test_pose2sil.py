import json

import pytest
import torch

from gaitpoise.datasets.crops import SIZE, read_crops
from gaitpoise.models.pose2sil import load_pose2sil
from gaitpoise.training.validation import iou


@pytest.fixture(scope="module")
def rendered(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rendered") / "people"
    cli("synth", "people", "-o", folder, "--count", 24, "--seed", 991, "--workers", 1)
    return folder


def test_the_shipped_model_draws_unseen_people_wherever_they_stand(rendered):
    crops, network = read_crops(rendered), load_pose2sil()
    points = torch.from_numpy(crops.joints)
    drawn = network.draw(points, SIZE) > 0
    assert iou(drawn, torch.from_numpy(crops.pixels[..., 3] > 127)).mean() > 0.72
    assert torch.allclose(network(points), network(3 * points + 500), atol=0.02)


def test_training_learns_an_outline(cli, rendered, tmp_path):
    (tmp_path / "small.yaml").write_text("network: {widths: [8, 8, 8, 8, 8]}\nloop: {learning_rate: 0.02}")
    options = ("--config", tmp_path / "small.yaml", "--steps", 60, "--batch-size", 4)
    cli("train", "pose2sil", rendered, "-o", tmp_path / "model", *options)
    assert json.loads((tmp_path / "model/config.json").read_text())["scores"]["score"] > 55
    assert load_pose2sil(tmp_path / "model").settings.widths == (8,) * 5


def test_a_set_without_joints_is_refused(cli, shared, tmp_path):
    (tmp_path / "few.yaml").write_text(
        json.dumps({"sets": [{"path": str(shared / "data/pennfudan"), "most_people": 3}]})
    )
    assert "all 17 joints" in cli("train", "pose2sil", "-o", tmp_path, "--config", tmp_path / "few.yaml", status=1)
