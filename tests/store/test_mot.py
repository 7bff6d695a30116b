import pytest

from gaitpoise import GaitpoiseError
from gaitpoise.store.mot import read_mot

CLEAN = "1,7,10.5,-20,30,40,1,-1,-1,-1\n2,0,11,21,30,40.25,1,-1,-1,-1\n"
HEADER = "Frame,Track ID,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n"


def boxes(tmp_path, text, encoding="utf-8"):
    (tmp_path / "boxes.txt").write_bytes(text.encode(encoding))
    given = read_mot(tmp_path / "boxes.txt")
    return [(frame, track_id, *box) for frame, pairs in given.boxes.items() for track_id, box in pairs]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN * 2,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "# frame id left top width height\n" + CLEAN.replace(",", "  "),
        "Camera 2,,,,,,,,,\n\n" + HEADER + CLEAN.replace("\n", "\n,,,,,,,,,\n"),
        ',ID,FRAME,X,Y,W,H\n0,"007",1.0,10.5,-20,30,40\n1,0,2e0,11,21,30,40.25',
    ],
)
def test_spreadsheet_forms_read_like_the_clean_file(tmp_path, text):
    assert boxes(tmp_path, text) == [(1, 7, 10.5, -20, 40.5, 20), (2, 0, 11, 21, 41, 61.25)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("some words\n", "no rows"),
        (CLEAN + "0,1,1,1,5,5\n", "line 3: frame '0'.*counted from 1"),
        (CLEAN + "#REF!,1,1,1,5,5\n", "line 3: frame '#REF!' is not a number"),
        (CLEAN + "3,1.5,1,1,5,5\n", "line 3: id '1.5'"),
        (CLEAN + "3,1,1,1,0,5\n", "line 3: width '0'"),
        (CLEAN + "3,1,1,1\n", "line 3 has too few columns"),
        (CLEAN + "1,7,1,1,5,5\n", r"line 3: id 7 is already in frame 1 \(line 1\)"),
        ("frame,id,x1,y1,x2,y2\n1,1,5,5,9,9\n", "line 1: the header has no width or height"),
    ],
)
def test_a_bad_row_is_named_with_its_cause(tmp_path, text, cause):
    with pytest.raises(GaitpoiseError, match=cause):
        boxes(tmp_path, text)


@pytest.mark.parametrize("text", ["", "\r\n", HEADER])
def test_the_tracks_of_an_empty_scene_are_no_fault(tmp_path, text):
    assert boxes(tmp_path, text) == []
    assert "no people" in read_mot(tmp_path / "boxes.txt").notes[0]


def test_utf16_is_named(tmp_path):
    with pytest.raises(GaitpoiseError, match="UTF-8"):
        boxes(tmp_path, CLEAN, "utf-16")


def test_unscored_people_are_kept_but_things_are_not(tmp_path):
    rows = "1,1,0,0,5,5,1,1,1\n1,2,0,0,5,5,0,7,1\n1,3,0,0,5,5,0,9,1\n1,4,0,0,5,5,0,3,-7.1,0\n"
    assert [row[1] for row in boxes(tmp_path, rows)] == [1, 2, 4]
    assert "occluders" in read_mot(tmp_path / "boxes.txt").notes[0]


def test_each_detection_without_an_id_becomes_a_track(tmp_path):
    rows = "1,4,0,0,5,5\n1,-1,0,0,5,5\n1,-1,9,0,5,5\n2,-1,9,0,5,5\n"
    assert [row[:2] for row in boxes(tmp_path, rows)] == [(1, 4), (1, 5), (1, 6), (2, 7)]
    assert "3 rows without an id" in read_mot(tmp_path / "boxes.txt").notes[0]
