import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from gaitpoise import FusionSettings, GaitpoiseError, load_tracks
from gaitpoise.datasets.crops import Crops
from gaitpoise.evaluation.mask_trials import people_in_full_view
from gaitpoise.models.factory import load_network
from gaitpoise.models.folder import SHIPPED_PERSON
from gaitpoise.models.frozen import FrozenNetwork
from gaitpoise.segmenters.factory import load_segmenter
from gaitpoise.training.footage import without_labels
from gaitpoise.training.fusion import check, workflow
from gaitpoise.training.fusion.labels import Teachers
from gaitpoise.training.fusion.task import FusionTask

CPU = torch.device("cpu")


@pytest.fixture(scope="module", autouse=True)
def short_check():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(check, "_VIEWS", 12)
        yield


@pytest.fixture(scope="module")
def people(shared, tmp_path_factory):
    path = tmp_path_factory.mktemp("people") / "people.safetensors"
    people_in_full_view(shared / "data/pennfudan", most=30)[:32].save(path)
    return path


@pytest.fixture(scope="module")
def train(cli, people, tmp_path_factory):
    def run(output, *options, status=0, **settings):
        config = tmp_path_factory.mktemp("config") / "settings.yaml"
        brief = {"steps": 2, "batch_size": 4, "validations": 1}
        settings["loop"] = brief | settings.get("loop", {})
        config.write_text(json.dumps({"pose": {"loop": brief}, "footage": {"least_people": 8}} | settings))
        return cli("train", "fusion", people, "-o", output, "--config", config, *options, status=status)

    return run


@pytest.fixture(scope="module")
def spoilt(train, tmp_path_factory):
    """An unchecked model whose training moved every head far."""
    train(folder := tmp_path_factory.mktemp("spoilt"), held_out=0, loop={"learning_rate": 0.02})
    return folder


def same_weights(first, second):
    first, second = (load_file(folder / "model.safetensors") for folder in (first, second))
    return all(torch.equal(first[name], second[name]) for name in first)


def test_the_model_changes_poise_and_leaves_both_baselines(cli, spoilt, walk, tmp_path):
    def masks(method, *options):
        out = tmp_path / f"{method}{len(options)}"
        cli("extract", walk.folder, "-o", out, "--tracks", walk.tracks, "--method", method, *options)
        (track,) = load_tracks(out)
        return np.stack([track.full_frame(row) for row in range(len(track))])

    for method in ("poise", "segmentation", "pose"):
        assert (shipped := masks(method)).any()
        assert np.array_equal(shipped, masks(method, "--model", spoilt)) == (method != "poise")


def test_a_second_round_keeps_the_first_baseline(train, spoilt, tmp_path):
    train(tmp_path, "--start", spoilt, "--without", "pose-adaptation", held_out=0)
    assert same_weights(tmp_path / "baseline", SHIPPED_PERSON) and not same_weights(tmp_path, SHIPPED_PERSON)


def test_training_that_harms_hands_back_the_start(train, tmp_path):
    said = train(tmp_path, "--without", "pose-adaptation", loop={"learning_rate": 0.02})
    config = json.loads((tmp_path / "config.json").read_text())
    assert config["after"]["iou_occluded"] < config["before"]["iou_occluded"] and not config["kept"]
    assert "did not help" in said and "before" in said and (tmp_path / "before-and-after.jpg").exists()
    assert same_weights(tmp_path, SHIPPED_PERSON)


def test_a_rerun_repeats_nothing(train, spoilt, monkeypatch):
    before = (spoilt / "model.safetensors").read_bytes()
    monkeypatch.setattr(FusionTask, "losses", lambda *_: pytest.fail("trained again"))
    said = train(spoilt, held_out=0, loop={"learning_rate": 0.02})
    assert "Pose model: cached" in said and "Labels: cached" in said
    assert (spoilt / "model.safetensors").read_bytes() == before


def test_each_switch_drops_its_term_and_repeats_no_earlier_stage(train, people, tmp_path, monkeypatch):
    seen, losses = set(), FusionTask.losses
    monkeypatch.setattr(FusionTask, "losses", lambda *given: seen.update(terms := losses(*given)) or terms)
    switches = {"segmentation": "segmentation", "pose": "pose", "pseudo-labels": "pseudo_labels"}
    switches["pasted-occluders"] = "pasted"
    for run, (switch, term) in enumerate(switches.items()):
        seen.clear()
        said = train(tmp_path, "--without", switch, "--labelled", people, adapt_pose=False, held_out=0)
        assert set(switches.values()) - seen == {term} and "labelled" in seen
        assert ("Labels: cached" in said) == (run > 0)


def test_the_papers_preset_trains_a_deeplab_that_extract_runs(cli, people, walk, tmp_path):
    small = {"encoder": "resnet18", "size": (64, 64)}
    settings = FusionSettings.load(
        "paper",
        start="random",
        network=small,
        segmenter="shipped",
        adapt_pose=False,
        held_out=0,
        footage={"least_people": 8},
        loop={"steps": 1, "batch_size": 2},
    )
    workflow.train_fusion([people], tmp_path / "model", settings)
    assert type(load_network(tmp_path / "model")).__name__ == "DeepLabNetwork"
    cli("extract", walk.folder, "-o", tmp_path / "out", "--tracks", walk.tracks, "--model", tmp_path / "model")
    assert [len(track) for track in load_tracks(tmp_path / "out")] == [10]


def test_teachers_tell_covered_people_from_clear_ones_and_keep_to_a_budget(people):
    network, clear = FrozenNetwork(None, CPU), without_labels(Crops.load(people))
    teachers = Teachers(load_segmenter("shipped", CPU), network, network, CPU)
    covered = replace(clear, pixels=clear.pixels.copy())
    covered.pixels[:, 120:170, 60:200, :3] = (200, 30, 30)
    assert teachers.label(clear).is_whole.mean() > 0.6
    teachers.segmenter.batch_size = 4
    sample = teachers.label(covered, budget_s=0, least=8)
    assert len(sample) == 8 and not sample.is_whole.any()


def test_held_out_frames_are_never_trained_on(people):
    crops = Crops.load(people)
    for groups in (np.arange(len(crops)) // 2, np.zeros(len(crops), int)):
        rows, held_out = check.hold_out(replace(crops, groups=groups), 0.2)
        assert len(held_out) and len(rows) > 0.7 * len(crops) and not np.isin(held_out, rows).any()
    with pytest.raises(GaitpoiseError, match="cannot check itself"):
        check.hold_out(without_labels(crops), 0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--segmenter", "samm"), "no segmenter 'samm'"),
        (("--start", "nowhere"), "not a model"),
        (("--without=segmentation", "--without=pose", "--without=pseudo-labels", "--without=pasted-occluders"), "off"),
    ],
)
def test_mistakes_are_named_before_any_work(train, tmp_path, options, message):
    assert message in train(tmp_path, *options, status=1)
    assert not any(tmp_path.iterdir())


def test_no_other_model_is_overwritten(train, spoilt):
    assert "would be lost" in train(spoilt / "baseline", status=1)
    assert "Choose another output folder" in train(spoilt, "--start", spoilt, status=1)
