"""Footage cut into photos and short stretches of video, and the people in each."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from gaitpoise.datasets.person import Person
from gaitpoise.errors import GaitpoiseError, UnreadableInput
from gaitpoise.extraction.settings import ExtractSettings
from gaitpoise.files import read_image
from gaitpoise.records import Frame
from gaitpoise.terminal import skipped
from gaitpoise.video.reader import Footage
from gaitpoise.video.sources import Source

_FRAME_INTERVAL_S = 0.1
_SCARCE_S = 15
"""Of less footage than this, every frame is used."""
_STRIDE_S = (1.25, 4.0)
"""The least and most time from one stretch's start to the next."""
_USED = 0.8
"""The rest of each stride is passed over, so that neighbouring stretches have no nearly equal frames."""
_CENTRED_BOX = np.array([0.13, 0.08, 0.87, 0.92], np.float32)
"""Where a person is taken to be in a picture that was cut around them, as shares of its width and height."""


@dataclass(frozen=True)
class Excerpt:
    """A photo, or a stretch of a video or frame folder."""

    path: Path
    name: str
    fps: float | None = None
    start_s: float = 0.0
    end_s: float = np.inf
    interval_s: float = _FRAME_INTERVAL_S
    faults: list[str] = field(default_factory=list)
    """What could not be read, once `frames` is through."""

    @property
    def group(self) -> int:
        return zlib.crc32(f"{self.name}@{self.start_s}".encode(errors="replace"))

    def frames(self) -> Iterator[Frame]:
        """One in each `interval_s` at most, numbered from 1."""
        footage, number, due_s = Footage(self.path, self.fps), 0, self.start_s
        with closing(footage.starting_at(self.start_s)) as frames:
            for frame in frames:
                if frame.time_s > self.end_s:
                    break
                if frame.time_s >= due_s - 1e-3:
                    number, due_s = number + 1, frame.time_s + self.interval_s
                    yield Frame(number, frame.time_s - self.start_s, frame.image)
        self.faults[:] = footage.faults


PeopleFinder = Callable[[Excerpt], Iterator[Person]]


def find_excerpts(sources: Sequence[Source], fps: float | None, photos_only: bool) -> list[Excerpt]:
    """Short footage gets short stretches, so that some can be held out. Unreadable inputs are named and left out."""
    excerpts: list[Excerpt] = []
    lengths_s: dict[Source, float] = {}
    for source in sources:
        try:
            footage = Footage(source.path, fps)
        except UnreadableInput as error:
            skipped(error)
            continue
        if footage.pictures and (photos_only or not _is_sequence(footage.pictures)):
            excerpts += [Excerpt(path, f"{source.name}/{path.name}") for path in footage.pictures]
        elif photos_only:
            raise GaitpoiseError(f"{source.path} is a video, but 'centred' is for pictures of one person each.")
        else:
            lengths_s[source] = (footage.expected_frames or 0) / footage.fps
    stride_s = np.clip(sum(lengths_s.values()) / 10, *_STRIDE_S)
    interval_s = 0.0 if all(lengths_s.values()) and sum(lengths_s.values()) < _SCARCE_S else _FRAME_INTERVAL_S
    for source, length_s in lengths_s.items():
        starts = np.linspace(0, length_s, max(1, round(length_s / stride_s)), endpoint=False)
        ends = [*(starts[:-1] + _USED * np.diff(starts)), np.inf]
        excerpts += [
            Excerpt(source.path, source.name, fps, float(start), float(end), interval_s)
            for start, end in zip(starts, ends, strict=True)
        ]
    return excerpts


def _is_sequence(pictures: list[Path]) -> bool:
    """Whether neighbouring pictures mostly look alike, as frames do and a collection of photos does not."""
    alike = []
    for index in np.unique(np.linspace(0, len(pictures) - 2, 7).astype(int)) if len(pictures) > 1 else ():
        try:
            pair = [read_image(path, cv2.IMREAD_GRAYSCALE) for path in pictures[index : index + 2]]
        except UnreadableInput:
            continue
        first, second = (cv2.resize(grey, (24, 24), interpolation=cv2.INTER_AREA) for grey in pair)
        alike.append(pair[0].shape == pair[1].shape and cv2.absdiff(first, second).mean() < 20)
    return 2 * sum(alike) > len(alike)


def centred_person(excerpt: Excerpt) -> Iterator[Person]:
    for frame in excerpt.frames():
        yield Person(excerpt.path, frame.image, _CENTRED_BOX * np.tile(frame.image.shape[1::-1], 2))


def track_with(settings: ExtractSettings) -> PeopleFinder:
    """Finds people as `extract` does, so that those whom the detector loses behind things are among them."""
    from gaitpoise.extraction.engine import Engine

    engine = Engine(settings)

    def people(excerpt: Excerpt) -> Iterator[Person]:
        for frame, rows in engine.run(excerpt.frames()):
            yield from (Person(excerpt.path, frame.image, row.body.box) for row in rows if row.observed)

    return people
