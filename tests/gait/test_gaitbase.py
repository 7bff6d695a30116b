"""GaitBase against OpenGait's own outputs."""

import json
import zlib
from collections import Counter

import numpy as np
import pytest
import torch

from gaitpoise.errors import GaitpoiseError
from gaitpoise.gait.embedder import Embedder
from gaitpoise.gait.network import COLUMNS, GaitBase, GaitClassifier
from gaitpoise.gait.settings import GaitNetworkSettings
from gaitpoise.gait.weights import GaitWeights, from_opengait, load_gait_weights
from gaitpoise.training.gait_losses import identity_loss, triplet_loss


@pytest.fixture(scope="module")
def golden(shared):
    return shared / "reference/golden"


@pytest.fixture(scope="module")
def tensors(golden):
    def filled(key, shape):
        if key.endswith("num_batches_tracked"):
            return torch.tensor(0)
        u = 2 * np.random.RandomState(zlib.crc32(key.encode())).random_sample(shape) - 1
        if len(shape) > 2:
            return torch.from_numpy(u * np.sqrt(3 / (np.prod(shape[1:]) if len(shape) == 4 else shape[1]))).float()
        return torch.from_numpy(1 + 0.25 * u if key.endswith((".weight", ".running_var")) else 0.1 * u).float()

    shapes = json.loads((golden / "gaitbase_state_dict.json").read_text())
    return {key: filled(key, shape) for key, shape in shapes.items()}


def test_an_opengait_checkpoint_gives_opengaits_embedding(golden, tensors, tmp_path):
    scheduler = {"milestones": Counter([20000, 40000]), "gamma": 0.1}
    torch.save({"model": tensors, "optimizer": {}, "scheduler": scheduler, "iteration": 1}, tmp_path / "GaitBase.pt")
    weights, expected = load_gait_weights(tmp_path / "GaitBase.pt"), np.load(golden / "gaitbase_inference.npz")
    with torch.no_grad():
        found = weights.network(torch.from_numpy(expected["sequence"][None, ..., COLUMNS]) / 255)[0]
    np.testing.assert_allclose(found, expected["embedding"], atol=1e-4)
    assert "74 subjects" in weights.description and weights.exposure(["075"]).startswith("unknown")
    compiled = Embedder(weights)(expected["sequence"])[0]
    assert np.linalg.norm(compiled - expected["embedding"]) < 0.01 * np.linalg.norm(compiled)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_gpu_gives_the_cpus_embedding():
    frames = np.zeros((300, 64, 64), np.uint8)
    for frame, (left, right) in zip(frames, np.random.default_rng(0).integers(2, 20, (300, 2)), strict=True):
        frame[:, 32 - left : 32 + right] = 255
    on_cpu, on_gpu = (Embedder(load_gait_weights(None), device)(frames) for device in ("cpu", "cuda"))
    assert np.linalg.norm(on_gpu - on_cpu) < 0.02 * np.linalg.norm(on_cpu)


def test_losses_and_gradients_match_opengait(golden, tensors):
    arrays = np.load(golden / "gaitbase_losses.npz")
    expected = json.loads((golden / "gaitbase_losses.json").read_text())["network_batch"]
    network = GaitClassifier(GaitNetworkSettings(), 74).train()
    network.load_state_dict(from_opengait(tensors))
    embeddings, cosines = network(torch.from_numpy(arrays["batch"][..., COLUMNS]) / 255)
    np.testing.assert_allclose(embeddings.detach(), arrays["embeddings"], atol=2e-4)
    np.testing.assert_allclose(cosines.detach(), arrays["logits"], atol=1e-4)
    losses = triplet_loss(embeddings, arrays["labels"]), identity_loss(cosines, arrays["labels"])
    assert [loss.item() for loss in losses] == pytest.approx([expected["triplet"], expected["cross_entropy"]], abs=1e-4)
    sum(losses).backward()
    norms = {name: parameter.grad.norm().item() for name, parameter in network.named_parameters()}
    assert norms == pytest.approx(from_opengait(expected["grad_l2"]), rel=2e-3)


def test_losses_with_idle_strips_match_opengait(golden):
    arrays = np.load(golden / "gaitbase_losses.npz")
    expected = json.loads((golden / "gaitbase_losses.json").read_text())["loss_only"]
    embeddings, logits = (torch.from_numpy(arrays[f"loss_only_{name}"]) for name in ("embeddings", "logits"))
    labels = arrays["loss_only_labels"]
    assert triplet_loss(embeddings, labels).item() == pytest.approx(expected["triplet"], abs=1e-4)
    assert identity_loss(logits, labels).item() == pytest.approx(expected["cross_entropy"], abs=1e-4)


def test_shipped_embedding_ignores_direction_and_which_walks_share_frames(golden):
    embedder, frames = Embedder(load_gait_weights()), np.load(golden / "gaitbase_inference.npz")["sequence"]
    walks = [np.arange(24), np.arange(5, 15), np.arange(0), np.array([0, 7, 20])]
    together = embedder(frames, walks)
    assert np.isnan(together[2]).all()
    for index in (0, 1, 3):
        turned = np.roll(frames[walks[index], :, ::-1], 1, 2)
        assert np.linalg.norm(embedder(turned)[0] - together[index]) < 0.01 * np.linalg.norm(together[index])


@pytest.mark.parametrize("pooling", ["max", "power-mean"])
def test_walks_are_embedded_as_in_training(pooling):
    torch.manual_seed(0)
    network = GaitBase(GaitNetworkSettings(channels=(4, 4, 8, 8), embedding=8, pooling=pooling)).eval()
    frames = np.random.default_rng(0).integers(0, 256, (40, 64, 64), np.uint8)
    walks = [np.arange(40), np.array([3, 3, 3, 35]), np.arange(33, 40)]
    for walk, found in zip(walks, Embedder(GaitWeights(network, pooling, "", None))(frames, walks), strict=True):
        expected = network(torch.from_numpy(frames[None, walk][..., COLUMNS]) / 255)[0].detach().numpy()
        assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


def test_guessed_legs_disturb_the_embedding_less_once_they_are_discounted(golden):
    clear, walk = np.load(golden / "gaitbase_inference.npz")["sequence"], np.arange(72)
    guessed, seen = clear.copy(), np.ones((72, 16), np.float32)
    guessed[:, 40:, 24:40], seen[24:, 10:] = 255, 0
    embedder, frames = Embedder(load_gait_weights()), np.concatenate([clear, guessed, guessed])
    truth, full = embedder(frames, [walk[:24], walk])
    discounted, all_hidden = embedder(frames, [walk, walk[:24]], [seen, 0 * seen[:24]])
    assert np.linalg.norm(discounted - truth) < 0.7 * np.linalg.norm(full - truth)
    np.testing.assert_allclose(all_hidden, truth, atol=1e-3)


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_wrong_checkpoints_are_named_and_never_run(tensors, tmp_path):
    torch.save({"model": Touch(tmp_path / "ran")}, tmp_path / "code.pt")
    torch.save({"model": {"set_block1.weight": torch.zeros(2)}}, tmp_path / "gaitset.pt")
    torch.save({"model": tensors | {"Attention.weight": torch.zeros(2)}}, tmp_path / "extended.pt")
    (tmp_path / "empty.pt").touch()
    faults = {"code": "nothing in it was run", "gaitset": "set_block1", "extended": "Attention", "empty": "damaged"}
    for name, fault in faults.items():
        with pytest.raises(GaitpoiseError, match=fault):
            load_gait_weights(tmp_path / f"{name}.pt")
    assert not (tmp_path / "ran").exists()
