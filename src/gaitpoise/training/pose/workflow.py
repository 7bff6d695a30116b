"""`gaitpoise train pose`: OR-POSE, from footage to a model."""

import json
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from gaitpoise.datasets.crops import Crops
from gaitpoise.device import choose_device
from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import REVIEW_PICTURE, Paths, sha256
from gaitpoise.models.factory import load_network
from gaitpoise.models.folder import SHIPPED_PERSON, WEIGHTS, read_config, save_model
from gaitpoise.models.frozen import Frozen, load_frozen
from gaitpoise.models.prior import load_prior
from gaitpoise.terminal import console
from gaitpoise.training.footage import gather_people, without_labels
from gaitpoise.training.labelled import LabelledSets, summarise
from gaitpoise.training.loop import Outcome, describe, fit
from gaitpoise.training.pose.review import Review, write_before_and_after
from gaitpoise.training.pose.settings import PoseSettings
from gaitpoise.training.pose.task import PoseTask
from gaitpoise.training.sampling import Pool
from gaitpoise.training.settings import NO_BEARING
from gaitpoise.training.validation import survey

_MOST_HELD_OUT = 128
_SEARCH_SHARE = 0.3
"""The part of a time budget that finding people may take."""


def train_pose(footage: Paths, output: str | Path, settings: PoseSettings | None = None) -> Outcome:
    """Adapt a model to the people in `footage` and save it in `output`. The same call again carries on from a stop."""
    started, output, settings = time.monotonic(), Path(output), settings or PoseSettings()
    _check_models(output, settings)
    budget_s = settings.loop.minutes and 60 * settings.loop.minutes * _SEARCH_SHARE

    crops = gather_people(footage, output, settings.footage, _segmenter(settings), settings.loop.device, budget_s)
    return adapt_pose(crops, output, settings, time.monotonic() - started)


def adapt_pose(crops: Crops, output: Path, settings: PoseSettings, spent_s: float = 0) -> Outcome:
    """`train_pose` for people who are already found. Any labels that they have are ignored."""
    started, device, terms = time.monotonic(), choose_device(settings.loop.device), settings.terms
    _check_models(output, settings)
    network, crops = load_network(settings.start), without_labels(crops)
    start = Frozen(network, network.settings.size, device)
    source = LabelledSets(settings.sets, settings.occluders, settings.backgrounds, device)
    if terms.consistency and not source.pool.joints[..., 2].any():
        raise GaitpoiseError("The source has no joints. Name a set that has, or leave the source at its default.")
    pool, (rows, held_out) = Pool([crops], device), crops.split(settings.held_out, _MOST_HELD_OUT)
    prior = load_prior(settings.prior).to(device) if terms.prior else None
    areas = _visible_areas(pool, source, settings) if terms.consistency and terms.curriculum else None
    review = Review(start, source, crops[held_out], device)
    if before := review(start):
        console.print(f"Before: {describe(before)}")

    origin = {
        "trained_by": "pose",
        "start_sha256": sha256((settings.start or SHIPPED_PERSON) / WEIGHTS),
        "sets": source.record,
        "footage": summarise(crops),
    }
    recipe = settings.model_dump(mode="json", exclude=NO_BEARING)
    task = PoseTask(source, pool, rows, start, prior, areas, review, settings)
    spent_s += time.monotonic() - started
    outcome = fit(network, task, settings.loop, output / "training", json.dumps([recipe, origin]), spent_s)
    places = {"start", "sets", "prior", "segmenter", "occluders", "backgrounds", "footage"}
    origin |= {"settings": settings.model_dump(mode="json", exclude=places), "before": before, **asdict(outcome)}
    save_model(output, "person", network, network.settings, origin)
    after = Frozen(network, start.size, device)
    write_before_and_after(output / REVIEW_PICTURE, start, after, pool, held_out if len(held_out) else rows, source)
    return outcome


def _check_models(output: Path, settings: PoseSettings) -> None:
    """Before any slow work."""
    start = settings.start or SHIPPED_PERSON
    for folder in (start, _segmenter(settings) or SHIPPED_PERSON):
        read_config(folder, "person")
    if settings.prior:
        read_config(settings.prior, "prior")
    if output.resolve() in (start.resolve(), settings.prior and settings.prior.resolve()):
        raise GaitpoiseError(f"{output} holds a model that this run starts from. Choose another output folder.")


def _segmenter(settings: PoseSettings) -> Path | None:
    if isinstance(settings.segmenter, Path):
        return settings.segmenter
    return settings.start if settings.segmenter == "start" else None


def _visible_areas(pool: Pool, source: LabelledSets, settings: PoseSettings) -> np.ndarray:
    """sum(s_i) of equation 9. Crops are scaled to the whole body's box, so distance from the camera does not count."""
    network = load_frozen(_segmenter(settings), pool.pixels.device)
    batches = survey(network, pool, np.arange(len(pool)), source.occluders)
    return torch.cat([(found.visible > 0).sum((1, 2)) for _, found in batches]).float().cpu().numpy()
