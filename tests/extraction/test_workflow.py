import errno
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import gaitpoise
from gaitpoise.extraction.preview import FILLED
from gaitpoise.files import read_image, write_image
from gaitpoise.store.results import ResultWriter
from gaitpoise.video.writer import write_video


@pytest.fixture
def detector(shared):
    return shared / "models/yolox_nano.onnx"


def contents(folder):
    """Each file's bytes, but for the hidden working folder."""
    files = (path for path in folder.rglob("*") if path.is_file() and ".gaitpoise" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def results(out):
    return {result.folder.relative_to(out).as_posix(): result.record for result in gaitpoise.load_results(out)}


def test_every_given_row_gets_a_result_and_no_picture_is_kept(cli, walk, tmp_path):
    odd_rows = "3,0,-15,60,36,100\n4,123456,900,900,30,60\n10,2,170,-30,36,76\n"
    (tmp_path / "boxes.txt").write_text(walk.tracks.read_text() + odd_rows)
    printed = cli("extract", walk.folder, "-o", tmp_path / "out", "--tracks", tmp_path / "boxes.txt", "--fps", 10)
    assert "frames/s" in printed and "10 frames, 4 tracks, 13 silhouettes" in printed
    assert {Path(name).suffix for name in contents(tmp_path / "out")} == {".txt", ".npz", ".json"}

    tracks = {track.track_id: track for track in gaitpoise.load_tracks(tmp_path / "out")}
    frames = {track_id: track.frame.tolist() for track_id, track in tracks.items()}
    assert frames == {0: [3], 2: [10], 7: list(range(1, 11)), 123456: [4]}
    assert tracks[7].time_s == pytest.approx(np.arange(10) / 10)
    text = np.loadtxt(tmp_path / "out/frames/tracks.txt", delimiter=",")
    assert text.shape == (13, 10)
    assert text[text[:, 1] == 7, 2:4] == pytest.approx(tracks[7].box[:, :2], abs=0.006)


def test_given_rows_beyond_the_end_are_reported(cli, walk, tmp_path):
    (tmp_path / "boxes.txt").write_text(walk.tracks.read_text() + "11,7,60,40,36,76\n")
    printed = cli("extract", walk.video, "-o", tmp_path / "out", "--tracks", tmp_path / "boxes.txt", status=1)
    assert "no result for 1 given row, the first in frame 11" in printed
    assert "one video" in cli("extract", walk.video, walk.folder, "-o", tmp_path, "--tracks", walk.tracks, status=1)


def test_a_folder_gives_each_input_its_own_boxes(cli, walk, tmp_path):
    command = ("extract", walk.video, walk.folder, "-o", tmp_path / "out", "--tracks", tmp_path)
    (tmp_path / "walk.txt").write_text("1,3,40,40,36,76\n")
    assert "no boxes for frames" in cli(*command, status=1)
    (tmp_path / "frames.txt").write_text("2,4,40,40,36,76\n")
    cli(*command)
    cli("extract", walk.video, walk.folder, "-o", tmp_path / "again", "--tracks", tmp_path / "out")
    found = [(track.source, track.track_id, *track.frame) for track in gaitpoise.load_tracks(tmp_path / "again")]
    assert found == [("frames", 4, 2), ("walk", 3, 1)]


def test_a_detected_walker_is_one_track_whose_silhouettes_fit_the_published_masks(cli, shared, detector, tmp_path):
    from scipy.io import loadmat

    cli("extract", shared / "data/weizmann/walk/ido_walk.avi", "-o", tmp_path, "--detector", detector)
    [track] = gaitpoise.load_tracks(tmp_path)
    truth = loadmat(shared / "data/weizmann/original_masks.mat")["original_masks"]["ido_walk"][0, 0] > 0
    pairs = [(track.full_frame(index), truth[..., frame - 1]) for index, frame in enumerate(track.frame)]
    assert len(track) >= 40
    assert np.mean([(ours & theirs).sum() / (ours | theirs).sum() for ours, theirs in pairs]) > 0.7


def test_bad_inputs_are_named_and_the_rest_finish(cli, walk, detector, tmp_path):
    tree = tmp_path / "in"
    write_video(tree / "cut.mkv", walk.images * 3, 25, crf=5)
    (tree / "cut.mkv").write_bytes((tree / "cut.mkv").read_bytes()[: (tree / "cut.mkv").stat().st_size // 2])
    write_video(tree / "[red]black.mp4", [np.zeros((64, 64, 3), np.uint8)] * 5, 25)
    (tree / "a zero.mp4").touch()
    shutil.copy(walk.video, tree / "good.mp4")
    for _ in range(2):  # A rerun must not pass the cut-off video off as whole.
        printed = cli("extract", tree, tmp_path / "gone.mp4", "-o", tmp_path / "out", "--detector", detector, status=1)
        assert "a zero.mp4 is empty" in printed and "gone.mp4 cannot be read" in printed
        assert "cut.mkv: the file is cut off" in printed
        assert "No tracks in" in printed and "[red]black.mp4: " in printed and "detections 0" in printed
    records = results(tmp_path / "out")
    assert {name: record.complete for name, record in records.items()} == {
        "in/[red]black": True,
        "in/cut": False,
        "in/good": True,
    }
    assert 0 < records["in/cut"].frames < 30

    cli("extract", walk.video, "-o", tmp_path / "alone", "--detector", detector)
    assert (tmp_path / "alone/walk/tracks.txt").read_text() == (tmp_path / "out/in/good/tracks.txt").read_text()


def test_a_rerun_skips_only_what_has_the_same_input_and_settings(walk, tmp_path):
    video, boxes, out = shutil.copy(walk.video, tmp_path), shutil.copy(walk.tracks, tmp_path), tmp_path / "out"

    def status(**settings):
        return gaitpoise.extract(video, out, tracks=boxes, **settings).outcomes[0].status

    assert [status(), status(device="cpu"), status(preview=True)] == ["extracted", "skipped", "skipped"]
    (out / "walk/notes.txt").write_text("mine")
    assert [status(method="segmentation"), status()] == ["extracted", "extracted"]
    write_video(Path(video), walk.images[::-1], 25)
    assert status() == "extracted"
    (out / "walk/track-0007.npz").unlink()
    assert status() == "extracted"
    Path(boxes).write_text("1,8,40,40,36,76\n")
    assert status() == "extracted"
    video = Path(video).rename(tmp_path / "walk.mov")
    assert status() == "skipped"
    assert set(contents(out / "walk")) == {"gaitpoise.json", "notes.txt", "track-0008.npz", "tracks.txt"}


def test_namesakes_and_the_users_files_are_never_overwritten(walk, tmp_path):
    out = tmp_path / "out"
    (out / "walk").mkdir(parents=True)
    (out / "walk/tracks.txt").write_text("mine")
    twin = shutil.copy(walk.video, tmp_path)
    for video in (walk.video, twin, twin, walk.video):
        summary = gaitpoise.extract(video, out, tracks=walk.tracks)
    assert "also holds 1 result of other runs" in str(summary)
    assert {name: record.path for name, record in results(out).items()} == {"walk-2": str(walk.video), "walk-3": twin}
    assert contents(out / "walk") == {"tracks.txt": b"mine"}

    (out / "walk-2/preview.mp4").write_text("mine")
    with pytest.raises(gaitpoise.GaitpoiseError, match=r"preview\.mp4 is in the way"):
        gaitpoise.extract(walk.video, out, tracks=walk.tracks, preview=True)
    assert (out / "walk-2/preview.mp4").read_text() == "mine"


@pytest.mark.parametrize("inside", [".", "out"])
def test_previews_and_exports_are_not_read_back_as_input(cli, walk, tmp_path, inside):
    shutil.copy(walk.video, tmp_path)
    cli("extract", tmp_path, "-o", tmp_path / inside, "--tracks", walk.tracks, "--preview")
    cli("export", tmp_path / inside, "--format", "png", "-o", tmp_path / "png")
    for out in (inside, "elsewhere"):
        assert "1 video:" in cli("extract", tmp_path, "-o", tmp_path / out, "--tracks", walk.tracks)


def test_previews_mark_the_filled_in_pixels(cli, walk, tmp_path):
    for number, image in enumerate(walk.images, 1):
        image = image.copy()
        image[75:95, 20:120] = (40, 90, 40)
        write_image(tmp_path / f"hedge/{number}.png", image)
    cli("extract", tmp_path / "hedge", "-o", tmp_path, "--tracks", walk.tracks, "--preview")
    [result] = gaitpoise.load_results(tmp_path)
    overlays = np.stack([frame.image for frame in gaitpoise.Footage(result.folder / "preview.mp4")])
    assert overlays.shape == (10, 512, 640, 3)
    magenta = np.abs(overlays.astype(int) - FILLED).sum(-1) < 200
    assert magenta[:, 270:335].sum() > 10 * 1000
    assert read_image(result.folder / "track-0007.jpg").shape[1] == 10 * 128


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_an_interrupted_run_leaves_the_earlier_result_as_it_was(cli, walk, tmp_path, monkeypatch, fault):
    command = ("extract", walk.video, "-o", tmp_path, "--tracks", walk.tracks)
    cli(*command)
    before, add = contents(tmp_path), ResultWriter.add

    def fail_midway(self, frame, rows):
        if frame.number == 5:
            raise fault
        add(self, frame, rows)

    monkeypatch.setattr(ResultWriter, "add", fail_midway)
    cli(*command, "--method", "segmentation", status=1)
    assert contents(tmp_path) == before
    assert {path.suffix for path in (tmp_path / ".gaitpoise").iterdir()} <= {".lock"}


def test_a_run_killed_while_publishing_is_not_taken_as_finished(cli, walk, tmp_path):
    command = ["extract", walk.video, "-o", tmp_path / "out", "--tracks", walk.tracks]
    script = """
import os, pathlib
from gaitpoise.cli.main import main
replace = pathlib.Path.replace
pathlib.Path.replace = lambda self, target: os._exit(9) if self.suffix == ".npz" else replace(self, target)
main()
"""
    assert subprocess.run([sys.executable, "-c", script, *command]).returncode == 9
    assert "unfinished" in cli("export", tmp_path / "out", "--format", "png", "-o", tmp_path / "png", status=1)
    assert "1 extracted" in cli(*command)
    assert set(contents(tmp_path / "out")) == {"walk/gaitpoise.json", "walk/track-0007.npz", "walk/tracks.txt"}


def test_two_runs_into_one_folder_do_the_work_once(walk, tmp_path):
    with ThreadPoolExecutor(2) as threads:
        runs = [threads.submit(gaitpoise.extract, walk.video, tmp_path, tracks=walk.tracks) for _ in range(2)]
    assert sorted(run.result().outcomes[0].status for run in runs) == ["extracted", "skipped"]
    assert [len(track) for track in gaitpoise.load_tracks(tmp_path)] == [10]


def test_a_record_that_cannot_be_trusted_is_left_alone(cli, walk, tmp_path):
    command = ("extract", walk.video, "-o", tmp_path / "out", "--tracks", walk.tracks)
    cli(*command)
    path, bystander = tmp_path / "out/walk/gaitpoise.json", tmp_path / "thesis.tex"
    record = json.loads(path.read_text())
    bystander.write_text("mine")
    for change, cause in (({"format_version": 2}, "newer gaitpoise"), ({"files": ["../../thesis.tex"]}, "damaged")):
        path.write_text(json.dumps(record | change))
        assert cause in cli(*command, "--method", "segmentation", status=1)
        assert cause in cli("export", tmp_path / "out", "--format", "png", "-o", tmp_path / "png", status=1)
    assert bystander.read_text() == "mine"


def test_flags_override_the_settings_file(cli, walk, tmp_path):
    (tmp_path / "run.yaml").write_text("method: segmentation\npreview: true\nfps: 5\n")
    cli("extract", walk.folder, "-o", tmp_path, "--tracks", walk.tracks, "--config", tmp_path / "run.yaml", "--fps", 8)
    record = results(tmp_path)["frames"]
    assert (record.recipe.settings["method"], record.input.fps) == ("segmentation", 8)
    assert "preview.mp4" in record.files
