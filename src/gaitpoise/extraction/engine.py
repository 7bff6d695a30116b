"""From frames to rows: detection, tracking and the network, for one video after another."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from gaitpoise.detection.base import Detector
from gaitpoise.detection.factory import find_detector
from gaitpoise.extraction.estimator import Estimator, render
from gaitpoise.extraction.settings import ExtractSettings
from gaitpoise.models.folder import SHIPPED_PERSON, SHIPPED_POSE2SIL, baseline_of, model_hash
from gaitpoise.models.runtime import resolve_device
from gaitpoise.records import Frame, Row
from gaitpoise.segmenters.factory import locate_segmenter, segmenter_hash
from gaitpoise.tracking.sighting import Entry

if TYPE_CHECKING:
    from gaitpoise.extraction.baselines import Baselines

Given = Mapping[int, Sequence[tuple[int, np.ndarray]]]
"""For each frame number, the track ids and boxes to use in place of detection and tracking."""

Sightings = Iterator[tuple[Frame, list[Entry]]]

BATCH_BOXES, BATCH_BYTES = 128, 64 * 2**20
"""How many given boxes go to the network together, and the most that their frames may take."""


@dataclass
class EngineStats:
    """What each stage did. `Engine.run` adds to it as it goes."""

    counts: Counter[str] = field(default_factory=Counter)
    """`frames`, `tracks`, `rows`, and `filled_rows` in which the person was not seen. Without given boxes, also:

    `keyframes` that the detector saw, its confident `detections`, those `too_small` to start a track, and the
    `candidates`: detections that the network took for a person whom no track followed yet.
    """
    seconds: dict[str, float] = field(default_factory=dict)
    """By stage. Detection overlaps the others, and the first video's stages include loading their models."""

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self.seconds[stage] = self.seconds.get(stage, 0.0) + perf_counter() - start


class Engine:
    """Holds the models, which load on first use. Nothing else is kept from one video to the next."""

    def __init__(self, settings: ExtractSettings) -> None:
        self.settings = settings
        self.device = resolve_device(settings.device)
        model = (settings.model or SHIPPED_PERSON) if settings.method == "poise" else baseline_of(settings.model)
        self._segmenter = settings.segmenter
        named = locate_segmenter(settings.segmenter) if settings.segmenter else None
        if isinstance(named, Path) and settings.method == "segmentation":
            model, self._segmenter = named, None
        self._estimator = Estimator(model, self.device)
        self._poser = Estimator(settings.pose_model, self.device) if settings.pose_model else None

    @cached_property
    def _detector(self) -> Detector:
        return find_detector(self.settings.detector, self.settings.detection, self.device)

    @cached_property
    def _baselines(self) -> "Baselines":
        from gaitpoise.extraction.baselines import Baselines  # It needs PyTorch, which the default does without.

        return Baselines(self.settings.method, self._segmenter, self.device)

    def fingerprint(self, detector: bool = True) -> dict[str, Any]:
        """Names and hashes of the models. The detector is downloaded if need be, so leave it out for given boxes."""
        found = {"model": {"name": self._estimator.folder.name, "sha256": self._estimator.sha256}}
        if self._poser:
            found["pose_model"] = {"name": self._poser.folder.name, "sha256": self._poser.sha256}
        if self._segmenter:
            found["segmenter"] = {"name": self._segmenter, "sha256": segmenter_hash(self._segmenter)}
        if self.settings.method == "pose":
            found["pose2sil"] = {"name": SHIPPED_POSE2SIL.name, "sha256": model_hash(SHIPPED_POSE2SIL, "pose2sil")}
        if detector:
            found["detector"] = {"name": self.settings.detector, "sha256": self._detector.sha256}
        return found

    def run(
        self, frames: Iterable[Frame], given: Given | None = None, stats: EngineStats | None = None
    ) -> Iterator[tuple[Frame, list[Row]]]:
        """Every frame once, in order, with its rows. Frames are read a few seconds ahead, within a memory limit."""
        stats = EngineStats() if stats is None else stats
        return self.rows(self.sightings(frames, given, stats), stats)

    def sightings(
        self, frames: Iterable[Frame], given: Given | None, stats: EngineStats, pictures: bool = True
    ) -> Sightings:
        """The first half of `run`: tracking and the network. Without `pictures`, only those that `rows` needs stay."""
        pictures = pictures or bool(self._poser or self._segmenter)
        yield from self._track(frames, stats, pictures) if given is None else self._follow(frames, given, stats)

    def rows(self, sightings: Sightings, stats: EngineStats) -> Iterator[tuple[Frame, list[Row]]]:
        """The second half: masks in frame pixels, by the chosen method."""
        track_ids: set[int] = set()
        for frame, entries in sightings:
            rows = self._rows(frame, entries, stats)
            new_ids = {row.track_id for row in rows} - track_ids
            filled = sum(not row.observed for row in rows)
            stats.counts.update(frames=1, tracks=len(new_ids), rows=len(rows), filled_rows=filled)
            track_ids |= new_ids
            yield frame, rows

    def _rows(self, frame: Frame, entries: list[Entry], stats: EngineStats) -> list[Row]:
        if self._poser:
            entries, seen = list(entries), [index for index, entry in enumerate(entries) if entry.observed]
            with stats.timing("network"):
                poses = self._poser.glance([frame.image] * len(seen), [entries[index].sighting.box for index in seen])
            for index, pose in zip(seen, poses, strict=True):
                entries[index] = entries[index]._replace(sighting=replace(entries[index].sighting, joints=pose.joints))
        with stats.timing("masks"):
            if self.settings.method == "pose" or self._segmenter:
                bodies = self._baselines.render(frame.image, entries)
            else:
                bodies = [render(entry.sighting, self.settings.method, frame.image.shape[:2]) for entry in entries]
        return [
            Row(entry.track_id, frame.number, frame.time_s, body, entry.observed)
            for entry, body in zip(entries, bodies, strict=True)
        ]

    def _follow(self, frames: Iterable[Frame], given: Given, stats: EngineStats) -> Sightings:
        for batch in _batches(frames, given, BATCH_BOXES):
            wanted = [(frame.image, box) for frame in batch for _, box in given.get(frame.number, ())]
            with stats.timing("network"):
                sightings = iter(self._estimator.look([image for image, _ in wanted], [box for _, box in wanted]))
            for frame in batch:
                yield frame, [Entry(track_id, next(sightings), True) for track_id, _ in given.get(frame.number, ())]

    def _track(self, frames: Iterable[Frame], stats: EngineStats, pictures: bool) -> Sightings:
        detector, settings = self._detector, self.settings.tracking
        with ThreadPoolExecutor(2, "load") as threads:
            loading = threads.submit(detector.load), threads.submit(lambda: self._estimator.runner)
            from gaitpoise.tracking.tracker import Tracker  # Most of a second of imports that given boxes do without.
        for model in loading:
            model.result()
        detect, look = stats.timing("detection")(detector), stats.timing("network")(self._estimator.look)
        return Tracker(detect, look, settings, stats.counts).run(frames, pictures)


def _batches(frames: Iterable[Frame], given: Given, size: int) -> Iterator[list[Frame]]:
    """Runs of frames that hold about `size` boxes."""
    batch: list[Frame] = []
    boxes = 0
    for frame in frames:
        batch.append(frame)
        boxes += len(given.get(frame.number, ()))
        if not 0 < boxes < size or len(batch) * frame.image.nbytes >= BATCH_BYTES:
            yield batch
            batch, boxes = [], 0
    if batch:
        yield batch
