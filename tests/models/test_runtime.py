import os
import subprocess
import sys

import numpy as np
import pytest
import torch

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
@pytest.mark.parametrize("waits", [False, True])
def test_a_replayable_network_answers_each_batch_even_if_it_waits_for_the_device(device, waits):
    class Waiting(Small):
        def forward(self, pictures):
            assert pictures.min().item() >= 0
            return super().forward(pictures)

    runner = TorchRunner(Waiting() if waits else Small(), device, replayable=True)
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
