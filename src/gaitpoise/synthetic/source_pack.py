"""Stills packed into a few compact sheets: the labelled source that ships for adaptation."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from gaitpoise.synthetic.jobs import fresh_folder, run_jobs
from gaitpoise.synthetic.labels import annotate, write_coco
from gaitpoise.synthetic.people import PeopleSettings, Studio
from gaitpoise.synthetic.webp import write_webp

_ACROSS = 10
_PER_SHEET = _ACROSS**2


class SourcePackSettings(PeopleSettings):
    count: int = Field(900, ge=1)
    seed: int = Field(1000, ge=0)
    size: int = Field(160, ge=64, le=512)
    athletic: float = Field(0.45, ge=0, le=1)
    poses_per_person: int = Field(1, ge=1, le=1)
    quality: int = Field(60, ge=1, le=100)


def render_source_pack(
    output: str | Path, settings: SourcePackSettings, bvh: Sequence[Path] = (), workers: int | None = None
) -> Path:
    """Write WebP sheets of up to 100 people on painted scenes, and return their COCO file."""
    with fresh_folder(output) as folder:
        numbers = range(-(-settings.count // _PER_SHEET))
        sheets = run_jobs(_write_sheet, (Studio(settings, bvh), settings, folder), numbers, workers, "Sheets")
        annotations = [annotation for _, on_sheet in sheets for annotation in on_sheet]
        write_coco(folder / "annotations.json", [image for image, _ in sheets], annotations, settings)
    return Path(output, "annotations.json")


def _write_sheet(shared: tuple[Studio, SourcePackSettings, Path], number: int) -> tuple[dict[str, Any], list[Any]]:
    studio, settings, folder = shared
    people, side = range(settings.count)[number * _PER_SHEET :][:_PER_SHEET], settings.size
    size = (-(-len(people) // _ACROSS) * side, _ACROSS * side)
    sheet, annotations = np.zeros((*size, 3), np.uint8), []
    for place, person in enumerate(people):
        still, (top, left) = next(studio.stills(person)), np.multiply(divmod(place, _ACROSS), side)
        cell, mask = np.s_[top : top + side, left : left + side], np.zeros(size, np.uint8, order="F")
        sheet[cell], mask[cell] = still.picture, still.mask
        annotations.append({"image_id": number + 1, **annotate(mask, np.add(still.keypoints, (left, top, 0)))})
    name = f"sheet-{number + 1:02}.webp"
    write_webp(folder / name, sheet, settings.quality)
    return {"id": number + 1, "file_name": name, "height": size[0], "width": size[1]}, annotations
