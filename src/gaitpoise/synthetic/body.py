"""Bare bodies, drawn from the compact body file that `body_builder` makes."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from gaitpoise.assets import ASSETS
from gaitpoise.errors import GaitpoiseError
from gaitpoise.joints import NAMES
from gaitpoise.synthetic.skeleton import BONE, BONES

BODY_FILE = ASSETS / "bodies.npz"
BODY_VERSION = 1


@dataclass(frozen=True)
class Body:
    """One person standing on Y = 0 with straight limbs and the arms held out."""

    vertices: np.ndarray  # float32 [V, 3]
    faces: np.ndarray  # [F, 3], counter-clockwise from outside
    weights: np.ndarray  # float32 [V, B], each bone's share in moving each vertex
    heads: np.ndarray  # [B, 3], where each bone starts
    joints: np.ndarray  # [17, 3], COCO's
    female: bool

    @property
    def height(self) -> float:
        return float(self.vertices[:, 1].max())

    def level(self, bone: str) -> float:
        """The height at which a bone starts."""
        return float(self.heads[BONE[bone], 1])


@cache
def _bank() -> dict[str, np.ndarray]:
    with np.load(BODY_FILE, allow_pickle=False) as file:
        if file["version"] != BODY_VERSION:
            raise GaitpoiseError(f"{BODY_FILE} has version {file['version']}; expected {BODY_VERSION}.")
        return {name: array.astype(np.float32 if array.dtype.kind == "f" else np.intp) for name, array in file.items()}


def sample_body(rng: np.random.Generator) -> Body:
    """A blend of two stored bodies of one sex, so that no two draws are the same."""
    bank = _bank()
    female = bool(rng.integers(2))
    first, second = rng.choice(bank["shapes"][bank["female"] == female], 2, replace=False)
    points = bank["mean"] + np.tensordot(first + rng.uniform(0, 0.25) * (second - first), bank["basis"], 1)
    vertices, heads, joints = np.split(points, [-len(BONES) - len(NAMES), -len(NAMES)])
    points[:, 1] -= vertices[:, 1].min()
    weights = bank["weights"] / bank["weights"].sum(1, keepdims=True)
    return Body(vertices, bank["faces"], weights, heads, joints, female)
