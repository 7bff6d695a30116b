import csv

import numpy as np
import pytest

from gaitpoise.evaluation.mask_trials import Trial


def test_miou_is_by_person_and_hidden_iou_by_covered_pixel():
    truth, found, covered = np.zeros((3, 2, 10, 10), bool)
    truth[0, :2], truth[1, :8] = True, True
    found[0, :2], found[1, :4] = True, True
    covered[0, 1], covered[1, 3:] = True, True
    scores = Trial(None, None, truth, covered).score(found)
    assert scores == pytest.approx({"mIoU": 75, "hidden-IoU": 100 * 20 / 60})


def test_poise_beats_both_baselines_behind_occluders(cli, shared, tmp_path):
    (tmp_path / "few.yaml").write_text("erase_severities: [12, 28]\nobject_severities: [48]\nlarge: [legs]")
    objects = shared / "data/coco/annotations/instances_val2017.json"
    options = ("--last", 8, "--occluders", objects, "--config", tmp_path / "few.yaml")
    cli("evaluate", "masks", shared / "data/pennfudan", "-o", tmp_path / "report", *options)
    with (tmp_path / "report/results.csv").open() as file:
        lines = list(csv.DictReader(file))
    value = {(row["method"], row["occluder"] + row["severity"], row["metric"]): float(row["value"]) for row in lines}
    assert len(value) == len(lines) == 3 * (5 + 4)
    for occluder in ("erase28", "object48", "legs"):
        assert value["poise", occluder, "mIoU"] > max(value[one, occluder, "mIoU"] for one in ("segmentation", "pose"))
        assert value["pose", occluder, "hidden-IoU"] > value["segmentation", occluder, "hidden-IoU"] + 20
    falling = [value["segmentation", occluder, "mIoU"] for occluder in ("none", "erase12", "erase28")]
    assert falling == sorted(falling, reverse=True) and falling[0] > 80
    assert "erase 28" in (tmp_path / "report/report.html").read_text()


def test_a_set_without_masks_is_refused(cli, shared, tmp_path):
    assert "no mask" in cli("evaluate", "masks", shared / "data/lsp", "-o", tmp_path, "--last", 3, status=1)
