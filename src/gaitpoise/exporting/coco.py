"""Results as one COCO JSON file, written as a stream."""

import json
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from gaitpoise import __version__
from gaitpoise.datasets.coco import PERSON, encode_mask
from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import atomic
from gaitpoise.geometry import to_xywh
from gaitpoise.joints import NAMES
from gaitpoise.store.folder import FORMAT_VERSION
from gaitpoise.store.results import Result, ResultRecord
from gaitpoise.store.track import Track, place

_OPENING = '{"info": {"description": "gaitpoise silhouettes"'


def write_coco(path: Path, results: list[Result], tracks: Iterable[tuple[Result, Track]]) -> None:
    """An image's id is its frame number, plus the frames of the videos before its own."""
    _check_replaceable(path)
    offsets = accumulate((result.record.frame_runs[-1][1] for result in results), initial=0)
    places = {result.folder: (number, next(offsets)) for number, result in enumerate(results, 1)}
    info = {"version": __version__, "format_version": FORMAT_VERSION, "recipe": results[0].record.recipe.model_dump()}
    videos = (
        {"id": places[result.folder][0], **result.record.model_dump(include={"name", "path", "complete"})}
        for result in results
    )
    images = (image for result in results for image in _images(result.record, *places[result.folder]))
    found = (item for result, track in tracks for item in _annotations(track, *places[result.folder]))
    with atomic(path) as partial, partial.open("w", encoding="ascii") as file:
        file.write(f"{_OPENING}, {json.dumps(info)[1:]}")
        _write_list(file, "licenses", [])
        _write_list(file, "categories", [PERSON])
        _write_list(file, "videos", videos)
        _write_list(file, "images", images)
        _write_list(file, "annotations", ({"id": number, **item} for number, item in enumerate(found, 1)))
        file.write("}\n")


def _check_replaceable(path: Path) -> None:
    if path.is_dir():
        raise GaitpoiseError(f"{path} is a folder. COCO is one file: name it, such as {path / 'coco.json'}.")
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(_OPENING)) not in (b"", _OPENING.encode()):
                raise GaitpoiseError(f"{path} exists and is not an earlier export. Move it, or write elsewhere.")


def _write_list(file: TextIO, key: str, items: Iterable[dict[str, Any]]) -> None:
    file.write(f',\n"{key}": [')
    file.writelines(f"{',' if index else ''}\n{json.dumps(item)}" for index, item in enumerate(items))
    file.write("]")


def _images(record: ResultRecord, video_id: int, offset: int) -> Iterator[dict[str, Any]]:
    for first, last, height, width in record.frame_runs:
        for frame in range(first, last + 1):
            picture = record.pictures[frame - 1] if record.pictures else f"{frame:06d}.jpg"
            yield {
                "id": offset + frame,
                "video_id": video_id,
                "frame_id": frame,
                "file_name": f"{record.name}/{picture}",
                "width": width,
                "height": height,
            }


def _annotations(track: Track, video_id: int, offset: int) -> Iterator[dict[str, Any]]:
    """Masks are laid out column by column, as RLE reads them. Turning a whole frame would cost more than the rest."""
    for index, row in enumerate(track):
        body, size = row.body, track.frame_size[index]
        cells = np.floor(body.joints[:, 1::-1] - body.origin[::-1]).astype(int)
        in_view = [(cell >= 0).all() and (cell < body.visible.shape).all() and body.visible[*cell] for cell in cells]
        points = _rounded(body.joints[:, :2], 2)
        yield {
            "image_id": offset + row.frame,
            "video_id": video_id,
            "track_id": track.track_id,
            "category_id": 1,
            "iscrowd": 0,
            "bbox": _rounded(to_xywh(np.clip(body.box, 0, np.tile(size[::-1], 2))), 2),
            **encode_mask(place(body.silhouette.T.view(np.uint8), body.origin[::-1], tuple(size[::-1])).T),
            "keypoints": [v for point, seen in zip(points, in_view, strict=True) for v in (*point, 2 if seen else 1)],
            "num_keypoints": len(NAMES),
            "keypoint_scores": _rounded(body.joints[:, 2], 3),
            "score": round(body.score, 3),
            "visible_fraction": round(body.visible_fraction, 3),
            "observed": row.observed,
            "time_s": round(row.time_s, 6),
        }


def _rounded(values: np.ndarray, digits: int) -> list[Any]:
    return values.astype(float).round(digits).tolist()
