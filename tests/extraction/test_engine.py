import os
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
import torch

from gaitpoise.extraction.engine import Engine, EngineStats
from gaitpoise.extraction.estimator import Estimator, render
from gaitpoise.extraction.settings import ExtractSettings
from gaitpoise.files import read_image
from gaitpoise.geometry import box_iou, mask_box
from gaitpoise.models import runtime
from gaitpoise.models.factory import load_network
from gaitpoise.models.folder import SHIPPED_PERSON, save_model
from gaitpoise.models.person import PersonNetwork
from gaitpoise.models.runtime_person import PersonGraph
from gaitpoise.models.runtime_torch import TorchRunner
from gaitpoise.models.settings import NetworkSettings
from gaitpoise.records import Frame
from gaitpoise.tracking.sighting import INSIDE, Sighting
from gaitpoise.video.reader import Footage

BOXES = np.float32([[399, 182, 520, 411], [282, 201, 374, 385], [63, 153, 145, 441]])
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.fixture(scope="module")
def street(shared):
    return read_image(shared / "data/mot/TUD-Campus/img1/000001.jpg")


@pytest.fixture(scope="module")
def engine():
    return Engine(ExtractSettings(device="cpu"))


def bodies(engine, image, boxes):
    ((_, rows),) = engine.run([Frame(1, 0, image)], {1: list(enumerate(boxes, 1))})
    return [row.body for row in rows]


def tracked(engine, frames):
    return [(row.frame, row.track_id, *row.body.box) for _, rows in engine.run(frames) for row in rows]


def test_every_frame_comes_once_and_every_given_box_gets_a_row(engine, street):
    odd = np.float32([[5, 5, 5, 5], [-900, -900, -800, -700], [-1e6, -1e6, 1e6, 1e6]])
    given = {number: list(zip((7, 3, 9), odd if number == 4 else BOXES, strict=True)) for number in range(2, 20, 2)}
    stats = EngineStats()
    results = list(engine.run((Frame(number, number / 25, street) for number in range(1, 21)), given, stats))
    assert [frame.number for frame, _ in results] == list(range(1, 21))
    assert {frame.number: [row.track_id for row in rows] for frame, rows in results if rows} == {
        n: [7, 3, 9] for n in given
    }
    assert all(
        np.isfinite(row.body.box).all() and row.body.silhouette.size < 5e6 for _, rows in results for row in rows
    )
    assert (stats.counts["frames"], stats.counts["tracks"], stats.counts["rows"]) == (20, 3, 27)


@pytest.mark.parametrize("zoom", [0.4, 1, 5.3])
def test_masks_land_on_the_frame_where_the_crop_had_them(zoom):
    rows, columns = np.mgrid[:192, :128] + 0.5
    logits = np.uint8((128 + 16 * (40 - np.hypot(columns - 60, rows - 100))).clip(0, 255))
    window = np.float32([-20.3, 10.6, -20.3 + 128 * zoom, 10.6 + 192 * zoom])
    body = render(Sighting(window, logits, logits, np.zeros((17, 3)), window, 1, None), "poise", (1080, 1920))
    centre = np.argwhere(body.silhouette).mean(0)[::-1] + 0.5 + body.origin
    np.testing.assert_allclose(centre, window[:2] + zoom * np.array([60, 100]), atol=0.15)
    assert body.silhouette.sum() == pytest.approx(np.pi * (40 * zoom) ** 2, rel=0.02)


def test_poise_fills_in_what_segmentation_leaves_out(engine, street):
    covered = street.copy()
    covered[270:320, 380:560] = (40, 160, 60)
    (whole,) = bodies(engine, covered, BOXES[:1])
    (plain,) = bodies(Engine(ExtractSettings(method="segmentation", device="cpu")), covered, BOXES[:1])
    assert whole.silhouette[295 - whole.origin[1]].sum() > 20
    assert not plain.silhouette[295 - plain.origin[1]].any()
    assert plain.visible_fraction == whole.visible_fraction < 0.85


def test_a_box_around_the_upper_body_grows_to_the_whole_body(engine, street):
    (body,) = bodies(engine, street, [np.float32([410, 182, 510, 320])])
    assert box_iou(mask_box(body.silhouette) + np.tile(body.origin, 2), BOXES[0]) > 0.7


