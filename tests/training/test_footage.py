import shutil

import numpy as np
import pytest

from gaitpoise import Footage, GaitpoiseError
from gaitpoise.files import write_image
from gaitpoise.training.excerpts import find_excerpts
from gaitpoise.training.footage import FootageSettings, gather_people
from gaitpoise.video.sources import find_sources
from gaitpoise.video.writer import write_video


@pytest.fixture
def settings(shared):
    return FootageSettings(detector=str(shared / "models/yolox_nano.onnx"), least_people=4)


def test_people_in_video_are_found_once_and_cached(shared, settings, tmp_path, capsys):
    (tmp_path / "in").mkdir()
    shutil.copy(shared / "data/kth_walking/person01/person01_d1_1.mp4", tmp_path / "in")
    (tmp_path / "in/broken.mp4").touch()
    crops = gather_people([tmp_path / "in"], tmp_path / "in/model", settings)
    assert "broken.mp4 is empty" in capsys.readouterr().err
    assert 30 <= len(crops) <= 100 and not crops.joints.any() and not crops.has_mask.any()
    assert all(len(rows) for rows in crops.split(0.2, 100))
    again = gather_people([tmp_path / "in"], tmp_path / "in/model", settings, budget_s=1e-9)
    assert np.array_equal(again.pixels, crops.pixels) and "Finding" not in capsys.readouterr().err


def test_a_search_stops_once_it_has_enough(shared, settings, tmp_path):
    few = settings.model_copy(update={"most_people": 6})
    assert len(gather_people([shared / "data/mot/PETS09-S2L1/video.avi"], tmp_path, few)) == 6


def test_stretches_cover_a_video_and_share_no_neighbouring_frames(shared):
    video = shared / "data/room_walk/one-by-one-person-detection.mp4"
    excerpts = find_excerpts(find_sources([video]), None, False)
    starts, ends = np.array([(one.start_s, one.end_s) for one in excerpts]).T
    assert starts[-1] > 130 and (starts[1:] - ends[:-1]).min() > 0.5
    assert len({one.group for one in excerpts}) == len(excerpts)
    expected = next(frame for frame in Footage(video) if frame.time_s >= starts[2])
    assert np.array_equal(next(excerpts[2].frames()).image, expected.image)


def test_photos_are_told_from_frames(shared):
    def count(folder):
        return len(find_excerpts(find_sources([shared / "data" / folder]), None, False))

    assert count("pennfudan/Images") == 120 and count("mot/TUD-Campus") == 2


def test_people_in_loose_photos_are_detected(shared, settings, tmp_path):
    photos = sorted((shared / "data/pennfudan/Images").iterdir())[:4]
    crops = gather_people(photos, tmp_path, settings)
    assert len(crops) >= 4 and len(set(crops.groups)) == 4


def test_a_labelled_set_gives_its_boxes_only(shared, tmp_path):
    crops = gather_people(
        [shared / "data/coco/annotations/person_keypoints_train2017.json"], tmp_path, FootageSettings()
    )
    assert len(crops) > 50 and not (crops.joints.any() or crops.pixels[..., 3].any() or crops.is_whole.any())


def test_an_empty_scene_is_refused_before_training(cli, settings, tmp_path):
    write_video(tmp_path / "dark.mp4", np.zeros((20, 96, 128, 3), np.uint8), 10)
    output = cli(
        "train", "pose", tmp_path / "dark.mp4", "-o", tmp_path / "m", "--detector", settings.detector, status=1
    )
    assert "Too few people" in output and "seen 0 times" in output and not (tmp_path / "m").exists()


def test_copies_of_one_picture_are_one_person(walk, tmp_path):
    for number in range(40):
        write_image(tmp_path / f"in/{number}.png", walk.images[0])
    with pytest.raises(GaitpoiseError, match="39 were repeats"):
        gather_people([tmp_path / "in"], tmp_path / "model", FootageSettings(centred=True))
