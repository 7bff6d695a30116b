"""`gaitpoise train fusion`: from footage to a model, by way of tracking, OR-POSE and the teachers' labels."""

import shutil
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from gaitpoise.datasets.crops import Crops
from gaitpoise.device import choose_device
from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import REVIEW_PICTURE, Paths, atomic
from gaitpoise.models.factory import Network, create_network, load_network
from gaitpoise.models.folder import (
    BASELINE,
    CONFIG,
    SHIPPED_PERSON,
    SHIPPED_POSE2SIL,
    WEIGHTS,
    baseline_of,
    model_hash,
    save_model,
)
from gaitpoise.models.frozen import Frozen
from gaitpoise.models.pose2sil import load_pose2sil
from gaitpoise.segmenters.factory import locate_segmenter, segmenter_hash
from gaitpoise.terminal import console
from gaitpoise.training.footage import gather_people
from gaitpoise.training.fusion.check import hold_out, is_better, write_before_and_after
from gaitpoise.training.fusion.settings import FusionSettings
from gaitpoise.training.fusion.stages import labelled_crops, pose_teacher, stage_name
from gaitpoise.training.fusion.task import FusionTask
from gaitpoise.training.labelled import LabelledSets, load_occluders
from gaitpoise.training.loop import describe, fit, refuse_to_overwrite, sole_run
from gaitpoise.training.sampling import Pool
from gaitpoise.training.settings import NO_BEARING
from gaitpoise.training.validation import Validation

_SEARCH_SHARE, _POSE_SHARE, _LABELS_SHARE = 0.2, 0.08, 0.3
"""The most of a time budget that each stage may take. The fusion model gets all that is left."""
_RESERVE_S = 15
"""For starting up and saving."""


@dataclass(frozen=True)
class FusionOutcome:
    steps: int
    before: dict[str, float]
    """The check's figures for the starting weights. Empty if nothing was held out."""
    after: dict[str, float]
    """Those for the best trained weights."""
    kept: bool
    """False if training did not help, so that the starting weights were saved instead."""


def train_fusion(footage: Paths, output: str | Path, settings: FusionSettings | None = None) -> FusionOutcome:
    """Train on the people in `footage` and save a model in `output`. Finished stages are never repeated."""
    output, settings = Path(output), settings or FusionSettings()
    teacher = baseline_of(settings.start if isinstance(settings.start, Path) else None)
    _check_models(output, teacher, settings)
    with sole_run(output / "training"):
        return _train(footage, output, teacher, settings)


def _train(footage: Paths, output: Path, teacher: Path, settings: FusionSettings) -> FusionOutcome:
    started, cache, device = time.monotonic(), output / "training", choose_device(settings.loop.device)
    labelled = None
    if settings.labelled:
        labelled = LabelledSets(settings.labelled, settings.occluders, settings.backgrounds, device)

    def budget_s(share: float) -> float | None:
        return settings.loop.minutes and 60 * settings.loop.minutes * share

    crops = gather_people(footage, output, settings.footage, teacher, settings.loop.device, budget_s(_SEARCH_SHARE))
    poser = pose_teacher(crops, teacher, cache, settings, budget_s(_POSE_SHARE))
    crops = labelled_crops(crops, teacher, poser, cache, settings, budget_s(_LABELS_SHARE))
    network, outcome = fuse(crops, labelled, output, settings, time.monotonic() - started + _RESERVE_S)

    for name in (WEIGHTS, CONFIG):
        with atomic(output / BASELINE / name) as partial:
            shutil.copyfile(teacher / name, partial)
    places = {"start", "footage", "segmenter", "pose_model", "pose", "pose2sil", "labelled", "occluders", "backgrounds"}
    origin = {
        "trained_by": "fusion",
        "has_baseline": True,
        "footage": {"people": len(crops), "in_full_view": int(crops.is_whole.sum())},
        "sets": labelled.record if labelled else [],
        "teachers": {
            "segmenter": segmenter_hash(settings.segmenter or str(teacher)),
            "pose": model_hash(poser, "person"),
        },
        "settings": settings.model_dump(mode="json", exclude=places),
    }
    save_model(output, "person", network, network.settings, origin | asdict(outcome))
    return outcome


def fuse(
    crops: Crops, labelled: LabelledSets | None, output: Path, settings: FusionSettings, spent_s: float = 0
) -> tuple[Network, FusionOutcome]:
    """The last stage: train on `crops` that the teachers have labelled, and return the better of start and result."""
    started, device = time.monotonic(), choose_device(settings.loop.device)
    network, start_hash = _starting_network(settings)
    size = network.settings.size
    start = Frozen(network, size, device)
    pool, (rows, held_out) = Pool([crops], device), hold_out(crops, settings.held_out)
    occluders = labelled.occluders if labelled else load_occluders(settings.occluders, settings.backgrounds, pool)
    check = Validation(pool, held_out, size, occluders) if len(held_out) else None
    checking = time.monotonic()
    if before := check(start) if check else {}:
        console.print(f"Before: {describe(before)}")
    spent_s += 1.5 * (time.monotonic() - checking)  # The last check comes after the schedule's end.

    task = FusionTask(
        pool, rows, occluders, labelled, load_pose2sil(settings.pose2sil).to(device), size, check, settings
    )
    recipe = settings.model_dump(mode="json", exclude={"loop": NO_BEARING["loop"] - {"minutes"}})  # More time, new run.
    pose2sil_hash = model_hash(settings.pose2sil or SHIPPED_POSE2SIL, "pose2sil")
    name = stage_name("fusion", crops, recipe, start_hash, pose2sil_hash, labelled and labelled.record)
    spent_s += time.monotonic() - started
    trained = fit(network, task, settings.loop, output / "training" / name, name, spent_s)
    kept = not check or is_better(trained.scores, before)
    if check:
        write_before_and_after(output / REVIEW_PICTURE, check, start, network)
    if not kept:
        network.load_state_dict(start.network.state_dict())
    return network, FusionOutcome(trained.steps, before, trained.scores, kept)


def _starting_network(settings: FusionSettings) -> tuple[Network, str | None]:
    torch.manual_seed(settings.loop.seed)
    if settings.is_fresh:
        return create_network(settings.network, pretrained=settings.start == "imagenet"), None
    folder = settings.start if isinstance(settings.start, Path) else SHIPPED_PERSON
    network = load_network(folder)
    layers = list(network.encoder.parameters())
    for parameter in layers[: round(settings.frozen_encoder * len(layers))]:
        parameter.requires_grad_(False)
    return network, model_hash(folder, "person")


def _check_models(output: Path, teacher: Path, settings: FusionSettings) -> None:
    """Before any slow work."""
    model_hash(settings.pose2sil or SHIPPED_POSE2SIL, "pose2sil")
    segmenter = settings.segmenter and locate_segmenter(settings.segmenter)
    for folder in (settings.start, teacher, segmenter, settings.pose_model, settings.pose.start):
        if isinstance(folder, Path):
            model_hash(folder, "person")
            if folder.resolve() == output.resolve():
                raise GaitpoiseError(f"{output} holds a model that this run uses. Choose another output folder.")
    if not any((output / "training").glob("fusion-*")):
        refuse_to_overwrite(output)
