from urllib.error import URLError

import numpy as np
import pytest
import torch
from torchvision.models import get_model

from gaitpoise import GaitpoiseError, load_tracks
from gaitpoise.segmenters.factory import load_segmenter

CPU = torch.device("cpu")


def test_sam_cuts_out_the_walker_that_the_shipped_head_does(cli, walk, tmp_path):
    (tmp_path / "one.txt").write_text(walk.tracks.read_text().splitlines()[0])
    masks = []
    for name in ("sam2.1", "shipped"):
        options = ("--tracks", tmp_path / "one.txt", "--method", "segmentation", "--segmenter", name)
        cli("extract", walk.folder, "-o", tmp_path / name, *options)
        masks.append(next(load_tracks(tmp_path / name)).full_frame(0))
    assert 0.7 < (masks[0] & masks[1]).sum() / (masks[0] | masks[1]).sum() < 1


def test_deeplab_keeps_the_person_class_within_the_box(monkeypatch):
    """With made-up weights that see a person everywhere, in place of the download."""
    state = get_model("deeplabv3_mobilenet_v3_large", weights_backbone=None, aux_loss=True).state_dict()
    state["classifier.4.bias"][15] = 100
    monkeypatch.setattr("torchvision.models._api.load_state_dict_from_url", lambda *_, **__: state)
    segmenter = load_segmenter("deeplabv3_mobilenet_v3_large", CPU)
    mask = segmenter(torch.zeros(1, 3, 96, 64), np.array([[20.0, 10, 40, 70]]))[0] > 0
    assert mask[7:73, 17:43].all() and mask.sum() == 66 * 26


def test_a_failed_download_says_where_the_file_goes(monkeypatch):
    def offline(*_, **__):
        raise URLError("no route")

    monkeypatch.setattr("torchvision.models._api.load_state_dict_from_url", offline)
    with pytest.raises(GaitpoiseError, match=r"deeplabv3_resnet101.*checkpoints"):
        load_segmenter("DeepLabv3", CPU)


def test_an_unknown_name_lists_the_known_ones(cli, walk, tmp_path):
    assert "sam2.1" in cli("extract", walk.video, "-o", tmp_path, "--segmenter", "schp", status=1)
