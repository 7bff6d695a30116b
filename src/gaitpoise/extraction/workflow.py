"""`gaitpoise extract`: finding the inputs, sharing them out, and summing up."""

from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gaitpoise.errors import GaitpoiseError, UnreadableInput
from gaitpoise.extraction.extractor import Extractor, Job
from gaitpoise.extraction.settings import ExtractSettings
from gaitpoise.extraction.summary import Summary
from gaitpoise.files import Paths
from gaitpoise.parallel.jobs import spread
from gaitpoise.store.mot import find_mot, read_mot
from gaitpoise.store.results import ResultRecord, result_folders
from gaitpoise.terminal import console, counted
from gaitpoise.video.reader import Footage
from gaitpoise.video.sources import Source, find_sources

LARGE_FRAME_PIXELS = 900_000
"""From this size, decoding keeps a second core busy, and held frames take most of a worker's memory."""


def extract(
    inputs: Paths,
    out: str | Path,
    *,
    tracks: str | Path | None = None,
    config: str | Path | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Summary:
    """Track the people in videos, frame folders or trees of them, and store their silhouettes under `out`.

    `tracks` is a MOTChallenge file, or a folder with one per input, that replaces detection and tracking. Inputs are
    shared among `workers` processes, or over the Ray cluster at the address `ray`. `settings` are fields of
    `ExtractSettings`, and override the YAML file `config`. An unreadable input does not raise: see the summary's `ok`
    and `outcomes`.
    """
    chosen = ExtractSettings.load(config, **settings)
    summary = Summary(Path(out))
    sources = find_sources(inputs, summary.out, summary.notes.append)
    box_files = {} if tracks is None else _box_files(Path(tracks), sources)
    for file in box_files.values():  # A bad row stops the run before any work is done.
        summary.notes.extend(read_mot(file).notes)
    names = _earlier_names(summary.out)
    jobs = [Job(source, box_files.get(source), names.get(source.path, source.name)) for source in sources]
    # A cluster may have GPUs that this machine lacks.
    here = Extractor(
        chosen.model_copy(update={"device": "cpu"}) if ray else chosen, summary.out, not box_files, progress
    )
    share_out = partial(
        spread,
        work=here,
        start=partial(Extractor, chosen, summary.out, not box_files),
        device=chosen.device if ray else here.engine.device,
        workers=workers,
        ray=ray,
        gpu_bytes_each=chosen.worker_gpu_bytes,
        cores_each=2 if len(sources) > 1 and _has_large_frames(sources[0]) else 1,
    )
    while jobs:  # Two runs share the work, each coming back later to what the other holds.
        with closing(share_out(jobs)) as outcomes:
            jobs = []
            for job, outcome in outcomes:
                if outcome is None:
                    jobs.append(replace(job, wait=True))
                    continue
                if outcome.result and not outcome.result.folder.is_dir():
                    raise GaitpoiseError(f"A worker wrote {outcome.result.folder} where this machine cannot see it.")
                summary.outcomes.append(outcome)
                if progress:
                    console.print(f"[{len(summary.outcomes)}/{len(sources)}] {job.source.name}: {outcome}")
        if jobs and progress:
            console.print(f"Another run had {counted(len(jobs), 'input')}; waiting for it to finish")
    order = {source: index for index, source in enumerate(sources)}
    summary.outcomes.sort(key=lambda outcome: order[outcome.source])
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


def _earlier_names(out: Path) -> dict[Path, str]:
    """The folder under `out` that each input already has."""
    if out.exists() and not out.is_dir():
        raise GaitpoiseError(f"{out} is a file. The output must be a folder.")
    names = {}
    for folder in result_folders(out):
        with suppress(GaitpoiseError):  # It is reported if an input comes to need this folder.
            if record := ResultRecord.read(folder):
                names[Path(record.path)] = folder.relative_to(out).as_posix()
    return names


def _has_large_frames(source: Source) -> bool:
    with suppress(UnreadableInput), closing(iter(Footage(source.path))) as frames:
        return next(frames).image[..., 0].size >= LARGE_FRAME_PIXELS
    return False
