"""Where things lie on a body: the landmarks and chart frames that tailoring and painting agree on."""

from enum import IntEnum

import numpy as np

from gaitpoise.joints import INDEX
from gaitpoise.synthetic.body import Body
from gaitpoise.synthetic.mesh import wrap
from gaitpoise.synthetic.skeleton import BONE, BONES, REST_ARM_DEGREES, SIDES, turn


class Chart(IntEnum):
    TORSO, LEG, ARM, HEAD, HAIR, HAT, COLLAR, BAG = range(8)


_PARTS = {
    **{f"{side}_{bone}": f"{side}_arm" for side in SIDES for bone in ("upper_arm", "forearm", "hand")},
    **{f"{side}_{bone}": f"{side}_leg" for side in SIDES for bone in ("thigh", "shin", "foot")},
    **{"head": "head"},
}
PARTS = ("torso", *dict.fromkeys(_PARTS.values()))
_MEMBERSHIP = np.array([[_PARTS.get(bone, "torso") == part for part in PARTS] for bone in BONES], np.float32)

_HAIRLINES = {
    "shaved": (0.075, 0.06, 0.0, -0.04, -0.06),
    "short": (0.06, 0.045, 0.0, -0.055, -0.075),
    "curly": (0.05, 0.04, -0.02, -0.07, -0.08),
    "bun": (0.06, 0.045, 0.0, -0.05, -0.07),
    "ponytail": (0.06, 0.045, -0.01, -0.05, -0.07),
    "bob": (0.045, 0.03, -0.11, -0.13, -0.13),
    "long": (0.06, 0.03, -0.2, -0.27, -0.31),
    "hood": (0.07, 0.04, -0.17, -0.19, -0.19),
}
"""Heights above the eyes at which hair ends: at the forehead, temple, ear, behind the ear and at the nape."""


class Layout:
    def __init__(self, body: Body) -> None:
        self.body = body
        self.hip, self.knee, self.ankle = (body.level(f"left_{bone}") for bone in ("thigh", "shin", "foot"))
        self.shoulder, self.neck = body.level("left_upper_arm"), body.level("neck")
        self.waist = self.hem(-0.22)
        self.eyes = float(body.joints[INDEX["left_eye"], 1])
        self.scale = body.height / 1.72
        owner = (body.weights @ _MEMBERSHIP)[body.faces].sum(1).argmax(1)
        self.faces = {part: body.faces[owner == index] for index, part in enumerate(PARTS)}
        arm = body.heads[BONE["left_upper_arm"] : BONE["left_hand"] + 1]
        self._arm = self.local(arm, "left_arm")[:, 1]
        whole, head = (body.height, 0.0), (body.height + 0.05, body.height - 0.45)
        self.spans = dict.fromkeys(Chart, head) | {Chart.TORSO: whole, Chart.LEG: whole, Chart.ARM: (0.15, -0.85)}

    def hem(self, place: float) -> float:
        """The height of a place on the leg."""
        heights = [2 * self.hip - self.knee, self.hip, self.knee, self.ankle, 2 * self.ankle - self.knee]
        return float(np.interp(place, range(-1, 4), heights))

    def cuff(self, place: float) -> float:
        """The height, in an arm's frame, of a place on the arm."""
        return float(np.interp(place, range(4), [*self._arm, 2 * self._arm[2] - self._arm[1]]))

    def hairline(self, style: str, angles: np.ndarray) -> np.ndarray:
        return self.eyes + self.scale * np.interp(np.abs(angles), (0, 0.85, 1.35, 2.2, np.pi), _HAIRLINES[style])

    def frame(self, part: str) -> tuple[np.ndarray, np.ndarray]:
        """The origin and rotation of the frame in which a part stands upright around Y."""
        side, _, kind = part.rpartition("_")
        heads = self.body.heads
        if kind == "arm":
            return heads[BONE[f"{side}_upper_arm"]], turn("z", SIDES[side] * REST_ARM_DEGREES)
        if kind == "leg":
            return heads[BONE[f"{side}_thigh"]] * [1, 0, 1] + [0, 0, 0.015], np.eye(3)
        depth = self.body.joints[INDEX["left_ear"], 2] if kind == "head" else heads[BONE["neck"], 2] + 0.01
        return np.array([0, 0, depth]), np.eye(3)

    def local(self, points: np.ndarray, part: str) -> np.ndarray:
        origin, rotation = self.frame(part)
        return (points - origin) @ rotation

    def texels(self, points: np.ndarray, faces: np.ndarray, part: str, chart: Chart | None = None) -> np.ndarray:
        """Texels of a surface on a part. Both arms share one chart, as do both legs, with the outside at +pi/2."""
        side, _, kind = part.rpartition("_")
        chart = chart or Chart[kind.upper()]
        return wrap(self.local(points, part) * [SIDES.get(side, 1), 1, 1], faces, chart, self.spans[chart])
