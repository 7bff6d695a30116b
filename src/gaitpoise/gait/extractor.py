"""Extracting a walk's subject from its frames."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gaitpoise.errors import GaitpoiseError
from gaitpoise.extraction.engine import Engine, Given
from gaitpoise.extraction.settings import ExtractSettings
from gaitpoise.gait.cache import Notes, Rows
from gaitpoise.gait.sequences import Walk
from gaitpoise.gait.subject import follow, prominence, usable_rows
from gaitpoise.models.folder import SHIPPED_PERSON, baseline_of
from gaitpoise.records import Frame
from gaitpoise.store.mot import read_mot
from gaitpoise.store.track import Track, TrackWriter
from gaitpoise.video.reader import Footage

_RIVAL = 0.5
"""Another track with this share of the subject's prominence is reported."""


class Extractor:
    def __init__(self, settings: ExtractSettings) -> None:
        self._engine, self._settings = Engine(settings), settings
        self._recipes: dict[bool, dict[str, Any]] = {}
        self.device = self._engine.device

    def recipe(self, walk: Walk) -> dict[str, Any]:
        """The models and settings that extract this walk."""
        if (detects := walk.boxes is None) not in self._recipes:
            hashes = {part: model["sha256"] for part, model in self._engine.fingerprint(detector=detects).items()}
            kept = {"fps", "segmenter", *(("detection", "tracking") if detects else ())}
            self._recipes[detects] = self._settings.model_dump(mode="json", include=kept) | hashes
        return self._recipes[detects]

    def find(self, walk: Walk, scratch: Path) -> tuple[Rows, Notes]:
        """Choose the subject in the clean video."""
        footage = Footage(walk.path, self._settings.fps)
        given, scores = _given(walk)
        files = self._extract(footage, given, scratch)
        if given is None:
            scores = {
                track.track_id: prominence(track.box[track.observed]) for track in map(Track.load, files.values())
            }
        notes = Notes(faults=footage.faults)
        if not scores or (subject := _choose(walk, scores)) not in files:
            return [], notes
        notes.rival = walk.track is None and sum(score >= _RIVAL * scores[subject] for score in scores.values()) > 1
        track = Track.load(files[subject])
        return [(track, int(row)) for row in usable_rows(track)], notes

    def find_again(self, walk: Walk, frames: Iterable[Frame], known: Mapping[int, np.ndarray], scratch: Path) -> Rows:
        """Track these frames afresh. The subject's `known` boxes, by frame, only say which tracks are theirs."""
        return follow(known, map(Track.load, self._extract(frames, _given(walk)[0], scratch).values()))

    def _extract(self, frames: Iterable[Frame], given: Given | None, folder: Path) -> dict[int, Path]:
        """Each track's file, by its id."""
        writers: dict[int, TrackWriter] = {}
        for frame, rows in self._engine.run(frames, given):
            for row in rows:
                if row.track_id not in writers:
                    writers[row.track_id] = TrackWriter(folder / f"{row.track_id}.npz")
                writers[row.track_id].append(row, frame.image.shape[:2])
        for track_id, writer in writers.items():
            writer.finish(track_id, "", self._settings.method)
        return {track_id: writer.path for track_id, writer in writers.items()}


def extractors(settings: ExtractSettings) -> tuple[Extractor, Extractor]:
    """For the whole-body methods, and for the baselines. Unless those have a network of their own, both are one."""
    whole, frozen = (
        Extractor(settings.model_copy(update={"method": "poise", "segmenter": None})),
        baseline_of(settings.model),
    )
    if settings.segmenter is None and frozen == (settings.model or SHIPPED_PERSON):
        return whole, whole
    method = "segmentation" if settings.segmenter else "poise"
    return whole, Extractor(settings.model_copy(update={"method": method, "model": frozen}))


def _choose(walk: Walk, scores: dict[int, float]) -> int:
    if walk.track is not None and walk.track not in scores:
        raise GaitpoiseError(f"{walk.path} has no track {walk.track}. Its tracks are {sorted(scores)}.")
    return max(scores, key=scores.__getitem__) if walk.track is None else walk.track


def _given(walk: Walk) -> tuple[Given | None, dict[int, float]]:
    """The subject's given boxes, and each given track's prominence."""
    if walk.boxes is None:
        return None, {}
    tracks: dict[int, dict[int, np.ndarray]] = {}
    for frame, entries in read_mot(walk.boxes).boxes.items():
        for track_id, box in entries:
            tracks.setdefault(track_id, {})[frame] = box
    if not (scores := {track_id: prominence(np.array(list(boxes.values()))) for track_id, boxes in tracks.items()}):
        return {}, {}
    subject = _choose(walk, scores)
    return {frame: [(subject, box)] for frame, box in tracks[subject].items()}, scores
