"""MOTChallenge text: `frame,id,left,top,width,height,...`, with frames counted from 1."""

import csv
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import sha256
from gaitpoise.geometry import from_xywh, to_xywh
from gaitpoise.records import Row

_HEADINGS = {
    "frame": "frame frameid frameno framenumber frameindex frameidx",
    "id": "id trackid track objectid personid targetid identity trackerid",
    "left": "left bbleft bboxleft x bbx bboxx xmin x1",
    "top": "top bbtop bboxtop y bby bboxy ymin y1",
    "width": "width bbwidth bboxwidth w bbw bboxw",
    "height": "height bbheight bboxheight h bbh bboxh",
}
"""The six columns in their usual order, with the headings they go by. An earlier heading wins: `x` can be a world x."""
_EXPECTED = f"Expected the columns {', '.join(_HEADINGS)}."
_NOT_PEOPLE = {3, 4, 5, 6, 9, 10, 11, 13}
"""MOT16's classes for vehicles, occluders and crowds."""


@dataclass(frozen=True)
class GivenTracks:
    boxes: dict[int, list[tuple[int, np.ndarray]]]
    """For each frame, track ids with their `left, top, right, bottom` boxes."""
    sha256: str
    notes: list[str]
    """What was decided about unusual rows."""


def format_row(row: Row) -> str:
    box = ",".join(f"{value:.2f}" for value in to_xywh(row.body.box))
    return f"{row.frame},{row.track_id},{box},{row.body.score:.3f},-1,-1,-1\n"


def find_mot(folder: Path, name: str) -> Path:
    """The file in `folder` for an input called, say, `day1/walk`, with as many parents as `folder` repeats."""
    parts = name.split("/")
    for tail in ("/".join(parts[start:]) for start in range(len(parts))):
        for file in (folder / f"{tail}.txt", folder / tail / "tracks.txt"):
            if file.is_file():
                return file
    raise GaitpoiseError(f"{folder} has no boxes for {name}: expected {parts[-1]}.txt or {parts[-1]}/tracks.txt.")


def read_mot(path: Path) -> GivenTracks:
    """Read a tracker's output or a `gt.txt`, also as a spreadsheet saves them.

    A row with a negative id, as in `det.txt`, becomes a track of its own. Flag 0 means only "not scored", so such rows
    are kept, unless their class says that they are not people.
    """
    rows: dict[tuple[int, int], tuple[int, list[float]]] = {}
    nameless, things = [], 0
    for line, values, is_person in _rows(path):
        frame, track_id, box = int(values[0]), int(values[1]), values[2:]
        if not is_person:
            things += 1
        elif track_id < 0:
            nameless.append((frame, line, box))
        elif (earlier := rows.setdefault((frame, track_id), (line, box)))[1] != box:
            raise GaitpoiseError(f"{path}, line {line}: id {track_id} is already in frame {frame} (line {earlier[0]}).")
    new_ids = count(max((track_id for _, track_id in rows), default=0) + 1)
    rows |= {(frame, next(new_ids)): (line, box) for frame, line, box in nameless}
    boxes: dict[int, list[tuple[int, np.ndarray]]] = {}
    for (frame, track_id), (_, box) in sorted(rows.items()):
        boxes.setdefault(frame, []).append((track_id, from_xywh(np.array(box, np.float32))))
    notes = [
        (things, "rows left out, which it marks as vehicles, occluders or crowds"),
        (len(nameless), "rows without an id (-1), each made a one-frame track with a new id"),
    ]
    told = [f"{path.name} has {number} {what}." for number, what in notes if number]
    return GivenTracks(boxes, sha256(path), told if boxes or things else [f"{path} has no rows, and so no people."])


def _rows(path: Path) -> Iterator[tuple[int, list[float], bool]]:
    """Each data line's number, its six checked values, and whether it is a person."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise GaitpoiseError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.")
    lines = [(number, line.strip(" ")) for number, line in enumerate(text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if re.search(r"\w", line)]
    # A comma may also be the decimal mark, and a space may follow any separator, so those two come last.
    separator = next((s for s in ";\t|," if any(line.count(s) >= 5 for _, line in lines[-3:])), " ")
    columns, headed, started = list(range(6)), False, False
    for number, line in lines:
        where = f"{path}, line {number}"
        try:
            cells = next(csv.reader([line.removeprefix("# ")], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise GaitpoiseError(f"{where}: {error}. {_EXPECTED}") from None
        values = [_number(cell) for cell in cells]
        is_text = line.startswith("# ") or sum(map(math.isfinite, values)) < 3
        if is_text and (header := _header(where, cells)):
            columns, headed = header, True
        elif not is_text or (started and not line.startswith("# ")):  # Other text above the data is a title.
            started = True
            is_thing = columns == list(range(6)) and values[6:7] == [0] and _class(values) in _NOT_PEOPLE
            yield number, _checked(where, cells, values, columns), not is_thing
    if lines and not (started or headed):
        raise GaitpoiseError(f"{path} holds no rows of six or more numbers. {_EXPECTED}")


def _class(values: list[float]) -> float | None:
    """MOT16 ground truth has nine columns. In the ten-column form, the eighth is a world coordinate."""
    return values[7] if sum(map(math.isfinite, values)) == 9 else None


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan


def _header(where: str, cells: list[str]) -> list[int] | None:
    """Where the six columns are, if this line names them."""
    words = [re.sub(r"[^a-z0-9]|\(.*\)", "", cell.lower()) for cell in cells]
    found = {
        column: next((words.index(word) for word in headings.split() if word in words), -1)
        for column, headings in _HEADINGS.items()
    }
    missing = [column for column, index in found.items() if index < 0]
    if missing and sum(map(bool, words)) >= 6 and len(missing) < 6:
        raise GaitpoiseError(f"{where}: the header has no {' or '.join(missing)} column. {_EXPECTED}")
    return None if missing else list(found.values())


def _checked(where: str, cells: list[str], values: list[float], columns: list[int]) -> list[float]:
    if len(cells) <= max(columns):
        raise GaitpoiseError(f"{where} has too few columns. {_EXPECTED}")
    for name, index in zip(_HEADINGS, columns, strict=True):
        value, fault = values[index], ""
        if not math.isfinite(value):
            fault = "is not a number"
        elif name in ("frame", "id") and not (value.is_integer() and abs(value) < 2**53):
            fault = "is not a whole number of up to 15 digits"
        elif name == "frame" and value < 1:
            fault = "is before the first; frames are counted from 1"
        elif name in ("width", "height") and value <= 0:
            fault = "is not above 0"
        elif name not in ("frame", "id") and abs(value) > 2**14:
            fault = "is beyond any frame; boxes are in pixels"
        if fault:
            raise GaitpoiseError(f"{where}: {name} '{cells[index].strip()}' {fault}.")
    return [values[index] for index in columns]
