"""The settings of OR-POSE. A weight or share of 0 switches its term off."""

from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from gaitpoise.assets import ASSETS
from gaitpoise.occlusion.random import Kind
from gaitpoise.settings import Settings
from gaitpoise.training.footage import FootageSettings
from gaitpoise.training.labelled import SetSettings
from gaitpoise.training.settings import LoopSettings, LossSettings, Share, ViewSettings

SHIPPED_SOURCE = SetSettings(path=ASSETS / "source" / "annotations.json")


class Terms(Settings):
    occluded_source: bool = True
    """Equation 4. Without it, source people are in full view, as in equation 1."""
    consistency: NonNegativeFloat = 1
    """The weight of the teacher's pseudo-labels, lambda_v in equation 12."""
    prior: NonNegativeFloat = 0.3
    """The weight of the pose prior, lambda_a in equation 12."""
    curriculum: bool = True
    """Equations 9 to 11. Without it, every person counts the same, as in equation 3."""
    style_alignment: Share = 0.5
    """The share of the student's pictures that take on the colours of one from the other domain."""
    adaptive_occlusion: Share = 0.5
    """The share of the student's footage in which a joint that the teacher is sure of is covered."""
    retention: NonNegativeFloat = 1
    """The weight with which masks, box and presence on the footage are held to the starting model's."""


class PseudoLabels(Settings):
    confidence: Share = 0.5
    """tau: the teacher's heatmap peak from which a joint is learnt."""
    least_share: Share = 0.3
    """Of each kind of joint in a batch, at least this share is learnt, however unsure the teacher is."""
    both_ways: bool = True
    """The teacher averages its heatmaps with those of the mirror image, so a guess at left and right is not sure."""
    covering_confidence: Share = 0.6
    """The peak from which adaptive occlusion may cover a joint."""
    covering_size: PositiveFloat = 0.12
    """The side of its patch, as a share of the crop's height."""


class FootageViews(ViewSettings):
    """Without masks, there is nothing to cut a box to, and nobody to remove."""

    upper_body_box: Share = 0
    empty: Share = 0


class TeacherViews(FootageViews):
    rotation_deg: NonNegativeFloat = 8
    box_noise: NonNegativeFloat = 0.015
    box_drift: Share = 0
    occluders: dict[Kind, Share] = {}
    degradation: NonNegativeFloat = 0


class PoseLoop(LoopSettings):
    steps: PositiveInt = 300
    batch_size: PositiveInt = 16
    """Of the source, and as many again of the footage."""
    learning_rate: PositiveFloat = 5e-5
    averaging: Share = 0.999
    """alpha in equation 2. A teacher that follows the student closely drifts with it, and both get worse."""
    kept: Literal["average", "network"] = "network"
    validations: PositiveInt = 2


class PoseSettings(Settings):
    preset_folder = "pose"

    start: Path | None = None
    """The model to adapt. By default the shipped one."""
    sets: tuple[SetSettings, ...] = Field(default=(SHIPPED_SOURCE,), min_length=1)
    """The labelled source. By default the shipped rendered people."""
    prior: Path | None = None
    """A folder from `train prior`. By default the shipped one."""
    segmenter: Literal["start", "shipped"] | Path = "start"
    """The model that follows people in video, and whose visible masks give the curriculum its scores."""
    occluders: tuple[Path, ...] = ()
    backgrounds: Path | None = None
    footage: FootageSettings = FootageSettings()
    held_out: Share = 0.05
    """The share of the footage, 128 crops at most, that is kept for the before-and-after check."""
    terms: Terms = Terms()
    pseudo_labels: PseudoLabels = PseudoLabels()
    source_views: ViewSettings = ViewSettings()
    student_views: FootageViews = FootageViews()
    """A_1 in equation 3."""
    teacher_views: TeacherViews = TeacherViews()
    """A_2 in equation 3."""
    losses: LossSettings = LossSettings()
    frozen_statistics: bool = True
    """Keep batch normalisation's statistics, which a small source and one camera would skew."""
    loop: PoseLoop = PoseLoop()
