"""A figure walking in a straight line."""

import numpy as np

from gaitpoise.synthetic.figure import Figure
from gaitpoise.synthetic.mesh import Mesh
from gaitpoise.synthetic.postures import hold, to_pose
from gaitpoise.synthetic.skeleton import turn
from gaitpoise.synthetic.walk import Gait


def stroll(
    figure: Figure,
    gait: Gait,
    times_s: np.ndarray,
    phase: float = 0.0,
    heading: float = 0.0,
    through: tuple[float, float, float] = (0, 0, 0),
) -> list[tuple[Mesh, np.ndarray]]:
    """The mesh and joints at each time. At time 0 the figure is at `through`. Heading 0 is +Z, and 90 degrees +X."""
    cycles, facing = times_s * gait.cycles_per_s, turn("y", heading)
    angles = gait.angles(phase + cycles, figure.arm_clearance)
    if figure.outfit.bag == "hand":
        hold(angles, figure.outfit.bag_side, "carry", figure.arm_clearance)
    poses = to_pose(angles)
    poses[:, 0] = facing @ poses[:, 0]
    sideways = 0.015 * np.sin(2 * np.pi * (phase + cycles))
    path = through + np.outer(cycles * gait.stride_m(figure.body), facing[:, 2]) + np.outer(sideways, facing[:, 0])
    return [figure.pose(pose, position) for pose, position in zip(poses, path, strict=True)]
