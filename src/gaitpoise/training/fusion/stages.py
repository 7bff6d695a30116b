"""The stages before the fusion model's own. Each is cached under a hash of all that it depends on."""

import hashlib
import json
import zlib
from pathlib import Path
from typing import Any

from gaitpoise.datasets.crops import Crops
from gaitpoise.device import choose_device
from gaitpoise.models.folder import CONFIG, model_hash
from gaitpoise.models.frozen import FrozenNetwork
from gaitpoise.segmenters.factory import load_segmenter, segmenter_hash
from gaitpoise.terminal import console
from gaitpoise.training.fusion.labels import Teachers
from gaitpoise.training.fusion.settings import FusionSettings
from gaitpoise.training.pose.workflow import adapt_pose
from gaitpoise.training.settings import NO_BEARING


def stage_name(stage: str, crops: Crops, *inputs: Any) -> str:
    contents = [zlib.crc32(array.data) for array in (crops.pixels, crops.outlines, crops.joints, crops.groups)]
    return f"{stage}-{hashlib.sha256(json.dumps([contents, *inputs]).encode()).hexdigest()[:16]}"


def pose_teacher(crops: Crops, teacher: Path, cache: Path, settings: FusionSettings, budget_s: float | None) -> Path:
    """The folder of P: the given model, or `teacher` adapted to `crops`."""
    if settings.pose_model or not settings.adapt_pose:
        return settings.pose_model or teacher
    pose = settings.pose.model_copy(
        update={"start": settings.pose.start or teacher, "occluders": settings.pose.occluders or settings.occluders}
    )
    recipe = pose.model_dump(mode="json", exclude=NO_BEARING)
    folder = cache / stage_name("pose", crops, recipe, model_hash(pose.start or teacher, "person"))
    if (folder / CONFIG).exists():
        console.print(f"Pose model: cached in {folder}")
    else:
        console.print("Adapting the pose model")
        loop = pose.loop.model_copy(update={"device": settings.loop.device, "minutes": budget_s and budget_s / 60})
        adapt_pose(crops, folder, pose.model_copy(update={"loop": loop}))
    return folder


def labelled_crops(
    crops: Crops, teacher: Path, poser: Path, cache: Path, settings: FusionSettings, budget_s: float | None
) -> Crops:
    segmenter = settings.segmenter or str(teacher)
    hashes = segmenter_hash(segmenter), model_hash(poser, "person"), model_hash(teacher, "person")
    path = cache / f"{stage_name('labels', crops, hashes)}.safetensors"
    if path.exists():
        console.print(f"Labels: cached in {path}")
    else:
        device = choose_device(settings.loop.device)
        teachers = Teachers(
            load_segmenter(segmenter, device), FrozenNetwork(poser, device), FrozenNetwork(teacher, device), device
        )
        teachers.label(crops, budget_s or float("inf"), settings.footage.least_people).save(path)
    labelled = Crops.load(path)
    console.print(f"{len(labelled)} crops are labelled, and {labelled.is_whole.sum()} show somebody in full view.")
    return labelled
