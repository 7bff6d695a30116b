"""The same results from one process, several, and a Ray cluster on loopback."""

import os
import shutil
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import gaitpoise
from gaitpoise.extraction.extractor import Extractor
from gaitpoise.parallel import jobs


@pytest.fixture(scope="module")
def clips(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    for person in range(1, 5):
        shutil.copy(shared / f"data/kth_walking/person0{person}/person0{person}_d1_1.mp4", folder)
    return folder


@pytest.fixture(scope="module")
def extract(shared, clips):
    def run(out, **options):
        summary = gaitpoise.extract(clips, out, detector=shared / "models/yolox_nano.onnx", device="cpu", **options)
        assert summary.ok and [outcome.source.path for outcome in summary.outcomes] == sorted(clips.iterdir())
        tracks = gaitpoise.load_tracks(out)
        return [(t.source, t.track_id, t.frame.tolist(), t.joints.tobytes(), t.masks.tobytes()) for t in tracks]

    return run


@pytest.fixture(scope="module")
def alone(extract, tmp_path_factory):
    tracks = extract(tmp_path_factory.mktemp("alone"), workers=1)
    assert len(tracks) == 4
    return tracks


def until(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def test_two_processes_give_what_one_does(extract, alone, tmp_path, monkeypatch):
    call = Extractor.__call__
    monkeypatch.setattr(jobs, "ALONE_S", 0)
    monkeypatch.setattr(Extractor, "__call__", lambda *both: until(lambda: any(tmp_path.glob("p*"))) and call(*both))
    assert extract(tmp_path, workers=2) == alone


@pytest.fixture
def cluster(monkeypatch):
    for name in ("RAY_USAGE_STATS_ENABLED", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"):  # The second keeps it on loopback.
        monkeypatch.setenv(name, "0")
    cluster = pytest.importorskip("ray.cluster_utils").Cluster()
    small = {"node_ip_address": "127.0.0.1", "object_store_memory": 80 * 2**20}
    try:
        cluster.add_node(num_cpus=0, include_dashboard=False, **small)
        yield cluster, [cluster.add_node(num_cpus=1, **small) for _ in range(2)]
    finally:
        cluster.shutdown()


def test_a_cluster_that_loses_a_worker_gives_the_same(extract, alone, cluster, tmp_path):
    cluster, nodes = cluster
    raylet = psutil.Process(nodes[0].all_processes["raylet"][0].process.pid)

    def at_work():
        try:
            return [p for p in raylet.children(recursive=True) if any(f.path.endswith(".mp4") for f in p.open_files())]
        except psutil.Error:
            return []

    with ThreadPoolExecutor() as thread:
        killed = thread.submit(lambda: [process.kill() for process in (*until(at_work), raylet)])
        assert extract(tmp_path, ray=cluster.address) == alone
        assert killed.done() and killed.result()
    assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"


def test_a_wrong_address_or_a_missing_extra_gets_one_message(cli, walk, tmp_path, monkeypatch):
    pytest.importorskip("ray")
    command = ("extract", walk.video, "--tracks", walk.tracks, "-o", tmp_path, "--ray")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "No Ray cluster answers" in cli(*command, f"127.0.0.1:{unused.getsockname()[1]}", status=1)
    assert "HOST:PORT" in cli(*command, "local", status=1)
    monkeypatch.setitem(sys.modules, "ray", None)
    assert "gaitpoise[ray]" in cli(*command, "127.0.0.1:1", status=1)
