import csv
import itertools
import json
import re
import time

import numpy as np
import pytest

from gaitpoise.evaluation.gait import GaitEvaluationSettings
from gaitpoise.extraction.engine import Engine
from gaitpoise.gait.sweep import Sweep
from gaitpoise.gait.walk_embedding import WalkEmbedder
from gaitpoise.gait.weights import load_gait_weights
from gaitpoise.occlusion.protocols import CLEAN, Occlusion
from gaitpoise.parallel import jobs

FRAMES = 15


def lines(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


@pytest.fixture(scope="module")
def filmed(cli, tmp_path_factory):
    root = tmp_path_factory.mktemp("filmed") / "set"
    flags = ("--subjects", 3, "--test-subjects", 3, "--views", 90, "--conditions", "nm", "--frames", FRAMES)
    cli("synth", "walkers", "-o", root, *flags, "--workers", 1)
    return root


@pytest.fixture
def manifest(filmed, tmp_path):
    def write(*more, subjects=("001", "002", "003"), header="video,subject,role,condition"):
        takes = {"nm-01": "gallery", "nm-05": "probe"}
        rows = [f"{filmed}/videos/{s}-{take}-090.mp4,{s},{role},x" for s in subjects for take, role in takes.items()]
        (tmp_path / "list.csv").write_text("\n".join([header, *rows, *more]), encoding="utf-8")
        return tmp_path / "list.csv"

    return write


@pytest.fixture
def frames_extracted(monkeypatch):
    """Every frame that goes into the engine. Appending None makes the next extraction end like a Ctrl-C."""
    seen, run = [], Engine.run

    def counted(self, frames, given=None):
        for frame, rows in run(self, frames, given):
            if seen[-1:] == [None]:
                seen.pop()
                raise KeyboardInterrupt
            seen.append(frame.number)
            yield frame, rows

    monkeypatch.setattr(Engine, "run", counted)
    return seen


def test_the_sweeps_extract_each_distinct_frame_once_and_resume(cli, filmed, manifest, frames_extracted, tmp_path):
    command = (
        "evaluate",
        "gait",
        manifest(subjects=("001", "002")),
        "--tracks",
        filmed / "tracks",
        "-o",
        tmp_path / "r",
    )
    cli(*command, "--occlusion", "none")
    assert len(frames_extracted) == 4 * FRAMES
    frames_extracted.append(None)
    cli(*command, status=1)
    output = cli(*command)
    assert len(frames_extracted) == 4 * (FRAMES + round(0.8 * FRAMES) + 4 * round(0.5 * FRAMES))
    results = lines(tmp_path / "r/results.csv")
    settings = {(row["occluder"], int(row["duration"]), int(row["severity"])) for row in results}
    durations, severities = (
        [("erase", d, 12) for d in (20, 33, 50, 67, 80)],
        [("erase", 50, s) for s in (16, 20, 24, 28)],
    )
    assert settings == {("none", 0, 0), *durations, *severities}
    assert {row["method"] for row in results} >= {"segmentation", "pose", "poise"}
    assert "gallery occluded too" in output and "synthetic walkers" in output and "test subjects: no" in output
    frames_extracted.clear()
    cli(*command)
    assert not frames_extracted and lines(tmp_path / "r/results.csv") == results


def test_hard_occluders_are_seeded_and_poise_sees_past_them(filmed, tmp_path):
    settings = GaitEvaluationSettings(tracks=filmed / "tracks", occlusion="hard")
    dataset, occlusions = settings.dataset(filmed), settings.occlusions("none").occlusions()
    sweep, again = (Sweep(dataset, settings, occlusions, tmp_path) for _ in range(2))
    walk = dataset.having("probe")[0]
    for occlusion in occlusions[1:]:
        assert (
            len(sweep.occluding.run(walk, occlusion)) == 0.8 * FRAMES
            and np.mean(sweep.hidden(walk, occlusion, "poise")) > 0.1
        )
        pairs = zip(sweep.occluding.painted(walk, occlusion), again.occluding.painted(walk, occlusion), strict=True)
        assert all(np.array_equal(one.image, other.image) for (one, _), (other, _) in pairs)
    overlaps, legs = {}, Occlusion("legs", 80, None)
    for method in ("segmentation", "poise"):
        clean, hidden = sweep.by_frame(walk, method, [CLEAN, legs])
        pairs = np.array([(clean[frame].mask, hidden[frame].mask) for frame in sweep.occluding.run(walk, legs)]) > 127
        overlaps[method] = pairs.all(1).sum() / pairs.any(1).sum()
        assert all(hidden[frame] is clean[frame] for frame in set(clean) - set(sweep.occluding.run(walk, legs)))
    assert overlaps["poise"] > overlaps["segmentation"] + 0.1


@pytest.mark.parametrize("count", [1, 7, 100])
def test_longer_runs_contain_shorter_ones(count):
    for position in np.random.default_rng(count).random(50):
        runs = [set(range(count)[Occlusion("erase", d, 12).frames(count, position)]) for d in (20, 33, 50, 67, 80)]
        assert all(short <= long for short, long in itertools.pairwise(runs))
        assert len(runs[-1]) == round(0.8 * count)


def test_failed_probes_are_misses_and_names_stay_text(cli, shared, manifest, tmp_path):
    from gaitpoise.video.writer import write_video

    (tmp_path / "=1+1.mp4").touch()
    write_video(tmp_path / "[red].mp4", [np.full((120, 160, 3), 90, np.uint8)] * 5, 25)
    path = manifest("=1+1.mp4,001,probe,<b>a_b%</b>", "[red].mp4,002,probe,<b>a_b%</b>", subjects=("001", "002"))
    detector, report = shared / "models/yolox_nano.onnx", tmp_path / "r"
    output = cli(
        "evaluate", "gait", path, "-o", report, "--occlusion", "hard", "--method", "poise", "--detector", detector
    )
    assert "=1+1.mp4, [red].mp4" in output and "gallery clean" in output
    results = [row for row in lines(report / "results.csv") if row["metric"] == "rank-3" and row["occluder"] == "none"]
    assert {row["condition"]: float(row["value"]) for row in results} == {"<b>a_b%</b>": 0, "x": 100, "all": 50}
    assert {row["walk"] for row in lines(report / "failures.csv") if row["occluder"] == "none"} == {
        "'=1+1.mp4",
        "[red].mp4",
    }
    page = (report / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in page and "&lt;b&gt;a_b%" in page and not re.search(r'(src|href)="(?!data:|#)', page)
    assert r"\textless{}b\textgreater{}a\_b\%" in (report / "tables.tex").read_text(encoding="utf-8")


def test_the_walker_is_the_subject_unless_the_manifest_says_otherwise(filmed, manifest, tmp_path):
    bystander = "".join(f"{frame},5,20,30,50,170,1,-1,-1,-1\n" for frame in range(1, FRAMES + 1))
    (tmp_path / "two.txt").write_text((filmed / "tracks/001-nm-06-090.txt").read_text() + bystander)
    settings, chosen = GaitEvaluationSettings(), []
    for track in ("", 5):
        row = f"{filmed}/videos/001-nm-06-090.mp4,001,probe,x,two.txt,{track}"
        dataset = settings.dataset(manifest(row, subjects=(), header="video,subject,role,condition,boxes,track"))
        chosen.append(Sweep(dataset, settings, [CLEAN], tmp_path).clean(dataset.walks[0]).track.track_id)
    assert chosen == [1, 5]


def test_silhouette_sets_are_trained_on_and_scored(cli, tmp_path):
    flags = ("--subjects", 6, "--test-subjects", 3, "--views", "72,90", "--conditions", "nm", "--frames", 8)
    cli("synth", "walkers", "-o", root := tmp_path / "set", *flags, "--format", "opengait", "--workers", 1)
    cli("train", "gait", root, "-o", model := tmp_path / "m", "--config", "small", "--steps", 2, "--batch-size", 8)
    output = cli("evaluate", "gait", root, "-o", tmp_path / "r", "--checkpoint", model, "--occlusion", "hard")
    assert (
        "holds only silhouettes" in output
        and "test subjects: no" in output
        and "(synthetic)" in (tmp_path / "r/report.html").read_text("utf-8")
    )
    assert {(row["method"], row["occluder"]) for row in lines(tmp_path / "r/results.csv")} == {("given", "none")}
    assert len(lines(tmp_path / "r/views.csv")) == 4
    (split := tmp_path / "split.json").write_text(json.dumps({"TRAIN_SET": [], "TEST_SET": ["003", "004"]}))
    output = cli("evaluate", "gait", root, "-o", tmp_path / "r", "--checkpoint", model, "--partition", split)
    assert re.search("test subjects: yes.* on 003\n", output) and "inflates the figures: 003" in output

    further = ("train", "gait", root, "-o", tmp_path / "m2", "--steps", 2, "--batch-size", 8)
    assert "another size" in cli(*further, "--start", model, status=1)
    assert "needs --start" in cli(*further, "--config", "shipped", status=1)
    split.write_text(json.dumps({"TRAIN_SET": ["004", "005"], "TEST_SET": []}))
    cli(*further, "--config", "shipped", "--start", model, "--partition", split)
    before, after = load_gait_weights(model), load_gait_weights(tmp_path / "m2")
    assert after.subjects == {"001", "002", "003", "004", "005"}
    old, new = before.network.state_dict(), after.network.state_dict()
    changed = {name.split(".")[-1 if name == "projection" else 1] for name in old if not old[name].equal(new[name])}
    assert changed == {"layer2", "layer3", "layer4", "projection"}


def test_each_method_can_get_its_own_gaitbase(cli, filmed, manifest, tmp_path):
    recipe = "network: {channels: [4, 4, 4, 8], embedding: 8}\nwalks_per_subject: 2\nframes_per_walk: 2\n"
    (tmp_path / "tiny.yaml").write_text(recipe + "loop: {steps: 2, batch_size: 4}")
    rows = [f"{filmed}/videos/{subject}-nm-01-090.mp4,{subject},train," for subject in ("002", "003")]
    flags = (
        "--retrain",
        tmp_path / "tiny.yaml",
        "--occlude-training",
        "--occlusion",
        "duration",
        "--occluder",
        "object",
    )
    methods = ("--method", "segmentation", "--method", "poise", "--tracks", filmed / "tracks")
    output = cli("evaluate", "gait", manifest(*rows, subjects=["001"]), "-o", tmp_path / "r", *flags, *methods)
    assert "retrained for each method" in output and "object, 80%, severity 12" in output
    for method in ("segmentation", "poise"):
        config = json.loads((tmp_path / "r/models" / method / "config.json").read_text())
        assert config["subjects"] == ["002", "003"] and f"{method} silhouettes, clean and occluded" in config["data"]


def test_helper_processes_give_the_same_results(cli, filmed, manifest, monkeypatch, frames_extracted, tmp_path):
    command = (
        "evaluate",
        "gait",
        manifest(),
        "--tracks",
        filmed / "tracks",
        "--occlusion",
        "hard",
        "--method",
        "poise",
    )
    cli(*command, "-o", tmp_path / "alone", "--workers", 1)
    alone, embed = len(frames_extracted), WalkEmbedder.__call__

    def after_the_helper(self, *job):
        """This process holds back until the other has finished a walk."""
        deadline = time.monotonic() + 300
        while not any((tmp_path / "shared").rglob("*.npy")) and time.monotonic() < deadline:
            time.sleep(0.1)
        return embed(self, *job)

    monkeypatch.setattr(jobs, "ALONE_S", 0)
    monkeypatch.setattr(WalkEmbedder, "__call__", after_the_helper)
    cli(*command, "-o", tmp_path / "shared", "--workers", 2)
    assert len(frames_extracted) < 2 * alone
    for name in ("results.csv", "matches.csv"):
        assert lines(tmp_path / "shared" / name) == lines(tmp_path / "alone" / name)
