"""Exporting a folder of results."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from gaitpoise.errors import GaitpoiseError
from gaitpoise.exporting.coco import write_coco
from gaitpoise.exporting.labels import Label, labelled_tracks
from gaitpoise.exporting.trees import ExportRecord, Sequence, write_opengait, write_partition, write_png
from gaitpoise.store.folder import workspace
from gaitpoise.store.results import Result, load_results
from gaitpoise.store.track import Track
from gaitpoise.terminal import counted, progress_bar

Format = Literal["opengait", "png", "coco"]


@dataclass(frozen=True)
class ExportSummary:
    dest: Path
    videos: int
    tracks: int
    silhouettes: int
    notes: list[str]
    """What was left out or is incomplete, and why."""

    def __str__(self) -> str:
        what = f"{counted(self.silhouettes, 'silhouette')} in {counted(self.tracks, 'track')}"
        return "\n".join([f"Exported {what} of {counted(self.videos, 'video')} to {self.dest}", *self.notes])


def export(
    out: str | Path, dest: str | Path, *, format: Format, labels: str | None = None, progress: bool = False
) -> ExportSummary:
    """Write the results at or under `out` to `dest`, in place of any earlier export there.

    `dest` is a folder, or a file for `coco`. `labels` is a template such as `{subject}_{type}_{view}` for the inputs'
    names; by default CASIA-B's names and `subject/type/view` folders are recognised.
    """
    if format not in get_args(Format):
        raise GaitpoiseError(f"Unknown format '{format}'. The formats are {', '.join(get_args(Format))}.")
    if format == "coco" and labels is not None:
        raise GaitpoiseError("--labels names the folders of the opengait and png formats. COCO has none.")
    results, dest = load_results(out), Path(dest)
    entries = [entry for result in results for entry in result.record.tracks]
    tracks, rows = len(entries), sum(entry.rows for entry in entries)
    notes = [f"Incomplete: {r.record.path}: {fault}." for r in results for fault in r.record.faults]
    notes += [f"No tracks in {result.record.path}." for result in results if not result.record.tracks]
    with progress_bar(show=progress) as bar:
        labelled = bar.track(labelled_tracks(results, labels), tracks, description="Exporting")
        if format == "coco":
            write_coco(dest, results, ((result, track) for _, result, track in labelled))
            return ExportSummary(dest, len(results), tracks, rows, notes)
        sequences = _write_tree(dest, format, results, labelled)
    kept = sum(len(sequence.frames) for sequence in sequences)
    if kept < rows:
        notes.append(
            f"Left out {counted(rows - kept, 'silhouette')} too small to align, "
            f"which emptied {counted(tracks - len(sequences), 'track')}."
        )
    if sequences:
        first, subjects = sequences[0], counted(len({sequence.subject for sequence in sequences}), "subject")
        hint = "" if labels else " (--labels can say how the inputs' names give these)"
        notes.insert(0, f"{subjects}; subject/type/view of the first: {first.subject}/{first.type}/{first.view}{hint}")
    return ExportSummary(dest, len(results), len(sequences), kept, notes)


def _write_tree(
    dest: Path, format: Format, results: list[Result], labelled: Iterable[tuple[Label, Result, Track]]
) -> list[Sequence]:
    if dest.exists() and not dest.is_dir():
        raise GaitpoiseError(f"{dest} is a file. The {format} format needs a folder.")
    write = write_opengait if format == "opengait" else write_png
    with workspace(dest, ExportRecord.file_name) as staging:
        sequences = [
            Sequence(**label._asdict(), source=result.record.path, track_id=track.track_id, frames=frames)
            for label, result, track in labelled
            if (frames := write(staging, label, track))
        ]
        if format == "opengait":
            write_partition(staging, sequences)
        ExportRecord(format=format, recipe=results[0].record.recipe, sequences=sequences).publish(staging, dest)
    return sequences
