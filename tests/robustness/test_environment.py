"""Machines that lack something, and processes that are stopped."""

import os
import signal
import subprocess
import sys

import pytest

import gaitpoise
from gaitpoise.video.writer import write_video


@pytest.mark.parametrize("library", ["libGL.so.1", "libgthread-2.0.so.0", "libxcb.so.1"])
def test_a_missing_system_library_is_one_message_with_the_fix(tmp_path, library):
    (tmp_path / "cv2.py").write_text(f"raise ImportError('{library}: cannot open shared object file')", "utf-8")
    command = [sys.executable, "-m", "gaitpoise", "demo"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and library in line and "apt-get install libgl1" in line


@pytest.mark.parametrize("package", ["cdflib", "h5py"])
def test_a_missing_extra_is_one_message_with_the_fix(cli, tmp_path, monkeypatch, package):
    (poses := tmp_path / "S1/MyPoseFeatures/D2_Positions").mkdir(parents=True)
    (poses / "Walking.cdf").touch()
    monkeypatch.setitem(sys.modules, package, None)
    assert "[human36m]" in cli("train", "source", tmp_path, "-o", tmp_path / "model", status=1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("demo", ["--detector", "facebook/detr-resnet-50"]),
        ("demo", ["--detector", "yolox-s"]),
        ("extract", ["--segmenter", "sam2.1"]),
        ("label", []),
        ("train source", ["--start", "imagenet"]),
    ],
)
def test_a_model_that_cannot_be_downloaded_is_one_message(cli, commands, offline, tmp_path, monkeypatch, name, options):
    from huggingface_hub import constants

    from gaitpoise.detection import download

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(download, "cache_folder", lambda: tmp_path)
    with offline():
        printed = cli(*name.split(), *commands[name], "-o", tmp_path / "out", *options, status=1)
    assert printed.startswith("Error: Could not download") and "network" in printed and printed.count("\n") == 1


def test_a_cached_encoder_opens_no_connection(offline):
    from gaitpoise.models.encoders import create_encoder
    from gaitpoise.models.settings import NetworkSettings

    first, _ = create_encoder(NetworkSettings().encoder, (64, 32), pretrained=True)
    with offline() as attempts:
        second, _ = create_encoder(NetworkSettings().encoder, (64, 32), pretrained=True)
    assert attempts == [] and first.conv_stem.weight.equal(second.conv_stem.weight)


def test_a_terminal_that_cannot_show_a_name_is_no_fault(tmp_path):
    command = [sys.executable, "-m", "gaitpoise", "synth", "occluders", "--count", "1", "-o", tmp_path / "步"]
    assert b"\\u6b65" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_stopped_extraction_is_finished_by_the_same_command(cli, walk, tmp_path, name):
    for video in "abc":
        write_video(tmp_path / f"in/{video}.mp4", walk.images * 2, 25)
        (tmp_path / f"{video}.txt").write_text("".join(f"{n},1,45,40,40,76\n" for n in range(1, 21)), "utf-8")
    command = ["extract", tmp_path / "in", "-o", (out := tmp_path / "out"), "--tracks", tmp_path]
    # The second video stalls half way, and says so.
    script = """
import signal, time
from gaitpoise.cli.main import main
from gaitpoise.store.results import ResultWriter
add = ResultWriter.add
def slow(self, frame, rows):
    add(self, frame, rows)
    if frame.number == 5 and list(self._staging.parents[1].glob("a/*.json")):
        print(flush=True)
        time.sleep(600)
ResultWriter.add = slow
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, *command, "--workers", "1"], **pipes) as run:
        run.stdout.readline()
        run.send_signal(getattr(signal, name))
        printed = run.communicate(timeout=120)[1]
    assert run.returncode and "Traceback" not in printed and ("Stopped" in printed or name == "SIGKILL")
    assert [result.record.name for result in gaitpoise.load_results(out)] == ["a"]
    assert "2 extracted, 1 skipped" in cli(*command)
    assert [len(track) for track in gaitpoise.load_tracks(out)] == [20] * 3
    assert {path.suffix for path in (out / ".gaitpoise").iterdir()} <= {".lock"}


def test_a_rerun_clears_away_what_a_killed_run_was_writing(cli, tmp_path):
    command = ["synth", "occluders", "--count", "2", "-o", tmp_path / "objects"]
    script = "import os, pathlib; pathlib.Path.replace = lambda *_: os._exit(9)\n"
    script += "from gaitpoise.cli.main import main; main()"
    assert subprocess.run([sys.executable, "-c", script, *command]).returncode == 9
    assert [path.name[:8] for path in tmp_path.iterdir()] == [".partial"]
    cli(*command)
    assert [path.name for path in tmp_path.iterdir()] == ["objects"]
