"""Unlabelled footage as crops of people, for adaptation."""

import hashlib
import json
import math
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from gaitpoise.datasets.crops import Crops, read_crops
from gaitpoise.datasets.layouts import is_boxed_set, large_enough
from gaitpoise.detection.settings import DEFAULT_DETECTOR
from gaitpoise.errors import GaitpoiseError, UnreadableInput
from gaitpoise.extraction.settings import ExtractSettings
from gaitpoise.files import Paths, list_images, listed
from gaitpoise.settings import Settings
from gaitpoise.terminal import console, progress_bar, skipped
from gaitpoise.training.excerpts import Excerpt, PeopleFinder, centred_person, find_excerpts, track_with
from gaitpoise.video.sources import Source, find_sources

_THUMBNAIL_CELLS = 16
_LEAST_CHANGE = 10
"""In grey levels. A crop whose thumbnail differs from an earlier one's by less, in every cell, is a repeat."""
_MOST_OVERRUN = 3
"""How many times its budget the search may take while it still has too few people."""


class FootageSettings(Settings):
    most_people: PositiveInt = 4000
    """Longer footage is sampled. A crop takes 256 kB of memory on the training device."""
    least_people: PositiveInt = 32
    """With fewer different crops than this, nothing is trained."""
    centred: bool = False
    """Each picture is already cut around one person, as LSP's are, so nobody has to be detected."""
    detector: str = DEFAULT_DETECTOR
    fps: PositiveFloat | None = None
    """The rate of frame folders."""


def gather_people(
    footage: Paths,
    output: Path,
    settings: FootageSettings,
    model: Path | None = None,
    device: str = "auto",
    budget_s: float | None = None,
) -> Crops:
    """Crops without labels from videos, frame folders, photos, the boxes of labelled sets, or saved crops.

    `model`, by default the shipped one, follows the people in video. What is found within `budget_s` is cached under
    `output`, so the same call gives the same crops again. Crops from one stretch of video share a group.
    """
    paths = listed(footage)
    if missing := [str(path) for path in paths if not path.exists()]:
        raise GaitpoiseError(f"{', '.join(missing)} does not exist.")
    boxed = [path for path in paths if path.suffix == ".safetensors" or is_boxed_set(path)]
    share = math.ceil(settings.most_people / max(len(paths), 1))
    parts = [without_labels(read_crops(path, share)) for path in boxed]
    if raw := [path for path in paths if path not in boxed]:
        known = sum(map(len, parts))
        sources = find_sources(raw, exclude=output, on_skip=console.print)
        cache = output / "training" / f"people-{_digest(sources, settings, model)}.safetensors"
        if not cache.exists():
            extraction = ExtractSettings.load(model=model, detector=settings.detector, device=device)
            finder = centred_person if settings.centred else track_with(extraction)
            excerpts = find_excerpts(sources, settings.fps, settings.centred)
            found = _search(excerpts, finder, known, settings, budget_s or math.inf)
            if found:
                Crops.joined(found).save(cache)
        parts += [Crops.load(cache)] if cache.exists() else []
    _require(sum(map(len, parts)), settings, "The footage has")
    crops = Crops.joined(parts)
    console.print(f"Footage: {len(crops)} crops of people")
    return crops


def without_labels(crops: Crops) -> Crops:
    """Only the pictures, and where in them the person is."""
    nobody = np.zeros(len(crops), bool)
    pixels = crops.pixels * np.array([1, 1, 1, 0], np.uint8)
    return replace(crops, pixels=pixels, joints=np.zeros_like(crops.joints), has_mask=nobody, is_whole=nobody)


def _digest(sources: Iterable[Source], settings: FootageSettings, model: Path | None) -> str:
    files = [file for one in sources for file in (list_images(one.path) if one.path.is_dir() else [one.path])]
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()]
    return hashlib.sha256(json.dumps([stamps, settings.model_dump_json(), str(model)]).encode()).hexdigest()[:16]


def _search(
    excerpts: list[Excerpt], finder: PeopleFinder, known: int, settings: FootageSettings, budget_s: float
) -> list[Crops]:
    """Visit the excerpts in random order, so that wherever the search stops, all of the footage is represented."""
    started, wanted = time.monotonic(), settings.most_people - known
    parts: list[Crops] = []
    thumbnails = np.empty((0, _THUMBNAIL_CELLS**2), np.int16)
    visited = sightings = small = 0
    with progress_bar() as bar:
        line = bar.add_task("Finding people", total=1)
        for index in np.random.default_rng(0).permutation(len(excerpts)):
            spent = (time.monotonic() - started) / budget_s
            enough = known + len(thumbnails) >= settings.least_people
            if visited and (len(thumbnails) >= wanted or spent > (1 if enough else _MOST_OVERRUN)):
                break
            try:
                for person in finder(excerpts[index]):
                    sightings, small = sightings + 1, small + (not large_enough(person))
                    if large_enough(person) and len(thumbnails) < wanted:
                        crop = replace(Crops.of([person]), groups=np.array([excerpts[index].group]))
                        if (np.abs(thumbnails - (new := _thumbnail(crop))).max(1) >= _LEAST_CHANGE).all():
                            parts.append(crop)
                            thumbnails = np.vstack([thumbnails, new])
            except UnreadableInput as error:
                skipped(error)
            visited += 1
            bar.update(line, completed=max(visited / len(excerpts), len(parts) / max(wanted, 1), min(spent, 1)))
    for path, faults in {excerpt.path: excerpt.faults for excerpt in excerpts if excerpt.faults}.items():
        console.print(f"Incomplete: {path}: {'; '.join(faults)}.")
    story = (
        f"In {visited} of {len(excerpts)} photos and stretches of video, people were seen {sightings} times. "
        f"{small} were too small and {sightings - small - len(parts)} were repeats, which leaves"
    )
    _require(known + len(parts), settings, story)
    return parts


def _thumbnail(crop: Crops) -> np.ndarray:
    cell = crop.pixels.shape[1] // _THUMBNAIL_CELLS
    blocks = crop.pixels[0, ..., 1].reshape(_THUMBNAIL_CELLS, cell, _THUMBNAIL_CELLS, cell)
    return blocks.mean((1, 3)).astype(np.int16).ravel()


def _require(count: int, settings: FootageSettings, story: str) -> None:
    if count < settings.least_people:
        raise GaitpoiseError(
            f"Too few people to learn from. {story} {count} crops, and {settings.least_people} are needed. "
            "Add footage in which people move about, or allow more time."
        )
