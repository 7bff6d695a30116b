import csv

import numpy as np
import pytest

from gaitpoise.evaluation.pose import PARTS, SEVERITIES, PoseTest
from gaitpoise.joints import INDEX, LIMBS


@pytest.fixture(scope="module")
def athletes(shared):
    return PoseTest.read(shared / "data/lsp", last=20)


def test_a_joint_is_correct_within_a_twentieth_of_the_picture(athletes):
    found = athletes.joints + np.array([12.7, 0, 0])
    found[:, INDEX["left_wrist"], 0] += 0.2
    scores = athletes.pck(found)
    assert scores == {**dict.fromkeys(PARTS, 100), "wrist": 50, "mean": pytest.approx(550 / 6)}


@pytest.mark.parametrize("severity", range(1, 6))
def test_an_object_has_its_severitys_size_and_lies_on_a_joint(athletes, severity):
    square = np.broadcast_to(np.uint8([255, 0, 255, 255]), (1, 128, 128, 4)).copy()
    covered = (athletes.occluded(severity, square, seed=0) == (255, 0, 255)).all(3)
    assert covered.sum((1, 2)).max() ** 0.5 == pytest.approx(SEVERITIES[severity], abs=1)
    columns, rows = athletes.joints[:, LIMBS, :2].clip(0, 255).astype(int).T
    assert covered[np.arange(20), rows, columns].any(0).all()


def test_the_report_has_every_joint_at_every_severity(cli, shared, tmp_path):
    occluders = shared / "data/coco/annotations/instances_val2017.json"
    output = cli("evaluate", "pose", shared / "data/lsp", "--last", 30, "--occluders", occluders, "-o", tmp_path)
    with (tmp_path / "results.csv").open() as file:
        values = {(row["severity"], row["condition"]): float(row["value"]) for row in csv.DictReader(file)}
    assert len(values) == 6 * 7 and "30 people" in output and (tmp_path / "report.html").is_file()
    assert values["", "mean"] > 60 and values["", "mean"] > values["5", "mean"]


def test_a_set_without_joints_is_refused(cli, shared, tmp_path):
    assert "labelled joints" in cli(
        "evaluate", "pose", shared / "data/pennfudan", "--last", 2, "-o", tmp_path, status=1
    )
