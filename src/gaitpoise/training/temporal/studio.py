"""All the trials of a run. Each take's are stored as soon as they are made, so that a stopped run loses none."""

import hashlib
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator

from gaitpoise.errors import GaitpoiseError
from gaitpoise.extraction.estimator import Estimator
from gaitpoise.extraction.workflow import extract
from gaitpoise.models.folder import SHIPPED_PERSON
from gaitpoise.occlusion.random import Occluders
from gaitpoise.occlusion.sprites import read_scenes, read_sprites
from gaitpoise.synthetic.backdrops import painted_backdrop
from gaitpoise.synthetic.mocap import find_bvh
from gaitpoise.training.temporal.footage import cut_takes, retake
from gaitpoise.training.temporal.settings import TemporalSettings
from gaitpoise.training.temporal.takes import SIDE, Stage, Take
from gaitpoise.training.temporal.trials import Trial, load_trials, save_trials, stage_trials


class Studio:
    def __init__(self, settings: TemporalSettings, folder: Path, device: str) -> None:
        self._settings, self._seed, self._device = settings, settings.loop.seed, device
        self.estimator = Estimator(settings.model or SHIPPED_PERSON, device)
        recipe = settings.model_dump_json(include={"bvh", "backgrounds", "occluders", "detector", "frames", "trials"})
        name = hashlib.sha256(f"{recipe}{self._seed}{self.estimator.sha256}".encode()).hexdigest()[:16]
        self._folder = folder / f"trials-{name}"
        stage = Stage(self._seed, find_bvh(settings.bvh), settings.backgrounds)
        self._film = lru_cache(2)(lambda number: stage.film(number, settings.frames))

    def rendered(self, number: int) -> list[Trial]:
        """Of one rendered person, whom the next one passes."""
        if not (file := self._folder / f"{number:05}.npz").exists():
            self._stage(file, self._film(number), self._film(number + 1), np.random.default_rng([self._seed, number]))
        return load_trials(file)

    def real(self) -> Iterator[list[Trial]]:
        """Of each stretch of the footage in which somebody is in full view."""
        settings, found = self._settings, False
        chosen: dict[str, Any] = {
            "model": settings.model,
            "detector": settings.detector,
            "device": self._device,
            "temporal": False,
        }
        summary = extract(settings.footage, self._folder / "tracks", **chosen)
        if faults := [fault for outcome in summary.outcomes for fault in outcome.faults]:
            raise GaitpoiseError(" ".join(faults))
        for video, result in enumerate(summary.results):
            content = result.record.input.sha256[:8]
            for number, take in enumerate(cut_takes(result, settings.frames)):
                for again in range(settings.retakes):
                    if not (file := self._folder / f"{content}-{number}-{again}.npz").exists():
                        rng = np.random.default_rng([self._seed, int(content, 16), number, again])
                        self._stage(file, retake(take, rng), self._film(video), rng)
                    found = True
                    yield load_trials(file)
        if not found:
            raise GaitpoiseError("Nobody in the footage is upright and in full view for 1.5 s. Add other videos.")

    def _stage(self, file: Path, take: Take, passer: Take, rng: Generator) -> None:
        save_trials(file, list(stage_trials(take, passer, self._settings.trials, self.estimator, self._occluders, rng)))

    @cached_property
    def _occluders(self) -> Occluders:
        if self._settings.backgrounds:
            scenes = read_scenes(self._settings.backgrounds)
        else:
            rng = np.random.default_rng(self._seed)
            scenes = np.stack([painted_backdrop(rng, SIDE) for _ in range(32)])
        return Occluders(torch.from_numpy(read_sprites(self._settings.occluders)), torch.from_numpy(scenes))
