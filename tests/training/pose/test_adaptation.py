import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from gaitpoise import PoseSettings, load_tracks, train_pose
from gaitpoise.cli.train_pose import TERMS
from gaitpoise.datasets.crops import Crops
from gaitpoise.files import read_image
from gaitpoise.models.factory import load_network
from gaitpoise.training.pose.task import PoseTask
from gaitpoise.training.source import SourceSettings, train_source


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


@pytest.fixture(scope="module")
def adapt(cli, small):
    def run(output, *options, footage=small.people, status=0):
        common = ("--start", small.model, "--source", small.people, "--steps", 4, "--batch-size", 8)
        return cli("train", "pose", footage, "-o", output, *common, *options, status=status)

    return run


@pytest.fixture(scope="module")
def adapted(adapt, tmp_path_factory):
    adapt(folder := tmp_path_factory.mktemp("adapted"))
    return folder


def test_footage_alone_gives_a_model_that_extract_uses(cli, shared, walk, tmp_path):
    (tmp_path / "photos").mkdir()
    for path in sorted((shared / "data/lsp/images").iterdir())[:34]:
        shutil.copy(path, tmp_path / "photos")
    cli("train", "pose", tmp_path / "photos", "--centred", "-o", tmp_path / "model", "--steps", 3, "--batch-size", 4)
    assert read_image(tmp_path / "model/before-and-after.jpg").shape[0] == 2 * load_network().settings.size[0]
    assert tmp_path.name not in (tmp_path / "model/config.json").read_text()
    cli("extract", walk.video, "--tracks", walk.tracks, "-o", tmp_path / "before")
    cli("extract", walk.video, "--tracks", walk.tracks, "-o", tmp_path / "after", "--pose-model", tmp_path / "model")
    (before,), (after,) = (load_tracks(tmp_path / name) for name in ("before", "after"))
    assert 0 < np.median(np.abs(after.joints - before.joints)[..., :2]) < 1.5


def test_every_term_has_a_curve(adapted):
    curves = EventAccumulator(str(adapted / "training/curves")).Reload().Tags()["scalars"]
    terms = {"visible", "whole", "joints", "box", "presence", "consistency", "prior", "retention"}
    assert {f"loss/{name}" for name in terms} | {"validation/source_pck_occluded"} <= set(curves)


def test_each_term_counts_and_can_be_switched_off(adapt, tmp_path):
    # An untrained network is sure of no joint, and sees the same mask in every picture.
    keen = "pseudo_labels: {covering_confidence: 0.01}\nsegmenter: shipped\nloop: {learning_rate: 0.01, validations: 1}"
    (tmp_path / "keen.yaml").write_text(keen + "\nfootage: {most_people: 16, least_people: 16}")
    options = ("--config", tmp_path / "keen.yaml", "--steps", 2)
    adapt(tmp_path / "all", *options)
    for term in TERMS:
        adapt(tmp_path / term, *options, "--without", term)
        assert weights(tmp_path / term) != weights(tmp_path / "all"), term


def test_the_labels_of_footage_are_never_used(adapt, adapted, small, tmp_path):
    crops = Crops.load(small.people)
    replace(crops, joints=crops.joints[::-1].copy()).save(tmp_path / "wrong.safetensors")
    adapt(tmp_path / "model", footage=tmp_path / "wrong.safetensors")
    assert weights(tmp_path / "model") == weights(adapted)


def test_an_interrupted_run_ends_like_an_unbroken_one(adapt, adapted, tmp_path, monkeypatch):
    losses = PoseTask.losses

    def stop_late(task, step):
        if step.progress > 0.6:
            raise KeyboardInterrupt
        return losses(task, step)

    with monkeypatch.context() as patch:
        patch.setattr(PoseTask, "losses", stop_late)
        adapt(tmp_path, status=1)
    assert not (tmp_path / "model.safetensors").exists()
    assert "Resuming from step 2" in adapt(tmp_path)
    assert weights(tmp_path) == weights(adapted)
    assert "other data or settings" in adapt(tmp_path, "--seed", 1, status=1)


def test_the_prior_alone_moves_the_network(small, tmp_path):
    nothing = dict.fromkeys(("visible", "whole", "joints", "box", "presence"), 0)
    for name, prior in (("with", 1), ("without", 0)):
        settings = PoseSettings.load(
            start=small.model,
            sets=[small.people],
            losses=nothing,
            terms={"consistency": 0, "retention": 0, "prior": prior},
            frozen_statistics=False,
            loop={"steps": 2, "batch_size": 4, "learning_rate": 0.01, "weight_decay": 0},
        )
        train_pose([small.people], tmp_path / name, settings)
    start, moved, still = (load_network(folder) for folder in (small.model, tmp_path / "with", tmp_path / "without"))
    for name in ("encoder.conv_stem.weight", "heatmaps.weight"):
        assert torch.equal(start.get_parameter(name), still.get_parameter(name))
        assert not torch.equal(start.get_parameter(name), moved.get_parameter(name))


def test_the_starting_model_is_not_overwritten(adapt, small):
    assert "starts from" in adapt(small.model, status=1)


def test_a_prior_must_be_a_prior(adapt, small, tmp_path):
    assert "a prior model is expected" in adapt(tmp_path, "--prior", small.model, status=1)


def test_the_papers_presets_run(small, tmp_path):
    brief = {"steps": 2, "batch_size": 2, "validations": 1}
    network = {"encoder": "resnet10t", "size": [64, 64]}
    source = SourceSettings.load("simple-baseline", start="random", sets=[small.people], network=network, loop=brief)
    train_source(tmp_path / "source", source)
    settings = PoseSettings.load("paper", start=tmp_path / "source", sets=[small.people], loop=brief)
    train_pose([small.people], tmp_path / "adapted", settings)
    assert json.loads((tmp_path / "adapted/config.json").read_text())["network"]["architecture"] == "simple-baseline"
    assert weights(tmp_path / "adapted") != weights(tmp_path / "source")
