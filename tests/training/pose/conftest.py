from types import SimpleNamespace

import pytest
import torch

from gaitpoise.datasets.crops import read_crops
from gaitpoise.models.factory import create_network
from gaitpoise.models.folder import save_model
from gaitpoise.models.settings import NetworkSettings


@pytest.fixture(scope="session")
def small(shared, tmp_path_factory):
    """A tiny untrained `model`, and saved crops of LSP `people` with their joints."""
    root = tmp_path_factory.mktemp("small")
    torch.manual_seed(0)
    shape = NetworkSettings(encoder="mobilenetv3_small_050", size=(64, 32), widths=(32, 16, 16), depth=1)
    save_model(root / "model", "person", create_network(shape), shape, {})
    read_crops(shared / "data/lsp", most=60).save(root / "people.safetensors")
    return SimpleNamespace(model=root / "model", people=root / "people.safetensors")
