"""One input's way to its result folder: whether it is redone or skipped, and where the result goes."""

import hashlib
import os
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from time import perf_counter

from filelock import Timeout

from gaitpoise import __version__
from gaitpoise.errors import UnreadableInput
from gaitpoise.extraction import preview
from gaitpoise.extraction.engine import Engine, EngineStats
from gaitpoise.extraction.progress import with_progress
from gaitpoise.extraction.settings import ExtractSettings
from gaitpoise.extraction.summary import Outcome
from gaitpoise.files import sha256
from gaitpoise.parallel.threads import ahead
from gaitpoise.records import Frame, Row
from gaitpoise.store.folder import workspace
from gaitpoise.store.mot import GivenTracks, read_mot
from gaitpoise.store.results import Input, Recipe, Result, ResultRecord, ResultWriter
from gaitpoise.temporal.completion import Completer
from gaitpoise.terminal import counted
from gaitpoise.video.reader import Footage
from gaitpoise.video.sources import Source

SIGHTINGS_AHEAD, ROWS_AHEAD = 8, 64
"""In frames: how far tracking may run ahead of the masks, and those ahead of completion, which works in bursts."""


@dataclass(frozen=True)
class Job:
    source: Source
    boxes: Path | None
    """The file of given boxes."""
    name: str
    """The folder that the input had in an earlier run, or else its own name."""
    wait: bool = False
    """Whether to wait if another run is working on it."""

    def __str__(self) -> str:
        return str(self.source.path)


class Extractor:
    """Holds one process's models, and does one job after another."""

    def __init__(self, settings: ExtractSettings, out: Path, detects: bool, progress: bool = False) -> None:
        self.settings, self.out, self.detects, self.progress = settings, out, detects, progress
        self.engine = Engine(settings)
        self.completer = (
            Completer(settings.temporal_model) if settings.temporal and settings.method == "poise" else None
        )

    def __call__(self, job: Job) -> Outcome | None:
        """None if another run holds the input."""
        try:
            return self._process(job)
        except Timeout:
            return None
        except UnreadableInput as error:
            return Outcome(job.source, "failed", error=str(error))

    @cached_property
    def recipe(self) -> Recipe:
        models = self.engine.fingerprint(detector=self.detects)
        if self.completer:
            models["temporal_model"] = {"name": self.completer.folder.name, "sha256": self.completer.sha256}
        return Recipe(gaitpoise_version=__version__, settings=self.settings.model_dump(mode="json"), models=models)

    def _process(self, job: Job) -> Outcome:
        source = job.source
        footage = Footage(source.path, self.settings.fps)
        given = read_mot(job.boxes) if job.boxes else None
        identity = Input(sha256=_content_hash(footage), fps=footage.fps, tracks_sha256=given.sha256 if given else None)
        names = chain([job.name], (f"{source.name}-{number}" for number in count(2)))
        while True:
            folder = self.out / (name := next(names))
            with workspace(self.out, name, job.wait) as staging:
                record = ResultRecord.read(folder)
                if not (_is_of(record, source, identity) if record else _is_vacant(folder)):
                    continue
                skipped = record is not None and self._is_finished(record, folder, identity)
                if record is None or not skipped:
                    record = self._extract(source, footage, given, identity, staging).publish(staging, folder)
                elif record.path != str(source.path):
                    record = record.model_copy(update={"path": str(source.path)})
                    record.write(folder)
                if self.settings.preview and preview.VIDEO not in record.files:
                    frames = with_progress(footage, f"{source.name} (preview)", record.frames, self.progress)
                    preview.write_previews(Result(folder, record), frames, staging)
                    record = record.publish(staging, folder, keep=True)
                return Outcome(source, "skipped" if skipped else "extracted", Result(folder, record))

    def _is_finished(self, record: ResultRecord, folder: Path, identity: Input) -> bool:
        return record.input == identity and not record.recipe.differences(self.recipe) and record.is_whole(folder)

    def _extract(
        self, source: Source, footage: Footage, given: GivenTracks | None, identity: Input, staging: Path
    ) -> ResultRecord:
        started, recipe, stats, writer = perf_counter(), self.recipe, EngineStats(), ResultWriter(staging)
        unused = dict(given.boxes) if given else {}
        with (
            closing(iter(footage)) as frames,
            closing(self._rows(frames, given, stats)) as found,
            closing(ahead(found, ROWS_AHEAD, "masks")) as done,
            closing(with_progress(done, source.name, footage.expected_frames, self.progress)) as shown,
        ):
            for frame, rows in self.completer.video(shown, stats.timing) if self.completer else shown:
                with stats.timing("store"):
                    writer.add(frame, rows)
                unused.pop(frame.number, None)
        entries = writer.finish(source.name, self.settings.method)
        faults = list(footage.faults)
        if unused:
            faults.append(
                f"no result for {counted(sum(map(len, unused.values())), 'given row')}, the first in frame "
                f"{min(unused)}: the input has no such frame, or it cannot be read"
            )
        return ResultRecord(
            name=source.name,
            path=str(source.path),
            input=identity,
            recipe=recipe,
            complete=not faults,
            faults=faults,
            frames=writer.frames,
            frame_runs=writer.frame_runs,
            pictures=[picture.name for picture in footage.pictures],
            tracks=entries,
            counts=dict(stats.counts),
            seconds={**stats.seconds, "total": perf_counter() - started},
        )

    def _rows(
        self, frames: Iterator[Frame], given: GivenTracks | None, stats: EngineStats
    ) -> Generator[tuple[Frame, list[Row]], None, None]:
        timed = iter(stats.timing("decode")(lambda: next(frames, None)), None)
        sightings = self.engine.sightings(timed, given.boxes if given else None, stats, pictures=False)
        with closing(ahead(sightings, SIGHTINGS_AHEAD, "track")) as tracked:
            for frame, rows in self.engine.rows(tracked, stats):
                yield frame.blackened(), rows


def _content_hash(footage: Footage) -> str:
    if not footage.path.is_dir():
        try:
            return sha256(footage.path)
        except OSError as error:
            raise UnreadableInput(f"{footage.path} cannot be read: {error.strerror}.") from None
    digest = hashlib.sha256()
    for picture in footage.pictures:
        digest.update(os.fsencode(picture.name))
        with suppress(OSError):  # The reader reports it.
            digest.update(sha256(picture).encode())
    return digest.hexdigest()


def _is_of(record: ResultRecord, source: Source, identity: Input) -> bool:
    """Whether a result belongs to this input, which may since have been changed or moved, but not both."""
    earlier = Path(record.path)
    return earlier.resolve() == source.path.resolve() or (
        record.input.sha256 == identity.sha256 and not earlier.exists()
    )


def _is_vacant(folder: Path) -> bool:
    """Whether a new result may go here. Other inputs' folders may lie below it, but nobody's files in it."""
    if not folder.is_dir():
        return not folder.exists()
    return all(path.is_dir() or path.name.startswith(".") for path in folder.iterdir())
