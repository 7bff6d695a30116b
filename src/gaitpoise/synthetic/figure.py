"""A dressed person who can be put in any pose."""

import numpy as np
from scipy.special import expit

from gaitpoise.joints import NAMES
from gaitpoise.synthetic.body import Body
from gaitpoise.synthetic.layout import Layout
from gaitpoise.synthetic.mesh import Mesh, join_faces, vertex_normals
from gaitpoise.synthetic.painter import Painter
from gaitpoise.synthetic.skeleton import BONE, REST_ARM_DEGREES, SIDES, move_bones, turn, unit
from gaitpoise.synthetic.tailor import HANGING, Tailor
from gaitpoise.synthetic.wardrobe import Outfit

_CARRIERS = {"shoulder": "clavicle", "elbow": "upper_arm", "wrist": "forearm", "knee": "thigh", "ankle": "shin"}


def _carrier(joint: str) -> int:
    side, _, name = joint.partition("_")
    return BONE[f"{side}_{_CARRIERS[name]}" if name in _CARRIERS else "pelvis" if name == "hip" else "head"]


_JOINT_BONES = [_carrier(name) for name in NAMES]


class Figure:
    def __init__(self, body: Body, outfit: Outfit, photo: np.ndarray | None = None, painted: bool = True) -> None:
        """A `photo` may show up on the clothes. Unless `painted`, only the shape can be drawn."""
        self.body, self.outfit = body, outfit
        layout = Layout(body)
        tailor = Tailor(layout, outfit)
        parts = [piece.vertices for piece in tailor.pieces]
        self._vertices = np.concatenate(parts, dtype=np.float32)
        self._faces = join_faces(parts, [piece.faces for piece in tailor.pieces])
        self._normals = vertex_normals(self._vertices, self._faces)
        self._texels = np.concatenate([piece.texels for piece in tailor.pieces])
        self._weights = np.concatenate([piece.weights for piece in tailor.pieces], dtype=np.float32)
        self._charts = Painter(layout, outfit, photo).charts if painted else np.empty(0, np.uint8)
        self._hanging = np.flatnonzero((self._weights[:, HANGING] > 0) & (self._vertices[:, 1] < layout.hip))
        ball = body.heads[BONE["left_foot"], 2] + 0.125 * layout.scale
        self._bears_weight = (self._vertices[:, 1] > layout.ankle) | (self._vertices[:, 2] < ball)
        overhang = tailor.half_width + 0.035 - body.heads[BONE["left_upper_arm"], 0]
        self.arm_clearance = float(np.degrees(np.arctan2(overhang, layout.shoulder - layout.hip)))
        """How far out, in degrees, a hanging arm must be to pass the hips."""

    def pose(self, pose: np.ndarray, position: np.ndarray | tuple[float, ...] = (0, 0, 0)) -> tuple[Mesh, np.ndarray]:
        """The mesh and the joints `[17, 3]`, with the pelvis above `position` and the lowest point level with it."""
        transforms = self._transforms(pose)
        blended = (self._weights @ transforms.reshape(-1, 12)).reshape(-1, 3, 4)
        vertices, normals = _apply(blended, self._vertices), np.einsum("vij,vj->vi", blended[..., :3], self._normals)
        vertices[self._hanging] += self._pushed_by_legs(transforms)
        joints = _apply(transforms[_JOINT_BONES], self.body.joints)
        floor = vertices[self._bears_weight, 1].min()
        vertices[:, 1] = vertices[:, 1].clip(floor)  # which bends the toes
        shift = np.asarray(position, np.float32) - np.array([0, floor, 0], np.float32)
        return Mesh(vertices + shift, unit(normals), self._faces, self._texels, self._charts), joints + shift

    def _transforms(self, pose: np.ndarray) -> np.ndarray:
        """float32 `[B + 2, 3, 4]`: from the stored mesh to the posed one, for the body's bones and the tailor's two."""
        heads, side = self.body.heads, self.outfit.bag_side
        rotations, posed = move_bones(pose, heads)
        thighs, hand = [BONE[f"{side}_thigh"] for side in SIDES], BONE[f"{side}_hand"]
        left, _, right = np.linalg.svd(rotations[0] + rotations[thighs].sum(0))
        heading = turn("y", np.degrees(np.arctan2(-rotations[0, 2, 0], rotations[0, 0, 0])))
        grip = turn("z", SIDES[side] * REST_ARM_DEGREES) @ [0, -0.085, 0]
        posed = np.vstack([posed, posed[thighs].mean(0), posed[hand] + rotations[hand] @ grip])
        heads = np.vstack([heads, heads[thighs].mean(0), heads[hand] + grip])
        rotations = np.concatenate([rotations, [left @ right, heading]])
        shifts = posed - np.einsum("bij,bj->bi", rotations, heads)
        return np.concatenate([rotations, shifts[..., None]], -1, dtype=np.float32)

    def _pushed_by_legs(self, transforms: np.ndarray) -> np.ndarray:
        """How far hanging cloth moves: each vertex follows whichever leg reaches further its way."""
        rest = self._vertices[self._hanging]
        on_shin = 0.6 * (rest[:, 1:2] < self.body.level("left_shin"))
        moves = []
        for side in SIDES:
            thigh, shin = (transforms[BONE[f"{side}_{bone}"]] - transforms[HANGING] for bone in ("thigh", "shin"))
            axis = self.body.heads[BONE[f"{side}_shin"]] * [1, 0, 1] + rest * [0, 1, 0]
            moves.append((1 - on_shin) * _apply(thigh, axis) + on_shin * _apply(shin, axis))
        outward = unit(rest * [1, 0, 1])
        lead = np.einsum("vi,vi->v", outward @ transforms[HANGING, :, :3].T, moves[0] - moves[1])
        left = expit(lead / 0.04 + 3 * outward[:, 0])[:, None]
        return 0.9 * (left * moves[0] + (1 - left) * moves[1])


def _apply(transforms: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.einsum("...ij,...j->...i", transforms[..., :3], points) + transforms[..., 3]
