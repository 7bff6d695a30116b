import pytest

from gaitpoise import GaitpoiseError
from gaitpoise.video.sources import find_sources


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def names(*inputs, **options):
    return [source.name for source in find_sources(inputs, **options)]


def test_a_tree_gives_its_videos_and_frame_folders_under_distinct_names(tmp_path):
    make(tmp_path, "walk.v1.mp4", "walk.v2.MP4", "x.mp4", "x.avi", "a/x.mp4", "b/x.mp4", "步 态é.mov", "notes.txt")
    make(tmp_path, "seq/img1/1.jpg", "seq/img1/2.jpg", "seq/seqinfo.ini", "._x.mp4", ".cache/y.mp4")
    assert names(tmp_path) == ["walk.v1", "walk.v2", "x.avi", "x.mp4", "步 态é", "a/x", "b/x", "seq"]
    assert names(tmp_path / "a/x.mp4", tmp_path / "b/x.mp4", tmp_path / "a/../a/x.mp4") == ["a/x", "b/x"]
    assert names(tmp_path / "a", tmp_path / "walk.v1.mp4") == ["a/x", "walk.v1"]
    assert names(tmp_path / "seq") == names(tmp_path / "seq/img1") == ["seq"]


def test_thumbnails_are_not_frames_and_the_user_is_told(tmp_path):
    make(tmp_path, "walk.mp4", "walk.jpg")
    told = []
    assert names(tmp_path, on_skip=told.append) == ["walk"]
    assert "thumbnails" in told[0]


def test_the_excluded_folder_is_searched_only_if_it_is_itself_named(tmp_path):
    make(tmp_path, "walk.mp4", "out/other.mp4")
    assert names(tmp_path, exclude=tmp_path / "out") == ["walk"]
    assert names(tmp_path / "out", exclude=tmp_path / "out") == ["other"]


def test_a_folder_without_footage_is_an_error(tmp_path):
    make(tmp_path, "notes.txt")
    with pytest.raises(GaitpoiseError, match="no videos or frames"):
        find_sources([tmp_path])
