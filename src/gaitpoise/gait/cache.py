"""Finished work, in files that are named by a digest of all that went into them."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from gaitpoise import __version__
from gaitpoise.files import atomic, list_images, sha256
from gaitpoise.gait.sequences import Walk
from gaitpoise.gait.stored import find_pickle
from gaitpoise.store.folder import FORMAT_VERSION
from gaitpoise.store.track import Track, TrackWriter

Rows = Sequence[tuple[Track, int]]
"""In frame order, each as a track and an index into it."""


class Notes(BaseModel):
    """What a pass found besides its rows."""

    faults: list[str] = []
    rival: bool = False
    hidden: dict[int, float] = {}
    """For each occluded frame, the share of the clean silhouette that was covered."""


class Pass(NamedTuple):
    """The subject's track, from one extraction of a walk or of its occluded run."""

    track: Track | None
    notes: Notes


def cache_file(cache: Path, suffix: str, walk: Walk, *ingredients: Any) -> Path:
    """Its name changes with the walk's files, and with the `ingredients`, which must go into JSON."""
    pickle = find_pickle(walk.path)
    files = list_images(walk.path) if walk.path.is_dir() and not pickle else [pickle or walk.path]
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    source = [str(walk.path.resolve()), stamps, walk.track, walk.boxes and sha256(walk.boxes)]
    name = hashlib.sha256(json.dumps([__version__, FORMAT_VERSION, source, ingredients]).encode()).hexdigest()
    return cache / name[:2] / f"{name[:32]}{suffix}"


def cached_pass(track_file: Path, walk: Walk, extract: Callable[[Path], tuple[Rows, Notes]]) -> Pass:
    """`extract` gets a scratch folder. The notes are written last, and mark the pass as finished."""
    notes_file = track_file.with_suffix(".json")
    if not notes_file.is_file():
        track_file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=track_file.parent) as scratch:
            rows, notes = extract(Path(scratch))
        if rows:
            with atomic(track_file) as partial:
                writer = TrackWriter(partial)
                for track, index in rows:
                    writer.append(track[index], tuple(track.frame_size[index]))
                writer.finish(rows[0][0].track_id, walk.name, rows[0][0].method)
        with atomic(notes_file) as partial:
            partial.write_text(notes.model_dump_json(), encoding="utf-8")
    return Pass(
        Track.load(track_file) if track_file.is_file() else None, Notes.model_validate_json(notes_file.read_bytes())
    )
