"""Turns the user's BVH clips into a bank of varied poses.

Poses are taken from where the joints are, so a file's rest pose, units and bone axes do not matter.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import natural_key
from gaitpoise.synthetic.bvh import Motion, read_bvh
from gaitpoise.synthetic.skeleton import BONE, BONES, PARENTS, SIDES, orientations, turn, unit

BANK_SIZE = 1500

_LIMB_ENDS = {"hand": ("wrist", "hand"), "foot": ("ankle", "foot")}
_HELPER = re.compile("twist|roll")


def find_bvh(paths: Sequence[Path]) -> list[Path]:
    """The BVH files that are named, or lie in the named folders."""
    files: list[Path] = []
    for path in paths:
        found = [file for file in path.rglob("[!.]*") if file.suffix.lower() == ".bvh"] if path.is_dir() else [path]
        if not found:
            raise GaitpoiseError(f"{path} holds no .bvh files.")
        files += sorted(found, key=natural_key)
    return files


def read_pose_bank(paths: Sequence[Path]) -> np.ndarray:
    """Up to `BANK_SIZE` poses, each as unlike the others as can be, from BVH files and folders of them."""
    poses = np.concatenate([retarget(read_bvh(file), str(file)) for file in find_bvh(paths)])
    directions = orientations(poses)[..., 1].reshape(len(poses), -1).astype(np.float32)
    lengths, distances, chosen = (directions**2).sum(1), np.full(len(poses), np.inf), [0]
    while len(chosen) < min(BANK_SIZE, (len(poses) + 1) // 2):
        distances = np.minimum(distances, lengths + lengths[chosen[-1]] - 2 * directions @ directions[chosen[-1]])
        chosen.append(int(distances.argmax()))
    return poses[chosen].astype(np.float32)


def retarget(motion: Motion, source: str) -> np.ndarray:
    """A clip's frames as our poses, all turned to face +Z."""
    joint = _find_joints(motion, source)
    at = {name: motion.positions[:, index] for name, index in joint.items()}
    turned = {name: motion.rotations[:, index] for name, index in joint.items()}
    hips, shoulders = (at[f"left_{name}"] + at[f"right_{name}"] for name in ("thigh", "upper_arm"))
    world = {
        name: _follow(turned[name], _frame(at[f"left_{across}"] - at[f"right_{across}"], shoulders - hips))
        for name, across in (("pelvis", "thigh"), ("chest", "upper_arm"))
    }
    world["spine"] = _nearest_rotation(world["pelvis"] + world["chest"])
    world["head"] = _follow(turned["head"], world["chest"])
    world["neck"] = _nearest_rotation(world["chest"] + world["head"])
    for side in SIDES:
        world[f"{side}_clavicle"] = world["chest"]
        for limb, trunk, bend in (("upper_arm forearm hand", "chest", -1), ("thigh shin foot", "pelvis", 1)):
            upper, lower, end = (f"{side}_{name}" for name in limb.split())
            first, second = unit(at[lower] - at[upper]), unit(at[end] - at[lower])
            # A straight limb does not show its hinge, so the hinge is found in the bone's own axes over the whole clip.
            hinge = bend * np.cross(first, second)
            usual = np.einsum("tji,tj->i", turned[upper], hinge + 0.02 * world[trunk][..., 0])
            hinge = hinge + 0.3 * turned[upper] @ unit(usual)
            world[upper], world[lower] = _frame(hinge, -first), _frame(hinge, -second)
            world[end] = _follow(turned[end], world[lower]) if bend > 0 else world[lower]

    stacked = np.stack([world[bone] for bone in BONES], 1)
    if np.abs(np.linalg.det(stacked) - 1).max() > 0.01:
        raise GaitpoiseError(f"{source} has limbs of no length.")
    pose = np.swapaxes(stacked[:, PARENTS], -1, -2) @ stacked
    z_up = unit(shoulders - hips)[:, 2].mean() > 0.75
    root = turn("x", -90 * z_up) @ world["pelvis"]
    pose[:, BONE["pelvis"]] = turn("y", np.degrees(np.arctan2(root[:, 2, 0], root[:, 0, 0]))) @ root
    return pose


def _frame(across: np.ndarray, up: np.ndarray) -> np.ndarray:
    up = unit(up)
    forward = unit(np.cross(across, up))
    return np.stack([np.cross(up, forward), up, forward], -1)


def _nearest_rotation(matrices: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return left @ right


def _follow(rotations: np.ndarray, target: np.ndarray) -> np.ndarray:
    """A joint's rotations, with its axes changed so that they agree with `target` on average."""
    return rotations @ _nearest_rotation((np.swapaxes(rotations, 1, 2) @ target).sum(0))


def _find_joints(motion: Motion, source: str) -> dict[str, int]:
    """Find the head, hands and feet by name, and the rest from the hierarchy, since names for those disagree."""
    names = [re.sub("[^a-z]", "", re.sub(r"^.*:|^bip\d*|^def", "", name.lower())) for name in motion.names]

    def named(description: str, patterns: list[str]) -> int:
        for pattern in patterns:
            for index, name in enumerate(names):
                if re.fullmatch(pattern, name):
                    return index
        raise GaitpoiseError(
            f"{source} has no joint that is named as a {description}. It has: {', '.join(motion.names)}"
        )

    def ancestors(index: int) -> list[int]:
        parent = motion.parents[index]
        return [] if parent < 0 else [parent, *ancestors(parent)]

    joints = {"head": named("head", [".*head"])}
    for side in SIDES:
        mark = f"({side}|{side[0]})"
        for end, upper, lower in (("hand", "upper_arm", "forearm"), ("foot", "thigh", "shin")):
            patterns = [f"{mark}{word}|{word}{mark}|.*{side}{word}" for word in _LIMB_ENDS[end]]
            index = named(f"{side} {' or '.join(_LIMB_ENDS[end])}", patterns)
            above = [joint for joint in ancestors(index) if not _HELPER.search(names[joint])]
            if len(above) < 3:
                raise GaitpoiseError(f"{source} has no two-part limb above {motion.names[index]}.")
            joints |= {f"{side}_{end}": index, f"{side}_{lower}": above[0], f"{side}_{upper}": above[1]}
    for trunk, limb in (("pelvis", "thigh"), ("chest", "upper_arm")):
        shared = [joint for joint in ancestors(joints[f"left_{limb}"]) if joint in ancestors(joints[f"right_{limb}"])]
        if not shared:
            raise GaitpoiseError(f"{source} has left and right limbs on separate skeletons.")
        joints[trunk] = shared[0]
    return joints
