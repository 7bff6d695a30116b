"""COCO and MOTChallenge labels of rendered people."""

from pathlib import Path
from typing import Any

import numpy as np

from gaitpoise.datasets import coco
from gaitpoise.geometry import mask_box, to_xywh
from gaitpoise.settings import Settings
from gaitpoise.synthetic.camera import Camera
from gaitpoise.synthetic.render import Sprite

_BURIED_M = np.array([0.04] * 3 + [0.06] * 2 + [0.15] * 2 + [0.11] * 4 + [0.2] * 2 + [0.14] * 4)
"""How far under the surface each joint may lie and still count as in view."""


def keypoints(joints: np.ndarray, camera: Camera, sprite: Sprite, *in_front: Sprite) -> np.ndarray:
    """`[17, 3]`: x, y, and COCO's flag, which is 1 for a hidden joint and 2 for one in view."""
    points = camera.project(joints)
    hidden = np.any([sprite.hides(points, _BURIED_M), *(other.hides(points) for other in in_front)], 0)
    return np.column_stack([points[:, :2], 2 - hidden])


def annotate(mask: np.ndarray, points: np.ndarray) -> dict[str, Any]:
    """One person's annotation, without its ids. `whole` says that the mask has the entire body."""
    return {
        "category_id": 1,
        "iscrowd": 0,
        "whole": True,
        "bbox": to_xywh(mask_box(mask)).tolist(),
        **coco.encode_mask(mask),
        "num_keypoints": len(points),
        "keypoints": [value for x, y, flag in points.tolist() for value in (round(x, 1), round(y, 1), int(flag))],
    }


def mot_row(frame: int, track: int, mask: np.ndarray, visible: float = 1.0) -> str:
    """A line of ground truth in MOT16's columns: the whole body's box, flag, class and visible fraction."""
    box = ",".join(f"{value:.0f}" for value in to_xywh(mask_box(mask)))
    return f"{frame},{track},{box},1,1,{visible:.3f}\n"


def write_coco(path: Path, images: list[dict[str, Any]], annotations: list[dict[str, Any]], settings: Settings) -> None:
    info = {"description": "People rendered by gaitpoise", "version": "1", "settings": settings.model_dump()}
    coco.write_coco(path, info, images, annotations)
