"""A CSV list of videos, also as spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import cast, get_args

from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import natural_key
from gaitpoise.gait.protocol import Protocol
from gaitpoise.gait.sequences import ALL, Dataset, Role, Walk, some_of
from gaitpoise.gait.stored import holds_silhouettes

_REQUIRED = ("video", "subject", "role")
_COLUMNS = (*_REQUIRED, "condition", "view", "boxes", "track")
_EXPECTED = f"Expected a header with the columns {', '.join(_REQUIRED)}, and optionally {', '.join(_COLUMNS[3:])}."


def read_manifest(path: Path, protocol: Protocol) -> Dataset:
    walks, notes = _distinct(path)
    if not walks:
        raise GaitpoiseError(f"{path} lists no videos.")
    subjects = sorted({walk.subject for walk in walks}, key=lambda subject: (natural_key(Path(subject)), subject))
    if not any(walk.role == "train" for walk in walks):
        trained = set(subjects[: protocol.train_subjects] if len(subjects) > protocol.train_subjects else ())
        walks = [replace(walk, role="train") if walk.subject in trained else walk for walk in walks]
    spellings = defaultdict(list)
    for subject in subjects:
        spellings[subject.casefold().lstrip("0")].append(subject)
    if alike := [" and ".join(group) for group in spellings.values() if group[1:]]:
        notes.append(f"These ids look alike, but count as different subjects: {some_of(alike)}.")
    return Dataset(path.name, walks, protocol, notes)


def _distinct(path: Path) -> tuple[list[Walk], list[str]]:
    """The walks, and notes on the rows that repeat another. A video counts twice only for two named tracks."""
    listed: defaultdict[object, list[tuple[int, Walk]]] = defaultdict(list)
    spellings: dict[tuple[str, str], str] = {}
    walks, notes = [], []
    for line, cells in _rows(path):
        for column in ("condition", "view"):
            cells[column] = spellings.setdefault((column, cells[column].casefold()), cells[column])
        walk = _walk(path, f"{path}, row {line}", cells)
        status = walk.path.stat()  # One file can have several names. Some file systems do not number their files.
        earlier = listed[(status.st_dev, status.st_ino) if status.st_ino else walk.path.resolve()]
        alike = (row for row in earlier if row[1].track == walk.track or None in (row[1].track, walk.track))
        first_line, first = next(alike, (line, walk))
        if replace(first, name=walk.name, path=walk.path) != walk:
            raise GaitpoiseError(
                f"{path}: {walk.name} is listed twice, as {first.role} of {first.subject} in row {first_line} "
                f"and as {walk.role} of {walk.subject} in row {line}. Keep one, or give each its own track."
            )
        if line == first_line:
            earlier.append((line, walk))
            walks.append(walk)
        else:
            notes.append(f"Row {line} of the manifest repeats row {first_line}, and counts once.")
    return walks, notes


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row below the header with its number, by column name."""
    try:
        text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise GaitpoiseError(f"{path} is not UTF-8 text. Save the manifest as 'CSV UTF-8'.") from None
    nearest: list[str] = []
    for separator in ",;\t|":
        try:
            rows = list(enumerate(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), 1))
        except csv.Error as error:
            raise GaitpoiseError(f"{path} is not a CSV file: {error}. {_EXPECTED}") from None
        for line, cells in rows:
            if set(_REQUIRED) <= set(header := _headings(cells)):
                if twice := [name for name in _COLUMNS if header.count(name) > 1]:
                    raise GaitpoiseError(f"{path}, row {line}: there are two '{twice[0]}' columns.")
                yield from _below(path, header, rows[line:])
                return
            nearest = max(nearest, header, key=lambda names: len(set(names) & set(_REQUIRED)))
    missing = " or ".join(name for name in _REQUIRED if name not in nearest)
    raise GaitpoiseError(f"{path} has no {missing} column. {_EXPECTED}")


def _headings(cells: list[str]) -> list[str]:
    return [re.sub(r"^\W+|[\W_]*id$|\W+$", "", cell.strip().casefold()) for cell in cells]


def _below(path: Path, header: list[str], rows: list[tuple[int, list[str]]]) -> Iterator[tuple[int, dict[str, str]]]:
    for line, raw in rows:
        cells = [cell.strip() for cell in raw]
        is_comment = cells and cells[0].startswith("#") and not any(cells[1:])
        if any(cells[len(header) :]):
            raise GaitpoiseError(f"{path}, row {line} has more cells than the header. Quote names that hold commas.")
        if any(cells) and not is_comment and _headings(cells) != header:
            yield line, dict.fromkeys(_COLUMNS, "") | dict(zip(header, cells, strict=False))


def _walk(manifest: Path, where: str, cells: dict[str, str]) -> Walk:
    def existing(column: str) -> Path:
        name = cells[column].replace("\\", "/")
        path, from_a_mac = manifest.parent / name, manifest.parent / unicodedata.normalize("NFD", name)
        if not (found := next(filter(Path.exists, (path, from_a_mac)), None)):
            raise GaitpoiseError(f"{where}: {path} does not exist. Paths are absolute, or relative to the manifest.")
        return found

    if empty := [column for column in _REQUIRED if not cells[column]]:
        raise GaitpoiseError(f"{where} has no {' or '.join(empty)}.")
    if (role := cells["role"].casefold()) not in get_args(Role):
        raise GaitpoiseError(f"{where}: the role {cells['role']!r} is not gallery, probe or train.")
    if not (track := re.fullmatch(r"(?:(\d+)(?:[.,]0*)?)?", cells["track"])):
        raise GaitpoiseError(f"{where}: the track {cells['track']!r} is not a whole number.")
    path = existing("video")
    return Walk(
        name=cells["video"].replace("\\", "/") + (f" (track {int(track[1])})" if track[1] else ""),
        subject=cells["subject"],
        role=cast(Role, role),
        condition=cells["condition"] or ALL,
        view=cells["view"],
        path=path,
        stored=holds_silhouettes(path),
        boxes=existing("boxes") if cells["boxes"] else None,
        track=int(track[1]) if track[1] else None,
    )
