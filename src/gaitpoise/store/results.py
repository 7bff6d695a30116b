"""What extraction keeps of one input: a folder with `tracks.txt`, a file per track, and a record of how they arose."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import is_hidden, natural_key
from gaitpoise.records import Frame, Row
from gaitpoise.store.folder import RECORD_NAMES, Record
from gaitpoise.store.mot import format_row
from gaitpoise.store.track import Track, TrackWriter

TRACKS_TEXT = "tracks.txt"

_NO_BEARING = ("device", "preview", "fps", "model", "pose_model", "detector")
"""Settings that do not alter a result, or that are better known by the input's rate or a model's hash."""


class Recipe(BaseModel):
    """How a result was made."""

    gaitpoise_version: str
    settings: dict[str, Any]
    models: dict[str, dict[str, str]]
    """The `name` and `sha256` of the model in each role."""

    def differences(self, other: "Recipe") -> list[str]:
        """The names of whatever would make the two give different results."""
        ours, theirs = (
            {"gaitpoise version": recipe.gaitpoise_version}
            | {key: value for key, value in recipe.settings.items() if key not in _NO_BEARING}
            | {role: model["sha256"] for role, model in recipe.models.items()}
            for recipe in (self, other)
        )
        unshared = {"detector"} - (ours.keys() & theirs.keys())  # Given boxes need none.
        return [key for key in ours | theirs if key not in unshared and ours.get(key) != theirs.get(key)]


class Input(BaseModel):
    """What a result was made from."""

    sha256: str
    fps: float
    tracks_sha256: str | None


class TrackEntry(BaseModel):
    track_id: int
    file: str
    first_frame: int
    rows: int


class ResultRecord(Record):
    file_name = RECORD_NAMES["extraction"]

    name: str
    path: str
    input: Input
    recipe: Recipe
    complete: bool
    """False if part of the input, or of the given boxes, got no result. `faults` says which."""
    faults: list[str]
    frames: int
    frame_runs: list[tuple[int, int, int, int]]
    """First frame, last frame, height and width of each unbroken run of frames of one size."""
    pictures: list[str]
    """For a frame folder, the file of each frame."""
    tracks: list[TrackEntry]
    counts: dict[str, int]
    seconds: dict[str, float]


@dataclass(frozen=True)
class Result:
    folder: Path
    record: ResultRecord

    def load(self, entry: TrackEntry) -> Track:
        return Track.load(self.folder / entry.file)

    def tracks(self) -> Iterator[Track]:
        yield from map(self.load, self.record.tracks)
        now = ResultRecord.read(self.folder)
        if now is None or (now.input, now.recipe, now.finished) != (self.record.input, self.record.recipe, True):
            raise GaitpoiseError(f"Another run changed {self.folder} while it was being read. Try again.")


class ResultWriter:
    """Streams frames' rows into `tracks.txt` and track files in a staging folder."""

    def __init__(self, staging: Path) -> None:
        self.frames = 0
        self.frame_runs: list[tuple[int, int, int, int]] = []
        self._staging = staging
        self._tracks: dict[int, tuple[int, TrackWriter]] = {}
        (staging / TRACKS_TEXT).touch()

    def add(self, frame: Frame, rows: list[Row]) -> None:
        height, width = frame.image.shape[:2]
        goes_on = self.frame_runs and self.frame_runs[-1][1:] == (frame.number - 1, height, width)
        self.frame_runs.append((self.frame_runs.pop()[0] if goes_on else frame.number, frame.number, height, width))
        self.frames += 1
        with (self._staging / TRACKS_TEXT).open("a", encoding="ascii", newline="\n") as text:
            for row in sorted(rows, key=lambda row: row.track_id):
                if row.track_id not in self._tracks:
                    self._tracks[row.track_id] = row.frame, TrackWriter(self._staging / f"track-{row.track_id:04d}.npz")
                self._tracks[row.track_id][1].append(row, (height, width))
                text.write(format_row(row))

    def finish(self, name: str, method: str) -> list[TrackEntry]:
        entries = []
        for track_id, (first_frame, writer) in sorted(self._tracks.items()):
            writer.finish(track_id, name, method)
            entries.append(
                TrackEntry(track_id=track_id, file=writer.path.name, first_frame=first_frame, rows=writer.rows)
            )
        return entries


def result_folders(out: Path) -> list[Path]:
    """Every folder at or under `out` that has a result's record, in natural order."""
    folders = (path.parent for path in out.rglob(ResultRecord.file_name))
    return sorted((f for f in folders if not is_hidden(f.relative_to(out))), key=natural_key)


def load_results(out: str | Path) -> list[Result]:
    """The results at or under `out`. All must be finished, and made with the same settings and models."""
    results = [Result(folder, record) for folder in result_folders(Path(out)) if (record := ResultRecord.read(folder))]
    if not results:
        raise GaitpoiseError(f"{out} holds no results. Expected a folder that `gaitpoise extract` wrote to.")
    first = max(results, key=lambda result: len(result.record.recipe.models))
    for result in results:
        if not result.record.is_whole(result.folder):
            raise GaitpoiseError(f"{result.folder} is unfinished or has lost files. Run `gaitpoise extract` again.")
        if differences := result.record.recipe.differences(first.record.recipe):
            raise GaitpoiseError(
                f"{first.folder} and {result.folder} were extracted with different settings "
                f"({', '.join(differences)}). Extract them alike, or name one folder at a time."
            )
    return results


def load_tracks(out: str | Path) -> Iterator[Track]:
    """Every track at or under `out`, one in memory at a time."""
    results = load_results(out)
    return (track for result in results for track in result.tracks())
