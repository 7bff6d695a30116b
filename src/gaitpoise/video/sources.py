"""Finding the videos and frame folders among what the user named, and giving each a name."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import Paths, is_image, listed, natural_key, portable_name
from gaitpoise.store.folder import own_files

VIDEO_SUFFIXES = frozenset(
    {".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".dav", ".divx", ".dv", ".f4v", ".flv", ".gif", ".h264", ".h265"}
    | {".hevc", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mod", ".mov", ".mp4", ".mpeg", ".mpg"}
    | {".mts", ".mxf", ".ogv", ".qt", ".ts", ".vob", ".webm", ".wmv", ".y4m"}
)
_MOT_FRAMES = "img1"


@dataclass(frozen=True)
class Source:
    """One video or frame folder."""

    path: Path
    """Absolute."""
    name: str
    """Its place in the tree that it was found in, with forward slashes and no suffix, such as `day1/walk`."""


def find_sources(
    inputs: Paths, exclude: Path | None = None, on_skip: Callable[[str], None] = lambda reason: None
) -> list[Source]:
    """Every video and frame folder in `inputs`, once each, in natural order.

    Searching passes over hidden files, our own outputs, and the folder `exclude`. `on_skip` is told of whatever else
    might have been meant as input and is not taken.
    """
    roots = [Path(os.path.abspath(path)) for path in listed(inputs)]  # noqa: PTH100 (A link keeps its own name.)
    passed = exclude.resolve() if exclude and exclude.resolve() not in map(Path.resolve, roots) else None
    seen = {passed} if passed else set()
    found: dict[Path, Source] = {}
    for root in roots:
        paths = list(_search(root, seen, set(), on_skip)) if root.is_dir() else [root]
        if not paths and not any(path.is_relative_to(root) for path in found):
            on_skip(f"{root} holds no videos or frames.")
        for path in paths:
            label = _label(path)
            inside = len(roots) == 1 and root in label.parents
            found.setdefault(path, Source(path, _tail(label, len(label.parts) - len(root.parts) + (not inside))))
    if passed and any(passed.is_relative_to(root.resolve()) for root in roots) and _holds_footage(passed):
        on_skip(f"The footage in {exclude} was left out, as that is the output folder. Name it to have it read too.")
    if not found:
        raise GaitpoiseError(f"Found no videos or frames in {', '.join(map(str, roots))}.")
    namesakes = defaultdict(list)
    for source in found.values():
        namesakes[source.name.casefold()].append(source)
    for group in namesakes.values():
        found.update((source.path, source) for source in _tell_apart(group))
    return list(found.values())


def _search(folder: Path, seen: set[Path], ours: set[Path], on_skip: Callable[[str], None]) -> Iterator[Path]:
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    try:
        entries = sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=natural_key)
    except OSError:
        yield folder  # Opening it will name the fault.
        return
    ours |= own_files(folder)
    folders = [path for path in entries if path.is_dir()]
    files = [path for path in entries if not path.is_dir() and path not in ours]
    videos = [path for path in files if path.suffix.lower() in VIDEO_SUFFIXES]
    below = [path for child in folders for path in _search(child, seen, ours, on_skip)]
    pictures = sum(map(is_image, files))
    if pictures > max(len(videos), bool(below)):
        yield folder
    elif pictures:
        on_skip(f"The pictures in {folder} were taken for thumbnails of the footage beside them, not for frames.")
    yield from videos
    yield from below


def _holds_footage(folder: Path) -> bool:
    return folder.is_dir() and any(_search(folder, set(), set(), lambda reason: None))


def _label(path: Path) -> Path:
    """The path as it should be called: a video without its suffix, a MOTChallenge sequence without `img1`."""
    if path.is_dir():
        return path.parent if path.name == _MOT_FRAMES else path
    return path.with_suffix("") if path.stem.strip(".") else path


def _tail(path: Path, depth: int) -> str:
    return "/".join(map(portable_name, path.parts[1:][-max(depth, 1) :])) or "frames"


def _tell_apart(group: list[Source]) -> list[Source]:
    """Lengthen equal names by as few parent folders as will do, or else by their suffixes."""
    for depth in range(len(PurePosixPath(group[0].name).parts), max(len(source.path.parts) for source in group)):
        for paths in ([_label(source.path) for source in group], [source.path for source in group]):
            names = [_tail(path, depth) for path in paths]
            if len({name.casefold() for name in names}) == len(group):
                return [Source(source.path, name) for source, name in zip(group, names, strict=True)]
    return group
