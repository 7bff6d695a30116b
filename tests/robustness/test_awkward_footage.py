"""From untidy footage to tracks, with detection."""

import os
import shutil
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

import gaitpoise
from gaitpoise.files import REVIEW_PICTURE, write_image
from gaitpoise.video.sources import find_sources
from gaitpoise.video.writer import write_video


def film(path, images, times_s, quarters=0):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, options={"crf": "12"})
        stream.codec_context.height, stream.codec_context.width = np.rot90(images[0], quarters).shape[:2]
        stream.codec_context.time_base = tick = Fraction(1, 4200)
        stream.set_display_rotation(90 * quarters)
        for image, time_s in zip(images, times_s, strict=True):
            frame = av.VideoFrame.from_ndarray(np.rot90(image, -quarters).copy(), "rgb24")
            frame.pts, frame.time_base = round(time_s / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def extracted(tree, detector):
    """The tracks of each input, by its name."""
    summary = gaitpoise.extract(tree, tree / "out", detector=detector, workers=1)
    assert summary.ok, summary
    return {result.record.name: list(result.tracks()) for result in summary.results}


def test_a_walk_gives_the_same_person_at_any_rate(shared, detector, tmp_path):
    images = [frame.image.copy() for frame in gaitpoise.Footage(shared / "data/weizmann/walk/ido_walk.avi")]
    for image in images:
        image[:, 75:100] = (60, 70, 60)  # A pillar, which hides the walker for a moment.
    clocks = {str(fps): np.arange(0, 1.7, 1 / fps) for fps in (7, 25, 60)}
    clocks["variable"] = np.r_[clocks["60"][:20], clocks["7"][3:8], clocks["25"][28:]]
    for name, times_s in clocks.items():
        film(tmp_path / f"{name}.mp4", [images[round(25 * time_s)] for time_s in times_s], times_s)
    found = extracted(tmp_path, detector)
    [usual] = found["25"]
    for name, times_s in clocks.items():
        [track] = found[name]
        assert track.time_s == pytest.approx(times_s[track.frame - 1], abs=1e-3) and np.ptp(track.time_s) > 1.4
        expected = np.interp(track.time_s, usual.time_s, usual.box[:, ::2].mean(1))
        assert np.abs(track.box[:, ::2].mean(1) - expected).mean() < 3


def test_rotation_tags_give_the_upright_clips_track(walk, detector, tmp_path):
    for quarters in range(4):
        film(tmp_path / f"{quarters}.mov", walk.images, np.arange(10) / 25, quarters)
    (tmp_path / "exif").mkdir()
    for number, image in enumerate(walk.images, 1):
        exif = Image.Exif()
        exif[0x0112] = (3, 6, 8)[number % 3]
        turned = Image.fromarray(np.rot90(image, (2, 1, 3)[number % 3]))
        turned.save(tmp_path / f"exif/{number}.JPG", exif=exif, quality=97)
    found = extracted(tmp_path, detector)
    [upright] = found.pop("0")
    assert len(found) == 4
    for [track] in found.values():
        assert np.array_equal(track.frame, upright.frame) and np.abs(track.box - upright.box).max() < 4


def test_scenes_with_nobody_go_through_every_export(cli, walk, detector, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (3, 48, 64, 3), np.uint8)
    for name, images in {"black": 0 * noise, "noise": noise, "dot": noise[:, :2, :2], "line": noise[:1, :2]}.items():
        write_video(tmp_path / f"in/{name}.mp4", images, 25)
    write_image(tmp_path / "in/pixel/1.png", noise[0, :1, :1])
    printed = cli("extract", tmp_path / "in", "-o", tmp_path / "out", "--detector", detector, "--preview")
    assert printed.count("No tracks in") == printed.count("detections 0") == 5
    cli("extract", tmp_path / "in", "-o", tmp_path / "again", "--tracks", tmp_path / "out", "--method", "pose")
    for format in ("opengait", "png", "coco"):
        assert "0 silhouettes" in cli("export", tmp_path / "again", "--format", format, "-o", tmp_path / format)


def test_people_too_small_to_track_are_named_as_the_cause(walk, detector, tmp_path):
    summary = gaitpoise.extract(walk.video, tmp_path, detector=detector, tracking={"min_height_px": 200})
    assert summary.ok and "shorter than the setting tracking.min_height_px (frames 10, keyframes 2" in str(summary)


def test_a_glimpse_and_frames_of_changing_size_are_no_fault(walk, detector, tmp_path):
    write_video(tmp_path / "one.mp4", walk.images[:1], 25)
    write_video(tmp_path / "two.mp4", walk.images[:2], 25)
    for number, image in enumerate(walk.images, 1):
        write_image(tmp_path / f"sizes/{number}.png", image if number < 6 else image[:130, :150])
    lengths = {name: list(map(len, tracks)) for name, tracks in extracted(tmp_path, detector).items()}
    assert lengths == {"one": [1], "two": [2], "sizes": [10]}


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_cut_off_picture_is_named_and_not_taken_for_a_frame(walk, tmp_path, suffix):
    for number, image in enumerate(walk.images[:3], 1):
        write_image(tmp_path / f"{number}.{suffix}", image)
    os.truncate(cut := tmp_path / f"2.{suffix}", cut.stat().st_size // 2)
    footage = gaitpoise.Footage(tmp_path)
    assert [frame.number for frame in footage] == [1, 3] and cut.name in footage.faults[0]


def test_any_name_gets_a_folder_of_its_own_and_stays_text(cli, walk, tmp_path):
    names = ["=1+1.mp4", "a_b%.mp4", "[red]x.mp4", "-x.mp4", "步 态é.mp4", "x.mp4", "x.avi", "x..mp4", ".x.mp4"]
    if os.name == "posix":
        names += ["<b>x.mp4", "a:b.mp4", "nul.mp4", "\x1b[31m.mp4"]
    (tmp_path / "boxes").mkdir()
    videos = [shutil.copy(walk.video, tmp_path / name) for name in names]
    with suppress(OSError, UnicodeError):  # As in an old archive. Only some disks allow it.
        videos.append(shutil.copy(walk.video, tmp_path / os.fsdecode(b"caf\xe9.mp4")))
    for source in find_sources(videos):
        (tmp_path / "boxes" / f"{source.name}.txt").write_text("1,1,40,40,36,76\n", "utf-8")
    printed = cli("extract", *videos, "-o", tmp_path / "out", "--tracks", tmp_path / "boxes", "--workers", 1)
    assert "[red]x" in printed and "\x1b" not in printed
    assert sorted(result.record.path for result in gaitpoise.load_results(tmp_path / "out")) == sorted(map(str, videos))
    for format in ("opengait", "png", "coco"):
        printed = cli("export", tmp_path / "out", "--format", format, "-o", tmp_path / format)
        assert f"in {len(videos)} tracks" in printed
    assert not {"nul", "x.", "a:b"} & {path.name for path in tmp_path.rglob("*") if path.is_dir()}


def test_a_model_in_the_input_tree_is_no_footage_and_the_output_folders_is_mentioned(cli, walk, tmp_path):
    shutil.copy(walk.video, tmp_path)
    write_image(tmp_path / "model" / REVIEW_PICTURE, walk.images[0])
    command = ("extract", tmp_path, "-o", tmp_path / "out", "--tracks", walk.tracks, "--preview")
    assert all("1 video:" in printed and "left out" not in printed for printed in (cli(*command), cli(*command)))
    shutil.copy(walk.video, tmp_path / "out/mine.mp4")
    assert "left out, as that is the output folder" in cli(*command)
