"""Pictures of a result: an overlay video, and a contact sheet for each track. Filled-in pixels are magenta."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from gaitpoise.files import write_image
from gaitpoise.geometry import crop_windows, cut
from gaitpoise.records import Frame, Row
from gaitpoise.store.results import Result
from gaitpoise.store.track import Track, place
from gaitpoise.video.writer import write_video

VIDEO = "preview.mp4"
FILLED = (255, 0, 200)
_WHITE = (255, 255, 255)
_PALETTE = ((0, 220, 90), (0, 170, 255), (255, 215, 0), (0, 235, 225), (160, 235, 30), (80, 110, 255), (255, 150, 20))
_VIDEO_SIDES = (640, 1280)
"""The longer side of the overlay video is brought within these."""
_TILE, _TILES = (192, 128), 12


def write_previews(result: Result, frames: Iterable[Frame], folder: Path) -> None:
    """Draw `result` over the `frames` that it came from. Only the tracks now in view are held in memory."""
    write_video(folder / VIDEO, _overlays(result, frames, folder), result.record.input.fps, crf=23)


class _Sheet:
    """Follows one track through the frames, and keeps tiles of evenly spaced rows."""

    def __init__(self, track: Track) -> None:
        self.track, self.index = track, 0
        self.chosen = set(np.linspace(0, len(track) - 1, _TILES).round().astype(int).tolist())
        self.tiles: list[np.ndarray] = []

    def take(self, frame: Frame) -> Row | None:
        if self.track.frame[self.index] != frame.number:
            return None
        row = self.track[self.index]
        if self.index in self.chosen:
            self.tiles.append(_tile(frame.image, row))
        self.index += 1
        return row


def _overlays(result: Result, frames: Iterable[Frame], folder: Path) -> Iterator[np.ndarray]:
    waiting = deque(sorted(result.record.tracks, key=lambda entry: entry.first_frame))
    sheets: dict[str, _Sheet] = {}
    for frame in frames:
        while waiting and waiting[0].first_frame <= frame.number:
            entry = waiting.popleft()
            sheets[entry.file] = _Sheet(result.load(entry))
        yield _overlay(frame, [row for sheet in sheets.values() if (row := sheet.take(frame))])
        for file in [file for file, sheet in sheets.items() if sheet.index == len(sheet.track)]:
            write_image((folder / file).with_suffix(".jpg"), np.hstack(sheets.pop(file).tiles))


def _overlay(frame: Frame, rows: list[Row]) -> np.ndarray:
    image = frame.image.copy()
    for row in sorted(rows, key=lambda row: row.body.box[3]):
        _tint(image, row.body.visible, row.body.origin, _colour(row), 0.45)
    for row in rows:  # Last, so that what is filled in behind another person shows.
        _tint(image, row.body.silhouette & ~row.body.visible, row.body.origin, FILLED, 0.7)
    zoom = float(np.clip(max(image.shape), *_VIDEO_SIDES)) / max(image.shape)
    image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    for row in rows:
        left, top, right, _ = (row.body.box * zoom).astype(int).tolist()
        _write(image, str(row.track_id), (max((left + right) // 2 - 5, 0), max(top - 8, 14)), _colour(row))
    _write(image, "filled in", (6, image.shape[0] - 8), FILLED)
    _write(image, f"frame {frame.number}", (84, image.shape[0] - 8), _WHITE)
    return image


def _tint(image: np.ndarray, mask: np.ndarray, origin: tuple[int, int], colour: tuple[int, ...], share: float) -> None:
    (left, top), (right, bottom) = np.maximum(origin, 0), np.maximum(np.add(origin, mask.shape[::-1]), 0)
    patch = image[top:bottom, left:right]
    inside = place(mask, tuple(np.minimum(origin, 0)), patch.shape[:2])
    patch[inside] = (1 - share) * patch[inside] + share * np.array(colour)


def _tile(image: np.ndarray, row: Row) -> np.ndarray:
    """The person as filmed, above their silhouette."""
    body = row.body
    window = crop_windows(body.box, _TILE, margin=1.15)
    painted = np.zeros((body.silhouette.shape[0] + 1, body.silhouette.shape[1] + 1, 3), np.uint8)  # Never empty.
    painted[:-1, :-1][body.silhouette] = FILLED
    painted[:-1, :-1][body.visible] = _WHITE
    caption = np.zeros((20, _TILE[1], 3), np.uint8)
    _write(
        caption,
        f"{row.frame}: {body.visible_fraction:.0%}" if row.observed else f"{row.frame}: unseen",
        (4, 15),
        _WHITE,
    )
    return np.vstack([cut(image, window, _TILE), cut(painted, window - np.tile(body.origin, 2), _TILE, 0), caption])


def _colour(row: Row) -> tuple[int, int, int]:
    return _PALETTE[row.track_id % len(_PALETTE)]


def _write(image: np.ndarray, text: str, at: tuple[int, int], colour: tuple[int, int, int]) -> None:
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)
    cv2.rectangle(image, (at[0] - 1, at[1] - height - 1), (at[0] + width, at[1] + below), (0, 0, 0), cv2.FILLED)
    cv2.putText(image, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)
