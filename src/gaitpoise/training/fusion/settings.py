"""The settings of fusion training. A weight or share of 0 switches its term off."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from gaitpoise.models.settings import NetworkSettings
from gaitpoise.occlusion.random import Kind
from gaitpoise.settings import Settings
from gaitpoise.training.footage import FootageSettings
from gaitpoise.training.labelled import SetSettings
from gaitpoise.training.pose.settings import PoseSettings
from gaitpoise.training.settings import LoopSettings, LossSettings, Share, ViewSettings


class PoiseTerms(Settings):
    """Equation 4."""

    segmentation: NonNegativeFloat = 1
    """lambda_1, on the segmenter's foreground."""
    pose: NonNegativeFloat = 1
    """lambda_2, on the pose silhouette."""
    pseudo_labels: NonNegativeFloat = 0.3
    """lambda_3, on the model's own confident pixels."""
    confidence: float = Field(default=0.8, ge=0.5, lt=1)
    """tau."""


class BatchParts(Settings):
    """The relative sizes of a batch's parts. A part that has no people or no term is left out."""

    filmed: NonNegativeFloat = 1
    """Footage as it is, for equation 4."""
    pasted: NonNegativeFloat = 4
    """Clearly visible people of the footage behind pasted occluders, with their clean mask as the truth."""
    labelled: NonNegativeFloat = 1.5
    """People of the `labelled` sets: weak supervision."""


class FusionViews(ViewSettings):
    """One camera varies less than all cameras do, and what is left to learn is behind occluders."""

    rotation_deg: NonNegativeFloat = 6
    stretch: NonNegativeFloat = 0.03
    occluders: dict[Kind, Share] = {
        "object": 0.32,
        "patch": 0.18,
        "wall": 0.2,
        "pole": 0.2,
        "railing": 0.02,
        "border": 0.05,
    }
    new_background: Share = 0.05
    degradation: NonNegativeFloat = 0.3


class FusionLoop(LoopSettings):
    steps: PositiveInt = 6000
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 5e-4
    weight_decay: NonNegativeFloat = 0
    averaging: Share = 0.99
    validations: PositiveInt = 5


class FusionSettings(Settings):
    preset_folder = "fusion"

    start: Literal["shipped", "imagenet", "random"] | Path = "shipped"
    """The weights to start from. `imagenet` and `random` build `network` anew, with the shipped model as teacher."""
    network: NetworkSettings = NetworkSettings()
    footage: FootageSettings = FootageSettings()
    segmenter: str | None = None
    """S, named as for extraction. By default the starting model's visible head."""
    pose_model: Path | None = None
    """P, used as it is. By default the starting model, after OR-POSE."""
    adapt_pose: bool = True
    pose: PoseSettings = PoseSettings()
    """OR-POSE's settings. Its footage, device and time are this run's."""
    pose2sil: Path | None = None
    """g, a folder from `train pose2sil`. By default the shipped one."""
    labelled: tuple[SetSettings, ...] = ()
    occluders: tuple[Path, ...] = ()
    backgrounds: Path | None = None
    terms: PoiseTerms = PoiseTerms()
    parts: BatchParts = BatchParts()
    losses: LossSettings = LossSettings()
    """`whole` weighs the pasted and the labelled people. The others hold the remaining heads to their labels."""
    views: FusionViews = FusionViews()
    frozen_encoder: Share = 0.6
    """The share of a trained encoder's layers, from the input on, that stays as it is. Raising it speeds steps up."""
    frozen_statistics: bool = True
    """Keep a trained model's batch normalisation statistics, which one camera would skew."""
    held_out: float = Field(default=0.12, ge=0, le=0.5)
    """The share of the footage on which the run checks itself. At 0, the last weights are saved unchecked."""
    loop: FusionLoop = FusionLoop()

    @property
    def is_fresh(self) -> bool:
        return self.start in ("imagenet", "random")

    @property
    def uses_equation_4(self) -> bool:
        return bool(self.parts.filmed and (self.terms.segmentation or self.terms.pose or self.terms.pseudo_labels))

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not (self.uses_equation_4 or self.parts.pasted or (self.labelled and self.parts.labelled)):
            raise ValueError("every term is switched off, so there is nothing to learn from")
        if "network" in self.model_fields_set and not self.is_fresh:
            raise ValueError("a trained model keeps its own shape; to build 'network' anew, add --start imagenet")
        return self
