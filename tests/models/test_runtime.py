import os
import subprocess
import sys
from copy import deepcopy

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from gaitpoise import GaitpoiseError
from gaitpoise.models.runtime import Recipe, Trial, load_runner
from gaitpoise.models.runtime_torch import TorchRunner

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]
PICTURES = np.random.default_rng(0).random((8, 1, 32, 12, 12), np.float32)


class Small(torch.nn.Module):
    def __init__(self, most=1000):
        super().__init__()
        torch.manual_seed(0)
        self.layer, self.most = torch.nn.Conv2d(32, 32, 3), most

    def forward(self, pictures):
        if not torch.jit.is_tracing() and len(pictures) > self.most:
            raise torch.OutOfMemoryError
        return (self.layer(pictures).float(),)


def error(found, pictures):
    return np.abs(found - Small()(torch.from_numpy(pictures))[0].detach().numpy()).max()


@pytest.mark.parametrize("allowed", [0.05, 1e-4])
def test_a_fast_precision_is_kept_only_if_it_agrees_with_float32(tmp_path, monkeypatch, allowed):
    monkeypatch.setenv("GAITPOISE_CACHE", str(tmp_path))
    trial = Trial(lambda: list(zip(PICTURES)), lambda a, b: np.abs(np.subtract(a, b)).max() < allowed, "dense")
    recipe = Recipe(Small, (PICTURES[0],), (PICTURES[0].shape,), "small", trial)
    for _ in ("converted", "cached"):
        assert error(load_runner(recipe, "cpu")(PICTURES[1])[0], PICTURES[1]) < allowed


def test_a_first_run_converts_every_network_in_a_process_that_lacks_pytorch(tmp_path):
    environment = os.environ | {"GAITPOISE_CACHE": str(tmp_path / "cache")}
    command = ["demo", "-o", tmp_path / "out", "--device", "cpu"]
    subprocess.run([sys.executable, "-m", "gaitpoise", *command], env=environment, check=True)
    converted = {graph.parent.name.split("-")[0] for graph in (tmp_path / "cache").rglob("model.xml")}
    assert converted >= {"detr", "person", "temporal"}


def test_a_processor_without_bfloat16_or_vnni_gives_the_same_silhouettes(walk, tmp_path):
    from gaitpoise import extract, load_tracks

    extract(walk.video, tmp_path / "new", tracks=walk.tracks, temporal=False, device="cpu")
    command = ["extract", walk.video, "-o", tmp_path / "old", "--tracks", walk.tracks, "--no-temporal"]
    environment = os.environ | dict.fromkeys(("ONEDNN_MAX_CPU_ISA", "OV_CPU_MAX_ISA"), "AVX2")
    subprocess.run([sys.executable, "-m", "gaitpoise", *command, "--device", "cpu"], env=environment, check=True)
    (new,), (old,) = (load_tracks(tmp_path / name) for name in ("new", "old"))
    masks = np.array([[track.full_frame(row) for row in range(len(track))] for track in (new, old)])
    assert masks.all(0).sum() > 0.98 * masks.any(0).sum()


@pytest.mark.parametrize("device", DEVICES)
def test_a_replayable_network_answers_each_batch(device):
    runner = TorchRunner(Small(), device, replayable=True)
    batches = [PICTURES[:3, 0], PICTURES[3:, 0], PICTURES[:, 0].repeat(20, 0), PICTURES[0]]
    for (found,), pictures in zip(runner.each(zip(batches)), batches, strict=True):
        assert error(found, pictures) < 0.01


@pytest.mark.parametrize("device", DEVICES)
def test_running_out_of_memory_shrinks_the_batch(device):
    batches = [PICTURES[:7, 0], PICTURES[7:, 0], PICTURES[:, 0]]
    for (found,), pictures in zip(TorchRunner(Small(most=2), device).each(zip(batches)), batches, strict=True):
        assert error(found, pictures) < 0.01
    with pytest.raises(GaitpoiseError, match="out of memory"):
        TorchRunner(Small(most=0), device)(PICTURES[0])


def test_recorded_networks_neither_read_a_result_nor_use_main_memory(monkeypatch):
    from gaitpoise.extraction import baselines, estimator
    from gaitpoise.gait import embedder
    from gaitpoise.gait.weights import load_gait_weights
    from gaitpoise.models.folder import SHIPPED_PERSON

    class OnTheDevice(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments, options):
            assert all(one.is_meta for one in tree_leaves(arguments) if torch.is_tensor(one)), operation
            return operation(*arguments, **options)

    recipes = []
    for module in (baselines, estimator, embedder):
        monkeypatch.setattr(module, "load_runner", lambda recipe, *_, **__: recipes.append(recipe))
    baselines.PoseSilhouettes("cpu")
    embedder.Embedder(load_gait_weights(None))
    assert estimator.Estimator(SHIPPED_PERSON, "cpu").runner is None
    assert [recipe.replayable for recipe in recipes] == [True] * 3
    for recipe in recipes:  # Meta tensors hold no values, so reading one raises.
        network, inputs = deepcopy(recipe.build()).to("meta"), [torch.tensor(a).to("meta") for a in recipe.example]
        with torch.no_grad(), OnTheDevice():
            assert all(len(output) == len(inputs[0]) for output in network.eval()(*inputs))
