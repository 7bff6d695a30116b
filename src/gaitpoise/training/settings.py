"""Settings that every kind of training shares."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from gaitpoise.occlusion.random import Kind
from gaitpoise.settings import DeviceName, Settings

Share = Annotated[float, Field(ge=0, le=1)]

NO_BEARING: Any = {"loop": {"device", "processes", "compile", "minutes"}}
"""The settings that a resumed run may change, in the form of pydantic's `exclude`."""


class LoopSettings(Settings):
    steps: PositiveInt = 20_000
    minutes: PositiveFloat | None = None
    """A budget for the whole command. The schedule is fitted into it if `steps` would take longer."""
    batch_size: PositiveInt = 32
    optimizer: Literal["adamw", "sgd"] = "adamw"
    """`sgd` has momentum 0.9, and decays biases and scales too."""
    learning_rate: PositiveFloat = 5e-4
    encoder_rate: NonNegativeFloat = 0.5
    """The pretrained encoder's share of the learning rate."""
    weight_decay: NonNegativeFloat = 0.05
    largest_gradient: PositiveFloat | None = 5
    """The norm that gradients are clipped to."""
    schedule: Literal["cosine", "steps"] = "cosine"
    milestones: tuple[Share, ...] = ()
    """With the `steps` schedule, the shares of the run after which the rate falls to a tenth."""
    averaging: Share = 0.998
    """The decay of the moving average of the weights."""
    kept: Literal["average", "network"] = "average"
    """Which is validated and saved. An average that is kept decays faster at first, so as not to lag behind."""
    validations: PositiveInt = 8
    seed: NonNegativeInt = 0
    device: DeviceName = "auto"
    processes: PositiveInt = 1
    """Each has a GPU, or a share of the cores, and draws a batch of its own, so a step sees this many batches."""
    compile: bool = False
    """Use `torch.compile`, which costs about a minute at the start and pays in long GPU runs."""


class LossSettings(Settings):
    """The weight of each head's supervised loss. At 0, the head gets no supervision."""

    visible: NonNegativeFloat = 3
    whole: NonNegativeFloat = 6
    joints: NonNegativeFloat = 1
    box: NonNegativeFloat = 8
    presence: NonNegativeFloat = 0.5
    squared_heatmaps: bool = False
    """OR-POSE's equation 1 as written, in place of the divergence, which learns faster."""


class ViewSettings(Settings):
    """How crops are varied. A share is the part of each batch that gets the treatment; treatments add up."""

    rotation_deg: NonNegativeFloat = 25
    """The spread of the wider rotations. Most views get far less, and a few far more."""
    stretch: NonNegativeFloat = 0.05
    mirror: Share = 0.5
    box_noise: NonNegativeFloat = 0.03
    """How far each side of the box strays, as a share of the person's length."""
    box_drift: Share = 0.2
    """Boxes that lag behind the person, as when a track is carried between detections."""
    visible_box: Share = 0.25
    """Boxes that shrink to the visible part."""
    upper_body_box: Share = 0.05
    """Legs behind a wall, with a box, and hence a crop, that ends at it."""
    occluders: dict[Kind, Share] = {
        "object": 0.27,
        "patch": 0.14,
        "wall": 0.11,
        "pole": 0.11,
        "railing": 0.02,
        "border": 0.07,
    }
    person_in_front: Share = 0.12
    person_behind: Share = 0.2
    new_background: Share = 0.2
    empty: Share = 0.05
    """Boxes with nobody in them."""
    degradation: NonNegativeFloat = 1
    """The strength of colour changes, grey, blur, low resolution and noise."""

    def unoccluded(self) -> Self:
        """These settings with the person always in full view."""
        return self.model_copy(update={"occluders": {}, "upper_body_box": 0, "person_in_front": 0, "empty": 0})
