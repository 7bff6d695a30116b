import shutil
import socket
import subprocess
import sys
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from gaitpoise import Footage, GaitpoiseError
from gaitpoise.video.writer import write_video

FORMATS = {  # Frames, upright width and height with square pixels, and the last frame's time.
    "media3_bbb_176x144_128kbps_15fps_h263.3gp": (15, 176, 144, 14 / 15),
    "media3_bbb_800x640_768kbps_30fps_avc_2b_firstpts_10_sec.mp4": (120, 1137, 640, 119 / 30),
    "media3_bear-vp9-odd-dimensions.webm": (30, 161, 121, 0.968),
    "media3_dolbyVision-hdr.MOV": (4, 720, 1280, 0.1),
    "media3_iibbibb_editlist_videoonly.mp4": (12, 704, 576, 11),
    "media3_roadtrip-vp92-10bit.webm": (72, 426, 240, 2.961),
    "media3_sample.avi": (96, 960, 400, 4.046),
    "media3_sample_android_slow_motion.mp4": (7, 1280, 720, 0.492),
    "media3_sample_h264.ts": (30, 854, 480, 29 / 30),
    "patterns_interlaced_tff.mkv": (30, 853, 480, 1.001),
    "patterns_telecined_soft.mkv": (30, 853, 480, 1.218),
    "torchcodec_av1_video.mkv": (125, 640, 360, 4.96),
    "torchcodec_bt601_full_range.mp4": (60, 320, 240, 59 / 30),
    "torchcodec_h264_10bits.mp4": (30, 200, 200, 29 / 30),
    "torchcodec_nasa_13013_rotated.mp4": (17, 270, 480, 0.534),
    "torchcodec_testsrc2_mpeg4.mp4": (1, 64, 64, 0),
    "torchcodec_testsrc2_odd_height_and_width_444.mp4": (25, 321, 241, 0.96),
}


def images(path):
    return np.stack([frame.image for frame in Footage(path)])


def difference(a, b):
    return np.abs(np.asarray(a, int) - b).mean()


def encode(path, pictures, prepare=lambda stream: None, **options):
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream("libx264", 25, options={"crf": "10"})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        prepare(stream)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")))
        container.mux(stream.encode(None))


@pytest.mark.parametrize("name", FORMATS)
def test_awkward_formats_give_every_frame_upright_with_true_times(shared, name):
    count, width, height, last_s = FORMATS[name]
    footage = Footage(shared / "data/video_formats" / name)
    numbers, times, shapes = zip(*((f.number, f.time_s, f.image.shape) for f in footage), strict=True)
    assert numbers == tuple(range(1, count + 1))
    assert set(shapes) == {(height, width, 3)}
    assert times[0] == 0 and times[-1] == pytest.approx(last_s, abs=1e-3) and (np.diff(times) > 0).all()
    assert footage.faults == []


def test_interlaced_video_loses_its_combing(shared):
    path = shared / "data/video_formats/patterns_interlaced_tff.mkv"
    with av.open(path) as container:
        raw = np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)][5:10])
    ours = images(path)[5:10]
    assert difference(ours[:, 1:], ours[:, :-1]) < difference(raw[:, 1:], raw[:, :-1]) / 3


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_rotation_tags_give_the_upright_clip(walk, tmp_path, quarters):
    turned = [np.rot90(image, -quarters) for image in walk.images]
    encode(tmp_path / "turned.mp4", turned, lambda stream: stream.set_display_rotation(90 * quarters))
    assert difference(images(tmp_path / "turned.mp4"), walk.images) < 3


def test_a_mirroring_tag_is_not_taken_for_a_half_turn(walk, tmp_path):
    mirrored = [image[:, ::-1] for image in walk.images]
    encode(tmp_path / "selfie.mp4", mirrored, lambda stream: stream.set_display_rotation(0, hflip=True))
    assert difference(images(tmp_path / "selfie.mp4"), walk.images) < 3


@pytest.mark.parametrize("suffix", ["mp4", "avi", "mkv", "ts", "h264"])
def test_written_video_reads_back_with_its_times_and_can_be_entered_midway(walk, tmp_path, suffix):
    path = tmp_path / f"é 步 %d.{suffix}"
    write_video(path, iter(walk.images * 3), 25)
    assert [frame.time_s for frame in Footage(path)] == pytest.approx(np.arange(30) / 25)
    assert difference(images(path), walk.images * 3) < 4
    if suffix != "ts":  # It has no index, so seeking lands on the next keyframe, and this clip has only one.
        assert [frame.time_s for frame in Footage(path).starting_at(0.5)] == pytest.approx(np.arange(13, 30) / 25)


@pytest.mark.parametrize("suffix", ["mp4", "avi", "mkv", "ts", "wmv", "flv"])
def test_a_cut_off_video_keeps_its_readable_part(walk, tmp_path, suffix):
    path = tmp_path / f"walk.{suffix}"
    encode(path, walk.images * 4, **({"movflags": "faststart"} if suffix == "mp4" else {}))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10 | 1])  # Odd, so inside a TS packet.
    footage = Footage(path)
    assert 10 < len(list(footage)) < 35
    assert "cut off" in footage.faults[0]


