"""The bones that move a body.

A pose is `[..., len(BONES), 3, 3]`: each bone's rotation relative to its parent. Under identity rotations the person
stands upright with the arms hanging down.
"""

import numpy as np

SIDES = {"left": 1, "right": -1}
"""Each side's direction along X."""

_TRUNK = {"pelvis": "", "spine": "pelvis", "chest": "spine", "neck": "chest", "head": "neck"}
_LIMBS = {
    **{"clavicle": "chest", "upper_arm": "clavicle", "forearm": "upper_arm", "hand": "forearm"},
    **{"thigh": "pelvis", "shin": "thigh", "foot": "shin"},
}
_PARENT = _TRUNK | {
    f"{side}_{name}": parent if parent in _TRUNK else f"{side}_{parent}"
    for side in SIDES
    for name, parent in _LIMBS.items()
}
BONES = tuple(_PARENT)
BONE = {name: index for index, name in enumerate(BONES)}
PARENTS = tuple(BONE.get(parent, -1) for parent in _PARENT.values())

REST_ARM_DEGREES = 45.0
"""Meshes are stored with the arms this far out, from where they deform well both down and overhead."""

_MIRRORED = [*range(len(_TRUNK)), *np.roll(range(len(_TRUNK), len(BONES)), len(_LIMBS))]


def turn(axis: str, degrees: np.ndarray | float) -> np.ndarray:
    """Right-handed rotations `[..., 3, 3]` about "x", "y" or "z"."""
    angle = np.radians(degrees)
    fixed = "xyz".index(axis)
    first, second = (fixed + 1) % 3, (fixed + 2) % 3
    matrix = np.zeros((*np.shape(angle), 3, 3))
    matrix[..., fixed, fixed] = 1
    matrix[..., first, first] = matrix[..., second, second] = np.cos(angle)
    matrix[..., second, first] = np.sin(angle)
    matrix[..., first, second] = -np.sin(angle)
    return matrix


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None] + 1e-12)


def mirror(pose: np.ndarray) -> np.ndarray:
    flip = np.array([-1, 1, 1])
    return pose[..., _MIRRORED, :, :] * flip * flip[:, None]


def orientations(pose: np.ndarray) -> np.ndarray:
    """Each bone's rotation in the world."""
    world = pose.copy()
    for bone, parent in enumerate(PARENTS[1:], 1):
        world[..., bone, :, :] = world[..., parent, :, :] @ pose[..., bone, :, :]
    return world


def move_bones(pose: np.ndarray, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For one pose and the bones' stored start points `[B, 3]`: rotations from the stored mesh, and posed starts."""
    rotations = orientations(pose)
    for side, sign in SIDES.items():
        arm = slice(BONE[f"{side}_upper_arm"], BONE[f"{side}_hand"] + 1)
        clavicle = BONE[f"{side}_clavicle"]
        # The shoulder rises and comes forward with the arm.
        _, rise, reach = -pose[arm.start, :, 1]
        shrug = turn("z", sign * (-8 + 33 * ((1 + rise) / 2) ** 1.5)) @ turn("y", -sign * 10 * reach)
        rotations[clavicle] = rotations[clavicle] @ shrug
        rotations[arm] = rotations[arm] @ turn("z", -sign * REST_ARM_DEGREES)
    posed = heads.astype(float)
    for bone, parent in enumerate(PARENTS[1:], 1):
        posed[bone] = posed[parent] + rotations[parent] @ (heads[bone] - heads[parent])
    return rotations, posed
