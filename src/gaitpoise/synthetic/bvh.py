"""Reads BVH motion capture files."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from gaitpoise.errors import GaitpoiseError
from gaitpoise.synthetic.skeleton import turn

_CHANNELS = {axis + kind for axis in "xyz" for kind in ("position", "rotation")}
_SETTLING_S = 0.1
"""Clips often open with an added T-pose and a glitch or two."""


@dataclass(frozen=True)
class Motion:
    """Every joint in the world, in the file's axes and units."""

    names: list[str]
    parents: list[int]
    positions: np.ndarray  # [T, J, 3]
    rotations: np.ndarray  # [T, J, 3, 3]


@dataclass
class _Joint:
    name: str
    parent: int
    offset: list[float] = field(default_factory=lambda: [0.0] * 3)
    channels: list[str] = field(default_factory=list)


def read_bvh(path: Path, fps: float = 10) -> Motion:
    """Read about `fps` frames for each second of a clip."""
    lines = [line for line in path.read_text("utf-8-sig", "replace").splitlines() if line.strip()]
    try:
        if not lines or lines[0].split()[0].upper() != "HIERARCHY":
            raise ValueError("it does not start with HIERARCHY")
        split = next((number for number, line in enumerate(lines) if line.strip().upper() == "MOTION"), None)
        if split is None:
            raise ValueError("it has no MOTION section")
        joints = _read_hierarchy(iter(" ".join(lines[:split]).replace("{", " { ").replace("}", " } ").split()))
        values = _read_frames(lines[split + 1 :], sum(len(joint.channels) for joint in joints), fps)
    except ValueError as error:
        raise GaitpoiseError(f"{path} is not a usable BVH file: {error}.") from None

    positions, rotations = np.zeros((len(values), len(joints), 3)), np.zeros((len(values), len(joints), 3, 3))
    columns = iter(values.T)
    for index, joint in enumerate(joints):
        offset, rotation = np.tile(joint.offset, (len(values), 1)), np.eye(3)
        for channel in joint.channels:
            if channel.endswith("position"):
                offset[:, "xyz".index(channel[0])] = next(columns)
            else:
                rotation = rotation @ turn(channel[0], next(columns))
        if joint.parent >= 0:
            above = rotations[:, joint.parent]
            offset, rotation = positions[:, joint.parent] + np.einsum("tij,tj->ti", above, offset), above @ rotation
        positions[:, index], rotations[:, index] = offset, rotation
    return Motion([joint.name for joint in joints], [joint.parent for joint in joints], positions, rotations)


def _read_hierarchy(words: Iterator[str]) -> list[_Joint]:
    joints: list[_Joint] = []
    inside = -1
    for word in map(str.upper, words):
        if word in ("ROOT", "JOINT", "END"):
            name = " ".join(iter(lambda: next(words, "{"), "{"))
            joints.append(_Joint(name, inside))
            inside = len(joints) - 1
        elif word in ("OFFSET", "CHANNELS", "}") and inside < 0:
            raise ValueError(f"'{word}' stands outside any joint")
        elif word == "OFFSET":
            joints[inside].offset = [float(next(words, "")) for _ in range(3)]
        elif word == "CHANNELS":
            joints[inside].channels = [next(words, "").lower() for _ in range(min(int(next(words, "")), 9))]
            if unknown := set(joints[inside].channels) - _CHANNELS:
                raise ValueError(f"joint {joints[inside].name} has the unknown channel '{min(unknown)}'")
        elif word == "}":
            inside = joints[inside].parent
    if inside >= 0 or not joints:
        raise ValueError("its hierarchy is incomplete")
    if not np.isfinite([joint.offset for joint in joints]).all():
        raise ValueError("it has offsets that are not finite")
    return joints


def _read_frames(lines: list[str], channels: int, fps: float) -> np.ndarray:
    if len(lines) < 3 or not all(line.strip().lower().startswith("frame") for line in lines[:2]):
        raise ValueError("MOTION must be followed by 'Frames:', 'Frame Time:' and at least one frame")
    count, step_s, rows = int(lines[0].split(":")[-1]), float(lines[1].split(":")[-1]), lines[2:]
    if not step_s > 0:
        raise ValueError("its frame time is not positive")
    if len(rows) < count:
        raise ValueError(f"it is cut off after {len(rows)} of {count} frames")
    first = min(max(round(_SETTLING_S / step_s), 1), len(rows) - 1)
    kept = {number: rows[number].split() for number in range(first, len(rows), max(round(1 / fps / step_s), 1))}
    for number, row in kept.items():
        if len(row) != channels:
            raise ValueError(f"frame {number + 1} has {len(row)} values for {channels} channels")
    values = np.array(list(kept.values()), float)
    if not np.isfinite(values).all():
        raise ValueError("it holds values that are not finite")
    return values