def test_a_pose_model_of_another_shape_replaces_only_the_joints(engine, street, tmp_path, monkeypatch):
    (plain,) = bodies(engine, street, BOXES[:1])
    monkeypatch.setenv("GAITPOISE_CACHE", str(tmp_path / "cache"))
    settings = NetworkSettings(encoder="test_resnet", size=(64, 64), widths=(32, 8, 8), depth=1)
    save_model(tmp_path / "pose", "person", PersonNetwork(settings), settings, {})
    other = Engine(ExtractSettings(pose_model=tmp_path / "pose", device="cpu"))
    (posed,) = bodies(other, street, BOXES[:1])
    assert np.array_equal(plain.silhouette, posed.silhouette)
    assert np.abs(plain.joints - posed.joints).mean() > 5
    assert set(other.fingerprint(detector=False)) == {"model", "pose_model"}

    for graph in (tmp_path / "cache").rglob("model.xml"):
        graph.write_text("damaged")
    (again,) = Estimator(tmp_path / "pose", "cpu").glance([street], [plain.box])
    np.testing.assert_allclose(again.joints, posed.joints, atol=0.01)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_the_fast_runtime_agrees_with_float32_pytorch(street, device):
    reference = Estimator(SHIPPED_PERSON, "cpu")
    reference.runner = TorchRunner(PersonGraph(load_network()), "cpu")
    found, exact = (
        estimator.glance([street] * 3, BOXES) for estimator in (Estimator(SHIPPED_PERSON, device), reference)
    )
    for one, other in zip(found, exact, strict=True):
        assert ((one.whole >= INSIDE) != (other.whole >= INSIDE)).sum() < 0.02 * (other.whole >= INSIDE).sum()
        assert np.median(np.abs(one.joints - other.joints)[:, :2]) < 0.25
        np.testing.assert_allclose(one.box, other.box, atol=1.5)


def test_a_crops_result_does_not_depend_on_its_batch(street):
    estimator = Estimator(SHIPPED_PERSON, "cpu")
    (alone,), among = (estimator.glance([street] * count, BOXES[:1].repeat(count, 0)) for count in (1, 35))
    assert len(among) == 35
    for one in among:
        assert ((one.whole >= INSIDE) != (alone.whole >= INSIDE)).sum() < 0.01 * (alone.whole >= INSIDE).sum()
        np.testing.assert_allclose(one.box, alone.box, atol=1.5)


def test_one_walk_gives_one_track_whatever_came_before(engine, shared):
    clips = [list(Footage(shared / f"data/kth_walking/person01/person01_{name}_1.mp4")) for name in ("d4", "d1")]
    alone = tracked(engine, clips[0])
    assert {row[1] for row in alone} == {row[1] for row in tracked(engine, clips[1])} == {1}
    assert len(alone) > 0.7 * len(clips[0])
    assert tracked(engine, clips[0]) == alone


def test_someone_who_walks_behind_a_wall_keeps_their_height_without_completion(engine, shared):
    clean = list(Footage(shared / "data/weizmann/walk/lyova_walk.avi"))
    walled = [Frame(frame.number, frame.time_s, frame.image.copy()) for frame in clean]
    boxes = np.array([row[2:] for row in tracked(engine, clean)])
    for frame in walled[10:]:
        frame.image[round(np.median(0.4 * boxes[:, 1] + 0.6 * boxes[:, 3])) :] = (150, 90, 70)
    last = np.array([row[2:] for row in tracked(engine, walled)])[-15:]
    assert np.ptp(last[:, 1::2], axis=1).mean() > 0.88 * np.ptp(boxes[:, 1::2], axis=1).mean()


def test_an_empty_scene_gives_nobody_and_says_why(engine, shared):
    footage, stats = Footage(shared / "data/room_walk/one-by-one-person-detection.mp4"), EngineStats()
    assert not any(rows for _, rows in engine.run(islice(footage, 10), None, stats))
    assert (stats.counts["frames"], stats.counts["keyframes"], stats.counts["candidates"]) == (10, 1, 0)


@needs_gpu
def test_tracks_on_a_gpu_match_those_on_the_cpu(engine, shared):
    frames = list(Footage(shared / "data/kth_walking/person01/person01_d1_1.mp4"))
    on_cpu, on_gpu = (
        {row[:2]: row[2:] for row in tracked(e, frames)} for e in (engine, Engine(ExtractSettings(device="cuda")))
    )
    assert len(on_cpu.keys() ^ on_gpu.keys()) <= 4
    assert np.mean([box_iou(*np.array([on_cpu[key], on_gpu[key]])) for key in on_cpu.keys() & on_gpu.keys()]) > 0.95


def test_a_cached_run_needs_no_torch_or_network_and_writes_nothing(engine, street, tmp_path):
    from huggingface_hub.constants import HF_HUB_CACHE

    assert tracked(engine, [Frame(1, 0, street)])
    np.save(tmp_path / "street.npy", street)
    (tmp_path / "home").mkdir()
    script = """
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print(event)
        raise OSError(event)
sys.addaudithook(refuse)
import numpy as np
from gaitpoise.extraction.engine import Engine, ExtractSettings, Frame
((_, rows),) = Engine(ExtractSettings(device="cpu")).run([Frame(1, 0, np.load(sys.argv[1]))])
print(len(rows) >= 3, {"torch", "transformers"} & set(sys.modules))
"""
    # OpenVINO also keeps quiet when it sees CI, which would hide a missing opt-out.
    environment = {key: value for key, value in os.environ.items() if key not in ("CI", "OPENVINO_TELEMETRY_OPTOUT")}
    environment |= {
        "HOME": str(tmp_path / "home"),
        "HF_HUB_CACHE": HF_HUB_CACHE,
        "GAITPOISE_CACHE": str(runtime.cache_folder()),
    }
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "street.npy"], env=environment, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("True set()\n", "")
    assert not list((tmp_path / "home").iterdir())
