"""Damaged, oversized, mistaken and hostile files, wherever a command reads one."""

import json
import os
import shutil

import pytest
import torch
from filelock import FileLock

from gaitpoise import GaitpoiseError
from gaitpoise.datasets.crops import read_crops
from gaitpoise.models.folder import SHIPPED
from gaitpoise.occlusion.sprites import read_scenes, read_sprites

HUGE = b"P5 12000 9000 255\n"


def test_an_unreadable_picture_of_a_set_is_named_and_the_rest_count(cli, given, tmp_path):
    stills = shutil.copytree(given.stills, tmp_path / "stills")
    zero, huge, absent, _ = sorted(stills.rglob("*.jpg"))
    zero.write_bytes(b"")
    huge.write_bytes(HUGE)
    absent.unlink()
    printed = [
        cli("evaluate", "pose", stills, "-o", tmp_path / "report", "--occluders", given.objects),
        (tmp_path / "report/report.html").read_text("utf-8"),
        cli("train", "pose2sil", stills, "-o", tmp_path / "model", "--steps", 1, "--batch-size", 2),
    ]
    for text in printed:
        assert f"{zero.name} is not a readable picture" in text and f"{huge.name} is too large" in text
        assert f"{absent.name} is not a readable picture (No such file" in text


@pytest.mark.parametrize("read", [lambda folder: read_sprites([folder]), read_scenes])
def test_occluders_and_backgrounds_pass_over_bad_and_hidden_pictures(given, tmp_path, capsys, read):
    folder = shutil.copytree(given.objects, tmp_path / "pictures")
    shutil.copytree(given.objects, folder / ".ipynb_checkpoints")
    (folder / "zero.png").touch()
    assert len(read(folder)) == 2
    assert "zero.png is not a readable picture" in capsys.readouterr().err


def test_adaptation_names_what_it_cannot_read_and_goes_on(shared, tmp_path, capsys):
    from gaitpoise.training.footage import FootageSettings, gather_people

    (tmp_path / "in").mkdir()
    for photo in sorted((shared / "data/lsp/images").iterdir())[:4]:
        shutil.copy(photo, tmp_path / "in")
    (tmp_path / "in/zero.jpg").touch()
    (tmp_path / "in/zero.mp4").touch()
    assert len(gather_people(str(tmp_path / "in"), tmp_path, FootageSettings(centred=True, least_people=2))) == 4
    printed = capsys.readouterr().err
    assert "zero.jpg" in printed and "zero.mp4 is empty" in printed


def test_damaged_labels_are_named(given, tmp_path):
    (tmp_path / "joints.mat").write_bytes(b"")
    with pytest.raises(GaitpoiseError, match=r"joints\.mat is not LSP's"):
        read_crops(tmp_path)
    boxes = json.loads(given.boxes.read_bytes())
    for annotation in ({}, {"bbox": [1, 2]}, {"bbox": [1, 2, 90, 90], "segmentation": "none"}):
        (tmp_path / "a.json").write_text(json.dumps(boxes | {"annotations": [{"image_id": 1, **annotation}]}), "utf-8")
        with pytest.raises(GaitpoiseError, match=r"annotation of .*FudanPed00001\.jpg is not COCO's"):
            read_crops(tmp_path / "a.json")


MODEL_OPTIONS = [
    ("extract", "--model"),
    ("extract", "--pose-model"),
    ("extract", "--segmenter"),
    ("label", "--model"),
    ("evaluate gait", "--model"),
    ("evaluate gait", "--checkpoint"),
    ("evaluate masks", "--model"),
    ("evaluate pose", "--model"),
    ("train source", "--start"),
    ("train pose", "--start"),
    ("train pose", "--prior"),
    ("train prior", "--model"),
    ("train fusion", "--start"),
    ("train fusion", "--pose-model"),
    ("train temporal", "--model"),
]


class RunsCode:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize(("name", "option"), MODEL_OPTIONS)
def test_a_wrong_model_is_named_for_what_it_is_and_never_run(cli, commands, tmp_path, name, option):
    def refusal(model):
        return cli(*name.split(), *commands[name], "-o", tmp_path / "out", option, model, status=1)

    assert "holds a pose2sil model, but a" in refusal(SHIPPED / "pose2sil")
    (newer := tmp_path / "newer").mkdir()
    (newer / "config.json").write_text(json.dumps({"format_version": 2, "kind": "person"}), "utf-8")
    (newer / "model.safetensors").touch()
    assert "newer gaitpoise" in refusal(newer)
    torch.save({"model": RunsCode(tmp_path / "ran")}, tmp_path / "model.pt")
    assert "model.pt" in refusal(tmp_path / "model.pt") and not (tmp_path / "ran").exists()


def test_weights_of_another_architecture_are_named(cli, commands, small, tmp_path):
    model = shutil.copytree(small.model, tmp_path / "model")
    shutil.copy(SHIPPED / "prior/model.safetensors", model)
    printed = cli("extract", *commands["extract"], "-o", tmp_path / "out", "--model", model, status=1)
    assert "is for another architecture" in printed


def test_training_resumes_no_hostile_checkpoint_and_shares_no_folder(cli, commands, tmp_path):
    (training := tmp_path / "training").mkdir()
    torch.save({"network": RunsCode(tmp_path / "ran")}, training / "checkpoint.pt")
    printed = cli("train", "pose2sil", *commands["train pose2sil"], "-o", tmp_path, status=1)
    assert "nothing in it was run" in printed and not (tmp_path / "ran").exists()
    with FileLock(training / ".lock"):
        for name in ("train pose2sil", "train fusion"):
            assert "Another run is training" in cli(*name.split(), *commands[name], "-o", tmp_path, status=1)
