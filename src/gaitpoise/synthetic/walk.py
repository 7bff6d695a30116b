"""A parametric gait cycle. Phase 0 is the left heel strike, and phase 1 the next."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy.interpolate import CubicSpline

from gaitpoise.synthetic.body import Body
from gaitpoise.synthetic.postures import to_pose
from gaitpoise.synthetic.skeleton import BONE, BONES, SIDES, move_bones


def _cycle(*columns: tuple[float, ...]) -> CubicSpline:
    values = np.transpose(columns)
    return CubicSpline(np.linspace(0, 1, len(values) + 1), np.vstack([values, values[:1]]), bc_type="periodic")


# At each tenth of the cycle: the thigh's angle from the vertical, the knee's bend, and the ankle's lift.
_WALK = _cycle(
    (25, 23, 15, 3, -8, -16, -12, 7, 23, 27),
    (3, 14, 15, 9, 6, 11, 37, 62, 56, 17),
    (-2, -7, 1, 7, 12, 14, -4, -7, 3, 1),
)
_RUN = _cycle(
    (26, 22, 4, -14, -22, -12, 8, 32, 44, 36),
    (18, 40, 36, 18, 26, 62, 92, 92, 58, 22),
    (2, 14, 16, -8, -26, -20, -10, -2, 2, 2),
)


@dataclass(frozen=True)
class Gait:
    """One person's way of walking. Angles are in degrees; the defaults are the population's means."""

    cycles_per_s: float = 0.92
    stride: float = 1.0
    knee_lift: float = 1.0
    crouch: float = 1.0
    toe_out: float = 7.0
    step_width: float = -2.5
    arm_swing: float = 14.0
    arm_imbalance: float = 0.0
    arm_forward: float = -4.0
    arm_out: float = 1.0
    elbow: float = 17.0
    elbow_swing: float = 11.0
    lean: float = 2.5
    stoop: float = 2.0
    head_bow: float = 0.0
    sway: float = 1.5
    hip_drop: float = 2.2
    twist: float = 5.0
    timing: float = 0.0
    """Positive values lengthen the stance and quicken the swing."""

    def varied(self, rng: np.random.Generator, amount: float = 1.0) -> Self:
        """With 1, another person; with about 0.2, the same person on another take."""
        steps = rng.standard_normal(len(_SPREAD)).clip(-2, 2) * amount
        names = (field.name for field in fields(self))
        return type(self)(**{n: getattr(self, n) + step * _SPREAD[n] for n, step in zip(names, steps, strict=True)})

    def angles(self, phase: np.ndarray | float, clearance: float = 6.0, running: float = 0.0) -> np.ndarray:
        """Anatomical angles (see `postures`) at each phase. `running` goes from 0, a walk, past 1 to a sprint."""
        angles = np.zeros((*np.shape(phase), len(BONES), 3))
        turned, lean = 2 * np.pi * np.asarray(phase), self.lean + 7 * running
        roll, yaw = self.hip_drop * np.sin(turned + 0.6), -self.twist * np.cos(turned)

        def put(bone: str, *values: np.ndarray | float) -> None:
            for axis, value in enumerate(values):
                angles[..., BONE[bone], axis] = value

        put("pelvis", lean, roll, yaw)
        put("spine", 0.7 * np.cos(2 * turned), -roll - self.sway * np.sin(turned), -yaw * (0.8 + running))
        put("chest", self.stoop, 0, -yaw * (0.8 + running))
        put("neck", self.head_bow / 2, self.sway * np.sin(turned), yaw * (0.6 + 2 * running))
        put("head", self.head_bow / 2 - lean - self.stoop / 2)
        for side, sign in SIDES.items():
            own = phase + (1 - sign) / 4
            own = own - self.timing * np.sin(np.pi * own) ** 2
            thigh, knee, ankle = np.moveaxis(_RUN(own) * (0.5 + 0.5 * running) if running else _WALK(own), -1, 0)
            thigh = 3 + (thigh - 3) * self.stride + self.crouch / 2
            put(f"{side}_thigh", thigh + lean - 2, self.step_width - sign * roll, self.toe_out - sign * yaw)
            put(f"{side}_shin", -np.maximum(knee * self.knee_lift + self.crouch - 3, -3))
            put(f"{side}_foot", ankle + self.crouch / 2, -self.step_width)
            swing = -sign * np.cos(turned - 0.15) * (1 + sign * self.arm_imbalance)
            upper = self.arm_forward + lean - 14 * running + (self.arm_swing + 20 * running) * swing
            put(f"{side}_upper_arm", upper, clearance + self.arm_out + 5 * running, -12)
            put(f"{side}_forearm", np.maximum(self.elbow + self.elbow_swing * swing + 70 * min(running, 1), 2))
        return angles

    def stride_m(self, body: Body) -> float:
        """The distance per cycle at which the standing foot does not slide."""
        early, late = (
            move_bones(to_pose(self.angles(phase)), body.heads)[1][BONE["left_foot"], 2] for phase in (0.1, 0.4)
        )
        return float(early - late) / 0.3


_SPREAD = {
    **{"cycles_per_s": 0.07, "stride": 0.1, "knee_lift": 0.08, "crouch": 2.5, "toe_out": 5, "step_width": 0.9},
    **{"arm_swing": 5.5, "arm_imbalance": 0.2, "arm_forward": 3.5, "arm_out": 1.5, "elbow": 6, "elbow_swing": 4.5},
    **{"lean": 2, "stoop": 4, "head_bow": 6, "sway": 0.9, "hip_drop": 1.0, "twist": 1.8, "timing": 0.02},
}
"""Standard deviations between people."""
