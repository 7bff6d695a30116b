"""What became of each input."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from gaitpoise.extraction.preview import VIDEO
from gaitpoise.store.results import Result
from gaitpoise.terminal import counted
from gaitpoise.video.sources import Source


@dataclass(frozen=True)
class Outcome:
    source: Source
    status: Literal["extracted", "skipped", "failed"]
    """An input is skipped if it is already finished with the same settings."""
    result: Result | None = None
    error: str = ""
    """Why it failed."""

    def __str__(self) -> str:
        if self.result is None:
            return f"failed: {self.error}"
        record = self.result.record
        found = f"{counted(record.frames, 'frame')}, {counted(len(record.tracks), 'track')}"
        rate = record.frames / max(record.seconds["total"], 1e-9)
        how = "skipped, already finished" if self.status == "skipped" else f"{rate:.1f} frames/s"
        return f"{found}, {how} -> {self.result.folder}"

    @property
    def faults(self) -> list[str]:
        if self.result is None:
            return [f"Failed: {self.error}"]
        return [f"Incomplete: {self.source.path}: {fault}." for fault in self.result.record.faults]


@dataclass(frozen=True)
class Summary:
    out: Path
    outcomes: list[Outcome] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether every input was read in full."""
        return not any(outcome.faults for outcome in self.outcomes)

    @property
    def results(self) -> list[Result]:
        return [outcome.result for outcome in self.outcomes if outcome.result]

    def __str__(self) -> str:
        records = [result.record for result in self.results]
        tracks = [track for record in records for track in record.tracks]
        statuses = [outcome.status for outcome in self.outcomes]
        words = {"extracted": "extracted", "skipped": "skipped as already finished", "failed": "failed"}
        shares = ", ".join(f"{statuses.count(status)} {word}" for status, word in words.items() if status in statuses)
        frames, rows = sum(record.frames for record in records), sum(track.rows for track in tracks)
        lines = [
            f"{counted(len(statuses), 'video')}: {shares}.",
            f"{counted(frames, 'frame')}, {counted(len(tracks), 'track')}, {counted(rows, 'silhouette')} in {self.out}",
            *self.notes,
        ]
        if previews := [result.folder / VIDEO for result in self.results if VIDEO in result.record.files]:
            others = f" and {len(previews) - 1} more" if previews[1:] else ""
            lines.append(f"Preview: {previews[0]}{others}, with a contact sheet per track beside it")
        lines += [
            f"No tracks in {record.path}: {_why_empty(record.counts)}." for record in records if not record.tracks
        ]
        return "\n".join(lines + [fault for outcome in self.outcomes for fault in outcome.faults])


def _why_empty(counts: Mapping[str, int]) -> str:
    if "detections" not in counts:
        return "no box was given for any of its frames"
    if not counts["detections"]:
        cause = "the detector found nobody"
    elif counts["too_small"] == counts["detections"]:
        cause = "everybody is shorter than the setting tracking.min_height_px"
    else:
        cause = "nobody was detected twice" if counts["candidates"] else "no detection proved to be a person"
    stages = ("frames", "keyframes", "detections", "too_small", "candidates")
    return f"{cause} ({', '.join(f'{name} {counts[name]}' for name in stages).replace('_', ' ')})"
