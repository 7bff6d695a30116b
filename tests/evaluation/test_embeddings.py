import csv
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_curve

from gaitpoise.evaluation import distances
from gaitpoise.evaluation.ranking import Matching, rank
from gaitpoise.evaluation.recognition import GAIN, WON_BACK, Results
from gaitpoise.evaluation.scores import estimate
from gaitpoise.gait.protocol import Protocol
from gaitpoise.gait.sequences import Walk
from gaitpoise.occlusion.protocols import CLEAN, Occlusion

DISTANCES = [("euclidean", "euc"), ("cosine", "cos")]


def lines(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


@pytest.fixture
def run(cli, tmp_path):
    def evaluate(arrays, *flags):
        np.savez(tmp_path / "e.npz", **arrays)
        output = cli("evaluate", "embeddings", tmp_path / "e.npz", "-o", tmp_path, *flags)
        return {
            (row["condition"], row["metric"]): float(row["value"]) for row in lines(tmp_path / "results.csv")
        }, output

    return evaluate


def golden(shared, name):
    folder = shared / "reference/golden"
    return dict(np.load(folder / f"eval_{name}.npz")), json.loads((folder / f"eval_{name}.json").read_text())


@pytest.mark.parametrize(("distance", "key"), DISTANCES)
def test_casia_b_matches_opengait(shared, run, tmp_path, distance, key):
    arrays, expected = golden(shared, "casiab")
    found, _ = run(arrays, "--protocol", "casia-b", "--distance", distance)
    for condition, table in expected[key]["table"].items():
        assert found[condition, "rank-1"] == pytest.approx(expected[key]["result"][f"{condition}@R1"], abs=1e-6)
        cells = [float(row["value"]) for row in lines(tmp_path / "views.csv") if row["condition"] == condition]
        assert cells == np.ravel(table).tolist()


def test_mixed_views_match_opengait(shared, run):
    arrays, expected = golden(shared, "casiab")
    found, _ = run(arrays, "--protocol", "casia-b-mixed")
    for name, value in expected["cross_view_gallery_euc"]["result"].items():
        assert found[name[:2], name[3:].replace("Rank@", "rank-")] == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize(
    ("types", "what"), [(["cl-01", "cl-02"], "CL probe"), ([f"nm-0{n}" for n in "1234"], "gallery")]
)
def test_a_missing_view_is_named(shared, run, types, what):
    arrays, expected = golden(shared, "casiab")
    kept = ~(np.isin(arrays["types"], types) & (arrays["views"] == "180"))
    found, output = run({name: array[kept] for name, array in arrays.items()})
    assert f"no {what} sequence in view 180" in output
    table = np.ma.masked_array(expected["euc"]["table"]["CL"], np.eye(11))
    assert found["CL", "rank-1"] == pytest.approx((table[:, :-1] if what == "gallery" else table[:-1]).mean(), abs=1e-6)


@pytest.mark.parametrize(("distance", "key"), DISTANCES)
def test_open_galleries_match_opengait(shared, run, tmp_path, monkeypatch, distance, key):
    monkeypatch.setattr(distances, "_TILE", 16)
    arrays, expected = golden(shared, "wild")
    sides = np.flatnonzero(arrays["is_probe"]), np.flatnonzero(~arrays["is_probe"])
    rows = list(distances.distance_rows(arrays["embeddings"], *sides, distance))
    np.testing.assert_allclose(rows, arrays[f"dist_{key}"], atol=1e-4)
    found, _ = run(arrays, "--protocol", "open", "--distance", distance)
    for name, value in expected[key]["gait3d"]["result"].items():
        assert found["all", name.replace("Rank", "rank")] == pytest.approx(value, abs=1e-4)
    cmc = [float(row["value"]) / 100 for row in lines(tmp_path / "cmc.csv")]
    assert cmc == pytest.approx(expected[key]["gait3d"]["cmc"], abs=1e-6)
    found, _ = run(arrays, "--protocol", "grew", "--distance", distance)
    assert {name: round(found["all", name.lower()], 2) for name in expected[key]["real_scene"]} == expected[key][
        "real_scene"
    ]


def people(seed, subjects=30, noise=0.8):
    rng = np.random.default_rng(seed)
    labels = np.arange(subjects).repeat(6)
    walks = [Walk(str(i), f"s{label}", "probe" if i % 6 < 2 else "gallery") for i, label in enumerate(labels)]
    embeddings = rng.normal(size=(subjects, 6, 1))[labels] + noise * rng.normal(size=(len(labels), 6, 1))
    return Matching(walks, Protocol()), embeddings, labels


@pytest.mark.parametrize("seed", range(4))
def test_metrics_agree_with_their_definitions(seed):
    matching, embeddings, labels = people(seed)
    results = Results(matching, "euclidean", 0)
    results.add("given", CLEAN, embeddings + 1000)
    found = {name: figure[0] / 100 for name, figure in results.scores["given", CLEAN, "all"].figures.items()}
    apart = np.linalg.norm(embeddings[matching.probes, None] - embeddings[matching.gallery], axis=(2, 3))
    same = labels[matching.probes, None] == labels[matching.gallery]
    ordered = np.take_along_axis(same, apart.argsort(1), 1)
    assert found["rank-5"] == pytest.approx(ordered[:, :5].any(1).mean())
    assert found["mAP"] == pytest.approx(np.mean(list(map(average_precision_score, same, -apart))))
    assert found["mINP"] == pytest.approx(np.mean([4 / (np.flatnonzero(row)[-1] + 1) for row in ordered]))
    false, true, _ = roc_curve(same.ravel(), -apart.ravel(), drop_intermediate=False)
    assert found["TAR@FAR=1%"] == pytest.approx(true[false <= 0.01].max())
    assert found["TAR@FAR=0.1%"] == pytest.approx(true[false <= 0.001].max())
    threshold = np.sort(np.where(same, np.inf, apart).min(1))[6]
    assert found["FNIR@FPIR=10%"] == pytest.approx(1 - (ordered[:, 0] & (apart.min(1) < threshold)).mean())


def test_ties_and_failures_are_misses():
    matching, embeddings, _ = people(0, noise=0.01)
    assert (rank(matching, 0 * embeddings, "euclidean").searches["rank"] > 1).all()
    embeddings[[0, 8, 9, 10, 11]] = np.nan  # A probe, and the whole gallery of the next subject.
    assert rank(matching, embeddings, "euclidean").searches["rank"][:5].tolist() == [np.inf, 1, np.inf, np.inf, 1]


def test_comparisons_are_paired():
    matching, embeddings, _ = people(1)
    results, hard = Results(matching, "euclidean", 0), Occlusion("legs", 80, None)
    for method in ("segmentation", "poise"):
        results.add(method, CLEAN, embeddings)
    results.add("segmentation", hard, 0 * embeddings)
    results.add("poise", hard, embeddings)
    alone = estimate(results.rank_1("poise", CLEAN, "all"))
    assert alone.low < alone.value - 5 and alone.high > alone.value + 5
    assert estimate(results.compared("poise", CLEAN, "all")[GAIN]) == (0, 0, 0)
    assert estimate(results.compared("poise", hard, "all")[WON_BACK]) == pytest.approx((100, 100, 100))


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"labels": np.array(["a", None], object)}, "pickled objects"),
        ({"labels": np.array(["a"])}, "'labels' has shape [1]"),
        ({"is_probe": np.array([True, True])}, "no gallery sequence"),
        ({"embeddings": np.zeros(2)}, "not numbers of shape"),
    ],
)
def test_bad_files_are_explained(cli, tmp_path, change, fault):
    arrays = {"embeddings": np.eye(2), "labels": ["a", "a"], "is_probe": [True, False]}
    np.savez(tmp_path / "e.npz", **arrays | change)
    assert fault in cli("evaluate", "embeddings", tmp_path / "e.npz", "-o", tmp_path / "r", status=1)


def test_the_manuals_example_runs(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/evaluating.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(page.split("```python")[1].split("```")[0], {})
    assert capsys.readouterr().out == "rank-1 100.0\n"
