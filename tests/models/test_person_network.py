import json
import shutil

import pytest
import torch

from gaitpoise import GaitpoiseError
from gaitpoise.models import heatmaps
from gaitpoise.models.factory import create_network, load_network
from gaitpoise.models.folder import SHIPPED_PERSON
from gaitpoise.models.settings import NetworkSettings


@pytest.mark.parametrize("encoder", ["resnet18", "vit_tiny_patch16_224"])
def test_every_weight_gets_a_gradient(encoder):
    network = create_network(NetworkSettings(encoder=encoder, size=(64, 32), depth=1))
    found = network(torch.rand(2, 3, 64, 32) * 255, torch.tensor([[4.0, 5, 28, 60]] * 2))
    assert [part.shape[1:] for part in found] == [(64, 32), (64, 32), (17, 16, 8), (4,), ()]
    sum(part.square().mean() for part in found).backward()
    assert [name for name, weight in network.named_parameters() if weight.grad is None] == []


def test_drawn_joints_are_found_again_to_a_fraction_of_a_pixel():
    points = 16 + torch.rand(8, 17, 2, generator=torch.Generator().manual_seed(0)) * torch.tensor([96, 160])
    found = heatmaps.locate(heatmaps.draw(points, (48, 32)).clamp(min=1e-20).log())
    assert (found[..., :2] - points).abs().max() < 0.15 and found[..., 2].min() > 0.8


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "newer gaitpoise"),
        ({"kind": "gait"}, "holds a gait model"),
        ({"network": {"depth": 1}}, "another architecture"),
    ],
)
def test_a_foreign_model_is_named(tmp_path, change, message):
    shutil.copytree(SHIPPED_PERSON, tmp_path, dirs_exist_ok=True)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | change))
    with pytest.raises(GaitpoiseError, match=message):
        load_network(tmp_path)


def test_training_on_a_cpu_computes_what_inference_does():
    network = load_network()
    inputs = torch.rand(2, 3, *network.settings.size) * 255, torch.tensor([[30.0, 20, 100, 170]] * 2)
    with torch.no_grad():
        inferred = network(*inputs)
    torch.testing.assert_close(network(*inputs), inferred, atol=2e-3, rtol=2e-3)
