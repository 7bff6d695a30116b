"""Extraction from inputs to result folders: what is redone, what is skipped, and where each result goes."""

import hashlib
import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from time import perf_counter
from typing import Any

from filelock import Timeout

from gaitpoise import __version__
from gaitpoise.errors import GaitpoiseError
from gaitpoise.extraction import preview
from gaitpoise.extraction.engine import Engine, EngineStats
from gaitpoise.extraction.progress import with_progress
from gaitpoise.extraction.settings import ExtractSettings
from gaitpoise.extraction.summary import Outcome, Summary
from gaitpoise.files import sha256
from gaitpoise.records import Frame
from gaitpoise.store.folder import workspace
from gaitpoise.store.mot import GivenTracks, find_mot, read_mot
from gaitpoise.store.results import Input, Recipe, Result, ResultRecord, ResultWriter, result_folders
from gaitpoise.temporal.completion import Completer
from gaitpoise.terminal import console, counted
from gaitpoise.video.limits import UnreadableInput
from gaitpoise.video.reader import Footage
from gaitpoise.video.sources import Source, find_sources


def extract(
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    tracks: str | Path | None = None,
    config: str | Path | None = None,
    progress: bool = False,
    **settings: Any,
) -> Summary:
    """Track the people in videos, frame folders or trees of them, and store their silhouettes under `out`.

    `tracks` is a MOTChallenge file, or a folder with one per input, that replaces detection and tracking. `settings`
    are fields of `ExtractSettings`, and override the YAML file `config`. An unreadable input does not raise: see the
    summary's `ok` and `outcomes`.
    """
    chosen = ExtractSettings.load(config, **settings)
    summary = Summary(Path(out))
    sources = find_sources([inputs] if isinstance(inputs, str | Path) else inputs, summary.out, summary.notes.append)
    box_files = {} if tracks is None else _box_files(Path(tracks), sources)
    for file in box_files.values():  # A bad row stops the run before any work is done.
        summary.notes.extend(read_mot(file).notes)
    run = _Run(chosen, summary.out, box_files, progress)
    queue = deque((source, False) for source in sources)
    while queue:
        source, wait = queue.popleft()
        title = f"[{len(summary.outcomes) + 1}/{len(sources)}] {source.name}"
        if wait and progress:
            console.print(f"{title}: another run had it; waiting for that to finish")
        try:
            outcome = run.process(source, title, wait)
        except Timeout:  # Two runs share the work, each coming back later to what the other holds.
            queue.append((source, True))
            continue
        except UnreadableInput as error:
            outcome = Outcome(source, "failed", error=str(error))
        summary.outcomes.append(outcome)
        if progress:
            console.print(f"{title}: {outcome}")
    ours = {result.folder for result in summary.results}
    if others := [folder for folder in result_folders(summary.out) if folder not in ours]:
        held = counted(len(others), "result")
        summary.notes.append(f"{out} also holds {held} of other runs, such as {others[0]}. An export takes them all.")
    if chosen.fps and summary.results and not any(result.record.pictures for result in summary.results):
        summary.notes.append("--fps is the rate of frame folders. Videos keep their own timestamps.")
    return summary


def _box_files(tracks: Path, sources: list[Source]) -> dict[Source, Path]:
    owners: dict[Path, Source] = {}
    for source in sources:
        file = find_mot(tracks, source.name) if tracks.is_dir() else tracks
        if (other := owners.setdefault(file, source)) != source:
            raise GaitpoiseError(
                f"{file} describes one video, but would serve both {other.name} and {source.name}. "
                "Give --tracks a folder with a file for each."
            )
    return {source: file for file, source in owners.items()}


class _Run:
    def __init__(self, settings: ExtractSettings, out: Path, box_files: dict[Source, Path], progress: bool) -> None:
        self.settings, self.out, self.box_files, self.progress = settings, out, box_files, progress
        self.engine = Engine(settings)
        self.completer = (
            Completer(settings.temporal_model) if settings.temporal and settings.method == "poise" else None
        )
        if out.exists() and not out.is_dir():
            raise GaitpoiseError(f"{out} is a file. The output must be a folder.")
        self.earlier_names = {}
        for folder in result_folders(out):
            with suppress(GaitpoiseError):  # It is reported if an input comes to need this folder.
                if record := ResultRecord.read(folder):
                    self.earlier_names[Path(record.path)] = folder.relative_to(out).as_posix()

    @cached_property
    def recipe(self) -> Recipe:
        models = self.engine.fingerprint(detector=not self.box_files)
        if self.completer:
            models["temporal_model"] = {"name": self.completer.folder.name, "sha256": self.completer.sha256}
        return Recipe(gaitpoise_version=__version__, settings=self.settings.model_dump(mode="json"), models=models)

    def process(self, source: Source, title: str, wait: bool) -> Outcome:
        footage = Footage(source.path, self.settings.fps)
        given = read_mot(self.box_files[source]) if self.box_files else None
        identity = Input(sha256=_content_hash(footage), fps=footage.fps, tracks_sha256=given.sha256 if given else None)
        first = self.earlier_names.get(source.path, source.name)
        names = chain([first], (f"{source.name}-{number}" for number in count(2)))
        while True:
            folder = self.out / (name := next(names))
            with workspace(self.out, name, wait) as staging:
                record = ResultRecord.read(folder)
                if not (_is_of(record, source, identity) if record else _is_vacant(folder)):
                    continue
                skipped = record is not None and self._is_finished(record, folder, identity)
                if record is None or not skipped:
                    record = self._extract(source, footage, given, identity, staging, title).publish(staging, folder)
                elif record.path != str(source.path):
                    record = record.model_copy(update={"path": str(source.path)})
                    record.write(folder)
                if self.settings.preview and preview.VIDEO not in record.files:
                    frames = with_progress(footage, f"{title} (preview)", record.frames, self.progress)
                    preview.write_previews(Result(folder, record), frames, staging)
                    record = record.publish(staging, folder, keep=True)
                return Outcome(source, "skipped" if skipped else "extracted", Result(folder, record))

    def _is_finished(self, record: ResultRecord, folder: Path, identity: Input) -> bool:
        return record.input == identity and not record.recipe.differences(self.recipe) and record.is_whole(folder)

    def _extract(
        self, source: Source, footage: Footage, given: GivenTracks | None, identity: Input, staging: Path, title: str
    ) -> ResultRecord:
        started, recipe, stats, writer = perf_counter(), self.recipe, EngineStats(), ResultWriter(staging)
        unused = dict(given.boxes) if given else {}
        with closing(iter(footage)) as frames:
            done = self.engine.run(_timed(frames, stats), given.boxes if given else None, stats)
            with closing(with_progress(done, title, footage.expected_frames, self.progress)) as shown:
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


def _timed(frames: Iterator[Frame], stats: EngineStats) -> Iterator[Frame]:
    """Count the time spent waiting for the decoder."""
    return iter(stats.timing("decode")(lambda: next(frames, None)), None)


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
