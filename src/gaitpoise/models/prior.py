"""OR-POSE's pose prior: how far a 2D skeleton is from those that a body can take."""

from itertools import pairwise
from pathlib import Path

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from gaitpoise.joints import INDEX
from gaitpoise.models.folder import SHIPPED, load_weights, read_config
from gaitpoise.settings import Settings

SHIPPED_PRIOR = SHIPPED / "prior"
LIMBS, LINKS = 4, 3
_CHAINS = [
    [INDEX[f"{side}_{part}"] for part in parts]
    for parts in (("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle"))
    for side in ("left", "right")
]
_SHORTEST = 0.15
"""A bone below this share of the mean length points at the camera. Its direction is noise, so its vector fades."""


def bone_vectors(points: Tensor) -> Tensor:
    """Equation 5. From joints `[N, 17, 2+]` to directions `[N, 4, 3, 2]`: three bones from the neck down each limb.

    The neck is the mid-shoulder. Directions are measured against the spine, so a turned picture gives the same ones.
    """
    chains = points[:, _CHAINS, :2].float()
    neck, pelvis = chains[:, :2, 0].mean(1), chains[:, 2:, 0].mean(1)
    bones = chains.diff(dim=2, prepend=neck[:, None, None].expand(-1, LIMBS, 1, 2))
    squares = bones.square().sum(3, keepdim=True)
    floor = _SHORTEST**2 * squares.detach().mean((1, 2), keepdim=True) + 1e-6
    spine = pelvis - neck + 1e-6
    return turn(bones * (squares + floor).rsqrt(), -torch.atan2(spine[:, 1], spine[:, 0])[:, None, None])


def turn(vectors: Tensor, angles: Tensor) -> Tensor:
    """Rotate `[..., 2]` by `angles` `[...]`, in radians."""
    (x, y), cos, sin = vectors.unbind(-1), angles.cos(), angles.sin()
    return torch.stack([cos * x - sin * y, sin * x + cos * y], -1)


class PriorShape(Settings):
    features: PositiveInt = 12
    """Of each bone, after its encoder."""
    width: PositiveInt = 192
    """Of the decoder."""


class PosePrior(nn.Module):
    """Equation 6. Two layers encode each bone with its parent's features, and five decode them all to a distance."""

    def __init__(self, settings: PriorShape) -> None:
        super().__init__()
        self.settings = settings
        features, width = settings.features, settings.width
        self.links = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(LIMBS * (2 + features * (link > 0)), LIMBS * 2 * features, 1, groups=LIMBS),
                nn.SiLU(),
                nn.Conv1d(LIMBS * 2 * features, LIMBS * features, 1, groups=LIMBS),
            )
            for link in range(LINKS)
        )
        sizes = pairwise([LIMBS * LINKS * features, *[width] * 4])
        hidden = (layer for pair in sizes for layer in (nn.Linear(*pair), nn.SiLU()))
        self.decoder = nn.Sequential(nn.LayerNorm(LIMBS * LINKS * features), *hidden, nn.Linear(width, 1))

    def forward(self, bones: Tensor) -> Tensor:
        """From `bone_vectors` to `[N]`: about 0 for a plausible pose, and more for others."""
        features: list[Tensor] = []
        for link, bone in zip(self.links, bones.unbind(2), strict=True):
            encoded = link(torch.cat([bone, *features[-1:]], 2).flatten(1)[..., None])
            features.append(encoded.reshape(len(bones), LIMBS, -1))
        return functional.softplus(self.decoder(torch.cat(features, 2).flatten(1))[:, 0].float(), beta=10)


def load_prior(folder: Path | None = None) -> PosePrior:
    """The prior in `folder`, or the shipped one, frozen."""
    folder = folder or SHIPPED_PRIOR
    prior = PosePrior(PriorShape.load(**read_config(folder, "prior")["network"]))
    load_weights(folder, prior)
    return prior.eval().requires_grad_(False)
