import pytest
import torch

from gaitpoise import GaitpoiseError
from gaitpoise.training.loop import Task, fit
from gaitpoise.training.settings import LoopSettings

SETTINGS = LoopSettings(steps=200, learning_rate=0.1, weight_decay=0, validations=4, device="cpu")


class Doubling(Task):
    def __init__(self, stop_at=None, scores=None):
        self.steps, self.stop_at, self.scores, self.seen = 0, stop_at, scores, []

    def losses(self, step):
        self.steps += 1
        if self.steps == self.stop_at:
            raise KeyboardInterrupt
        inputs = torch.randn(16, 1) + step.rng.normal()
        return {"error": (step.network(inputs) - 2 * inputs).square().mean()}

    def validate(self, network):
        self.seen.append(network.weight.item())
        return {"score": self.scores.pop(0)} if self.scores else {}


def line():
    torch.manual_seed(0)
    return torch.nn.Linear(1, 1)


def test_a_resumed_run_ends_like_an_unbroken_one(tmp_path):
    unbroken, resumed, rest = line(), line(), Doubling()
    fit(unbroken, Doubling(), SETTINGS, tmp_path / "a", "")
    with pytest.raises(KeyboardInterrupt):
        fit(line(), Doubling(stop_at=120), SETTINGS, tmp_path / "b", "")
    assert fit(resumed, rest, SETTINGS, tmp_path / "b", "").steps == 200 and rest.steps == 100
    assert resumed.weight.item() == unbroken.weight.item() == pytest.approx(2, abs=0.02)
    assert list(tmp_path.glob("a/curves/events.*"))


def test_the_best_validated_weights_are_kept(tmp_path):
    network, task = line(), Doubling(scores=[1, 3, 2, 0])
    assert fit(network, task, SETTINGS, tmp_path, "").scores == {"score": 3}
    assert network.weight.item() == task.seen[1] != task.seen[3]


def test_a_spent_budget_ends_the_run(tmp_path):
    assert fit(line(), Doubling(), SETTINGS.model_copy(update={"minutes": 1}), tmp_path, "", spent_s=60).steps <= 2


def test_another_run_is_not_resumed_or_overwritten(tmp_path):
    fit(line(), Doubling(), SETTINGS, tmp_path, "one")
    with pytest.raises(GaitpoiseError, match="other data or settings"):
        fit(line(), Doubling(), SETTINGS, tmp_path, "two")


def test_a_finished_model_is_not_overwritten(tmp_path):
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(GaitpoiseError, match="would be lost"):
        fit(line(), Doubling(), SETTINGS, tmp_path / "training", "")


def test_the_network_can_be_kept_while_its_average_stays_behind(tmp_path):
    network, task, averages = line(), Doubling(), []
    start, losses = network.weight.item(), task.losses
    task.losses = lambda step: averages.append(step.average.weight.item()) or losses(step)
    fit(network, task, SETTINGS.model_copy(update={"kept": "network", "averaging": 0.9999}), tmp_path, "")
    assert network.weight.item() == task.seen[-1] == pytest.approx(2, abs=0.02)
    assert 0 < abs(averages[-1] - start) < 0.05


def test_two_processes_take_the_mean_of_their_gradients(tmp_path):
    class OwnTarget(Task):
        def losses(self, step):
            rank = torch.distributed.get_rank()
            return {"error": (step.network(torch.ones(1, 1)) - (2, 6)[rank]).square().mean()}

    network = line()
    fit(network, OwnTarget(), SETTINGS.model_copy(update={"processes": 2, "largest_gradient": None}), tmp_path, "")
    assert network(torch.ones(1, 1)).item() == pytest.approx(4, abs=0.1)
    assert not torch.distributed.is_initialized()