def test_a_longer_sound_track_is_no_sign_of_a_cut(walk, tmp_path):
    def add_sound(stream):
        sound = stream.container.add_stream("pcm_s16le", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 24000), np.int16), layout="mono")
        silence.sample_rate, silence.pts, silence.time_base = 8000, 0, Fraction(1, 8000)
        stream.container.mux(sound.encode(silence))

    encode(tmp_path / "talk.mkv", walk.images, add_sound)
    footage = Footage(tmp_path / "talk.mkv")
    assert (len(list(footage)), footage.faults) == (10, [])


def test_what_is_not_video_is_named_for_what_it_is(shared, tmp_path):
    (tmp_path / "zero.mp4").touch()
    (tmp_path / "notes.txt").write_text("some words\n" * 500)
    (tmp_path / "junk.avi").write_bytes(bytes(range(256)) * 9)
    causes = {
        shared / "data/video_formats/media3_sample_audio_only.mp4": "audio only",
        tmp_path / "zero.mp4": "0 bytes",
        tmp_path / "notes.txt": "not a video",
        tmp_path / "junk.avi": "not a video",
        tmp_path / "absent.mp4": "No such file",
        tmp_path / "absent.png": "No such file",
    }
    for path, cause in causes.items():
        with pytest.raises(GaitpoiseError, match=f"{path.name}.*{cause}"):
            list(Footage(path))


@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4"])
@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile {}\n",
    ],
)
def test_a_playlist_fetches_nothing(tmp_path, name, playlist):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        (tmp_path / name).write_text(playlist.format(f"http://127.0.0.1:{server.getsockname()[1]}/walk.ts"))
        with pytest.raises(GaitpoiseError, match="not a video"):
            list(Footage(tmp_path / name))
        with pytest.raises(BlockingIOError):
            server.accept()


def test_frames_beyond_the_size_limit_are_refused_from_the_header(tmp_path):
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W12000 H9000 F25:1 Cmono\n")
    (tmp_path / "huge.pgm").write_bytes(b"P5 12000 9000 255\n")
    (tmp_path / "vast.pgm").write_bytes(b"P5 60000 60000 255\n")
    for path in tmp_path.iterdir():
        with pytest.raises(GaitpoiseError, match=r"too large.*8192x8192"):
            Footage(path)


def test_an_untidy_frame_folder_reads_like_the_clean_one(walk, tmp_path):
    for number, image in enumerate(walk.images, 1):
        bgr = image[..., ::-1]
        forms = (bgr, np.dstack([bgr, np.full(bgr.shape[:2], 255, np.uint8)]), bgr.astype(np.uint16) * 257)
        cv2.imencode(".png", forms[number % 3])[1].tofile(tmp_path / f"{number}.{'PNG' if number % 2 else 'png'}")
    for name in (".DS_Store", "._1.png", "Thumbs.db"):
        (tmp_path / name).write_bytes(b"junk")
    assert np.array_equal(images(tmp_path), walk.images)


def test_grey_frames_with_an_exif_rotation_come_upright(walk, tmp_path):
    upright, exif = Image.fromarray(walk.images[0]).convert("L"), Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(tmp_path / "1.JPG", exif=exif, quality=95)
    assert difference(images(tmp_path), np.array(upright.convert("RGB"))) < 2


def test_an_unreadable_picture_keeps_its_number(walk, tmp_path):
    folder = shutil.copytree(walk.folder, tmp_path / "frames")
    (folder / "4.png").write_bytes(b"")
    footage = Footage(folder)
    assert [frame.number for frame in footage] == [1, 2, 3, 5, 6, 7, 8, 9, 10]
    assert "4.png" in footage.faults[0]


def test_a_folder_takes_its_rate_from_the_option_then_seqinfo_then_25(walk, tmp_path):
    folder = shutil.copytree(walk.folder, tmp_path / "img1")
    assert Footage(folder).fps == 25
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\r\nFrameRate = 7\r\n", encoding="utf-8-sig")
    assert list(Footage(folder))[7].time_s == 1
    assert Footage(folder, fps=10).fps == 10
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nframeRate=fast\n")
    with pytest.raises(GaitpoiseError, match=r"seqinfo.ini.*--fps"):
        Footage(folder)


def test_frame_folders_need_no_pyav(walk):
    script = "import sys; sys.modules['av'] = None; import gaitpoise; gaitpoise.extract; "
    script += "print(len(list(gaitpoise.Footage(sys.argv[1]))))"
    assert subprocess.check_output([sys.executable, "-c", script, walk.folder], text=True).strip() == "10"


@pytest.mark.parametrize("suffix", ["avi", "mp4"])
def test_a_title_that_is_not_utf8_does_not_stop_the_reading(tmp_path, suffix):
    path = tmp_path / f"clip.{suffix}"
    encode(path, np.zeros((3, 32, 32, 3), np.uint8), lambda stream: stream.container.metadata.update(title="Z_rich"))
    assert b"Z_rich" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Z_rich", "Zürich".encode("latin-1")))
    assert len(images(path)) == 3
