import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pytest
import torch

from gaitpoise import GaitpoiseError, extract, load_results
from gaitpoise.models.runtime import Recipe, load_runner
from gaitpoise.parallel import jobs
from gaitpoise.parallel.host import hosting


def test_waiting_requests_become_one_batch_and_each_gets_its_own_answer():
    def load(device):
        time.sleep(0.5)
        return lambda numbers: [2 * numbers, np.full(len(numbers), len(numbers))]

    rng = np.random.default_rng(0)
    asked = [rng.random((count, 300)) for count in (1, 70, 5, 2)]
    with hosting(["cpu"], len(asked)) as lines, ThreadPoolExecutor(len(asked)) as threads:
        answers = list(
            threads.map(lambda line, own: line.ask("2x", cloudpickle.dumps(load), True, [own]), lines, asked)
        )
    for own, (doubled, _) in zip(asked, answers, strict=True):
        assert np.array_equal(doubled, 2 * own)
    assert any(batch[0] > len(batch) for _, batch in answers)


def test_a_networks_error_reaches_the_helper_that_asked():
    def load(device):
        raise GaitpoiseError("the cause")

    with hosting(["cpu"], 1) as (line,), pytest.raises(GaitpoiseError, match="the cause"):
        line.ask("broken", cloudpickle.dumps(load), True, [np.zeros(1)])


def test_helpers_need_no_pytorch_and_one_may_die(tmp_path, monkeypatch):
    """The CPU stands in for the GPU: a network without a key runs in PyTorch there too."""
    monkeypatch.setattr(jobs, "_hosted_devices", lambda device: ["cpu"])
    parent = os.getpid()

    def build():
        import torch

        class Doubling(torch.nn.Module):
            def forward(self, numbers):
                return (2 * numbers,)

        return Doubling()

    def work(job):
        (doubled,) = load_runner(Recipe(build, (), ((-1,),), None), "cpu")(np.arange(job))
        if job == 3 and os.getpid() != parent:
            os._exit(1)
        return doubled.tolist(), "torch" in sys.modules

    done = dict(jobs.spread(range(1, 6), work, lambda: work, device="cpu", workers=2))
    assert done == {job: (list(range(0, 2 * job, 2)), job == 3) for job in range(1, 6)}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("method", ["poise", "pose"])
def test_videos_that_share_a_gpu_get_the_cpus_silhouettes(shared, tmp_path, method):
    clips = sorted((shared / "data/weizmann/walk").glob("*.avi"))[:4]
    for device in ("cpu", "cuda"):
        assert extract(clips, tmp_path / device, device=device, method=method, workers=2).ok
    for results in zip(load_results(tmp_path / "cpu"), load_results(tmp_path / "cuda"), strict=True):
        tracks = [next(result.tracks()) for result in results]
        frames = np.intersect1d(*(track.frame for track in tracks))
        masks = np.array([[track.full_frame(row) for row in np.searchsorted(track.frame, frames)] for track in tracks])
        assert len(frames) > 0.95 * max(map(len, tracks))
        assert masks.all(0).sum() > 0.94 * masks.any(0).sum()
