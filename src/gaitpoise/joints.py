"""The COCO-17 joint set, and how other data sets' joints map onto it. Left and right are the person's own."""

import numpy as np

_PAIRED = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
NAMES = ("nose", *(f"{side}_{part}" for part in _PAIRED for side in ("left", "right")))
INDEX = {name: index for index, name in enumerate(NAMES)}

MIRRORED = (0, *(index + 1 if index % 2 else index - 1 for index in range(1, len(NAMES))))
"""The joint that each joint becomes in a mirrored picture."""

LIMBS = tuple(range(INDEX["left_shoulder"], len(NAMES)))
"""The twelve joints from shoulders to ankles, which every pose data set labels."""

SKELETON = (
    *((15, 13), (13, 11), (16, 14), (14, 12), (11, 12), (5, 11), (6, 12), (5, 6), (5, 7), (6, 8)),
    *((7, 9), (8, 10), (1, 2), (0, 1), (0, 2), (1, 3), (2, 4), (3, 5), (4, 6)),
)
"""Pairs of joints that COCO draws a line between."""

LAYOUTS: dict[str, dict[str, int]] = {
    "lsp": {
        **{"right_ankle": 0, "right_knee": 1, "right_hip": 2, "left_hip": 3, "left_knee": 4, "left_ankle": 5},
        **{"right_wrist": 6, "right_elbow": 7, "right_shoulder": 8},
        **{"left_shoulder": 9, "left_elbow": 10, "left_wrist": 11},
    },
    # SMPL's order, but SURREAL's pictures are mirror images: what SMPL calls left is seen as the person's right.
    "surreal": {
        **{"right_hip": 1, "right_knee": 4, "right_ankle": 7, "left_hip": 2, "left_knee": 5, "left_ankle": 8},
        **{"right_shoulder": 16, "right_elbow": 18, "right_wrist": 20},
        **{"left_shoulder": 17, "left_elbow": 19, "left_wrist": 21},
    },
    "human36m": {
        **{"right_hip": 1, "right_knee": 2, "right_ankle": 3, "left_hip": 6, "left_knee": 7, "left_ankle": 8},
        **{"left_shoulder": 17, "left_elbow": 18, "left_wrist": 19},
        **{"right_shoulder": 25, "right_elbow": 26, "right_wrist": 27},
    },
}
"""For each foreign layout, the index at which it keeps each COCO joint that it has."""


def to_coco(points: np.ndarray, layout: str) -> np.ndarray:
    """Turn `[..., K, 2]` points of a foreign layout into float32 `[..., 17, 3]`: x, y, and 1 where labelled."""
    joints = np.zeros((*points.shape[:-2], len(NAMES), 3), np.float32)
    for name, index in LAYOUTS[layout].items():
        joints[..., INDEX[name], :2] = points[..., index, :2]
        joints[..., INDEX[name], 2] = 1
    return joints
