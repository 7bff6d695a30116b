"""Tracked, whole-body silhouettes from video, even where people are partly hidden."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from gaitpoise.alignment import align_silhouette as align_silhouette
    from gaitpoise.errors import GaitpoiseError as GaitpoiseError
    from gaitpoise.evaluation.embeddings import EmbeddingEvaluationSettings as EmbeddingEvaluationSettings
    from gaitpoise.evaluation.embeddings import evaluate_embeddings as evaluate_embeddings
    from gaitpoise.evaluation.gait import GaitEvaluationSettings as GaitEvaluationSettings
    from gaitpoise.evaluation.gait import evaluate_gait as evaluate_gait
    from gaitpoise.evaluation.masks import MaskEvaluationSettings as MaskEvaluationSettings
    from gaitpoise.evaluation.masks import evaluate_masks as evaluate_masks
    from gaitpoise.evaluation.pose import PoseEvaluationSettings as PoseEvaluationSettings
    from gaitpoise.evaluation.pose import evaluate_pose as evaluate_pose
    from gaitpoise.exporting.workflow import export as export
    from gaitpoise.extraction.settings import ExtractSettings as ExtractSettings
    from gaitpoise.extraction.summary import Summary as Summary
    from gaitpoise.extraction.workflow import extract as extract
    from gaitpoise.store.results import Result as Result
    from gaitpoise.store.results import load_results as load_results
    from gaitpoise.store.results import load_tracks as load_tracks
    from gaitpoise.store.track import Track as Track
    from gaitpoise.training.fusion.settings import FusionSettings as FusionSettings
    from gaitpoise.training.fusion.workflow import train_fusion as train_fusion
    from gaitpoise.training.gait_workflow import TrainGaitSettings as TrainGaitSettings
    from gaitpoise.training.gait_workflow import train_gait as train_gait
    from gaitpoise.training.labelling import label_set as label_set
    from gaitpoise.training.pose.prior import PriorSettings as PriorSettings
    from gaitpoise.training.pose.prior import train_prior as train_prior
    from gaitpoise.training.pose.settings import PoseSettings as PoseSettings
    from gaitpoise.training.pose.workflow import train_pose as train_pose
    from gaitpoise.training.pose2sil import Pose2SilTrainingSettings as Pose2SilTrainingSettings
    from gaitpoise.training.pose2sil import train_pose2sil as train_pose2sil
    from gaitpoise.training.source import SourceSettings as SourceSettings
    from gaitpoise.training.source import train_source as train_source
    from gaitpoise.video.reader import Footage as Footage

# Public name -> its module. Names load on first use, so that importing the package does not import torch.
_HOMES = {
    "EmbeddingEvaluationSettings": "evaluation.embeddings",
    "ExtractSettings": "extraction.settings",
    "Footage": "video.reader",
    "FusionSettings": "training.fusion.settings",
    "GaitEvaluationSettings": "evaluation.gait",
    "GaitpoiseError": "errors",
    "MaskEvaluationSettings": "evaluation.masks",
    "Pose2SilTrainingSettings": "training.pose2sil",
    "PoseEvaluationSettings": "evaluation.pose",
    "PoseSettings": "training.pose.settings",
    "PriorSettings": "training.pose.prior",
    "Result": "store.results",
    "SourceSettings": "training.source",
    "Summary": "extraction.summary",
    "Track": "store.track",
    "TrainGaitSettings": "training.gait_workflow",
    "align_silhouette": "alignment",
    "evaluate_embeddings": "evaluation.embeddings",
    "evaluate_gait": "evaluation.gait",
    "evaluate_masks": "evaluation.masks",
    "evaluate_pose": "evaluation.pose",
    "export": "exporting.workflow",
    "extract": "extraction.workflow",
    "label_set": "training.labelling",
    "load_results": "store.results",
    "load_tracks": "store.results",
    "train_fusion": "training.fusion.workflow",
    "train_gait": "training.gait_workflow",
    "train_pose": "training.pose.workflow",
    "train_pose2sil": "training.pose2sil",
    "train_prior": "training.pose.prior",
    "train_source": "training.source",
}

__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
