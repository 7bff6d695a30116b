"""Condenses anny's parametric human into the body file. Only this module needs the `synth` extra."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import atomic
from gaitpoise.joints import INDEX, NAMES
from gaitpoise.synthetic.body import BODY_VERSION
from gaitpoise.synthetic.skeleton import BONE, BONES, REST_ARM_DEGREES, SIDES, turn, unit

BODIES, COMPONENTS, TRIANGLES = 1000, 32, 4800

_RIG_NAMES = {
    **{"pelvis": "Hips", "spine": "Spine", "chest": "Spine1", "neck": "Neck", "head": "Head", "clavicle": "Shoulder"},
    **{"upper_arm": "Arm", "forearm": "ForeArm", "hand": "Hand", "thigh": "UpLeg", "shin": "Leg", "foot": "Foot"},
}
_VARIED = {
    **{"stomach-pregnant-incr": 0.2, "buttocks-volume-incr": 0.4, "measure-shoulder-dist-incr": 0.4},
    **{"measure-waist-circ-incr": 0.4, "measure-hips-circ-incr": 0.35, "measure-thigh-circ-incr": 0.35},
    **{"measure-upperleg-height-incr": 0.25, "measure-lowerleg-height-incr": 0.25, "measure-neck-height-incr": 0.3},
    **{"measure-upperarm-length-incr": 0.25, "measure-lowerarm-length-incr": 0.25, "torso-scale-depth-incr": 0.3},
    **{"head-scale-horiz-incr": 0.3, "head-scale-vert-incr": 0.3, "measure-neck-circ-incr": 0.4},
}
"""anny's local changes that matter to an outline, with their standard deviations."""


def build_body_file(path: Path) -> None:
    """Sample bodies from anny, simplify their mesh, and store them as principal components."""
    try:
        import anny
        import fast_simplification
    except ImportError:
        raise GaitpoiseError("Building the body file needs an extra: in the checkout, pip install '.[synth]'") from None

    model = anny.Anny(rig="mixamo", local_changes="default", skinning_method="lbs")
    regressor = anny.KeypointsRegressor.coco(model, list(NAMES)).regression_weights.numpy()
    rig = _Rig(model)

    template, _ = rig.relax(model())
    simple, faces = fast_simplification.simplify(template, model.faces.numpy(), target_count=TRIANGLES)
    nearest = KDTree(template).query(simple)[1]

    rng = np.random.default_rng(0)
    female = np.arange(BODIES) % 2
    rows = []
    for sex in female.tolist():
        changes = {name: float(rng.normal(0, spread)) for name, spread in _VARIED.items()}
        vertices, heads = rig.relax(model(phenotype_kwargs=_phenotype(rng, sex), local_changes_kwargs=changes))
        heads = heads[rig.kept]
        joints = _labelled_joints(regressor @ vertices, heads)
        rows.append(np.concatenate([vertices[nearest] + simple - template[nearest], heads, joints]))
    points = np.array(rows)
    mean = points.mean(0)
    shapes, spread, basis = np.linalg.svd((points - mean).reshape(BODIES, -1), full_matrices=False)
    with atomic(path) as partial, partial.open("wb") as file:
        np.savez_compressed(
            file,
            version=BODY_VERSION,
            mean=mean.astype(np.float32),
            basis=basis[:COMPONENTS].reshape(COMPONENTS, -1, 3).astype(np.float16),
            shapes=(shapes * spread)[:, :COMPONENTS].astype(np.float16),
            female=female.astype(np.uint8),
            faces=faces.astype(np.uint16),
            weights=rig.merged_weights()[nearest].astype(np.float16),
        )


def _phenotype(rng: np.random.Generator, female: int) -> dict[str, float]:
    """Mostly adults of 1.5 to 1.95 m, and one in twelve a child or teenager."""
    return {
        "gender": abs(female - rng.uniform(0, 0.15)),
        "age": rng.uniform(0.4, 0.65) if rng.random() < 1 / 12 else rng.triangular(0.68, 0.77, 1),
        "muscle": rng.beta(2, 2),
        "weight": rng.beta(2.2, 1.4),
        "height": rng.triangular(0.2, 0.38, 0.54),
        "proportions": rng.beta(2, 2),
    }


def _labelled_joints(regressed: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """anny's COCO joints, with the hips set as wide as COCO's labels have them: about 0.65 of the shoulders."""
    joints = regressed.copy()
    for side in SIDES:
        hip = INDEX[f"{side}_hip"]
        joints[hip] = (joints[hip] + heads[BONE[f"{side}_thigh"]]) / 2 + [0, 0, 0.012]
    return joints


class _Rig:
    """anny's skeleton with fingers, which is used once to straighten the limbs and relax the hands."""

    def __init__(self, model: Any) -> None:
        self.index = {label.removeprefix("mixamorig:"): index for index, label in enumerate(model.bone_labels)}
        self.parents = list(model.bone_parents)
        self.weights = np.zeros((len(model.vertex_bone_weights), len(self.parents)))
        rows = np.arange(len(self.weights))[:, None]
        np.add.at(self.weights, (rows, model.vertex_bone_indices.numpy()), model.vertex_bone_weights.numpy())
        sided = (re.findall("^(?:(left|right)_)?(.*)$", bone)[0] for bone in BONES)
        self.kept = [self.index[side.title() + _RIG_NAMES[name]] for side, name in sided]

    def merged_weights(self) -> np.ndarray:
        """Skin weights in which each bone that we lack counts towards its parent."""
        weights = self.weights.copy()
        for bone in reversed(range(len(self.parents))):
            if bone not in self.kept:
                weights[:, self.parents[bone]] += weights[:, bone]
        return weights[:, self.kept]

    def relax(self, output: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        """The vertices and bone starts of anny's output, in our axes and stored pose."""
        upright = turn("x", -90).T
        vertices, heads = (output[key][0].detach().numpy() @ upright for key in ("rest_vertices", "rest_bone_heads"))
        rotations = np.tile(np.eye(3), (len(heads), 1, 1))
        for side, sign in SIDES.items():
            bones = {name.removeprefix(side.title()): i for name, i in self.index.items() if side.title() in name}
            for name, rotation in _relaxed_side({name: heads[i] for name, i in bones.items()}, sign).items():
                rotations[bones[name]] = rotation
        posed = heads.copy()
        for bone, parent in enumerate(self.parents[1:], 1):
            posed[bone] = posed[parent] + rotations[parent] @ (heads[bone] - heads[parent])
        blended = (self.weights @ rotations.reshape(-1, 9)).reshape(-1, 3, 3)
        shifts = self.weights @ (posed - np.einsum("bij,bj->bi", rotations, heads))
        return np.einsum("vij,vj->vi", blended, vertices) + shifts, posed


def _arc(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    return Rotation.align_vectors(unit(target), unit(source))[0].as_matrix()


def _relaxed_side(at: dict[str, np.ndarray], sign: int) -> dict[str, np.ndarray]:
    """World rotations that give one side a vertical leg, a straight arm and loosely closed fingers."""
    down = np.array([0.0, -1, 0])
    along = turn("z", sign * REST_ARM_DEGREES) @ down
    thigh = _arc(at["Leg"] - at["UpLeg"], turn("x", -2) @ down)
    shin = _arc(at["Foot"] - at["Leg"], turn("x", 2) @ down)
    upper = _arc(at["ForeArm"] - at["Arm"], along)
    lower = _arc(upper @ (at["Hand"] - at["ForeArm"]), along) @ upper
    fingers = unit(at["HandMiddle1"] - at["Hand"])
    hand = _arc(lower @ fingers, along) @ lower
    rotations = {"UpLeg": thigh, "Leg": shin, "Arm": upper, "ForeArm": lower, "Hand": hand}
    knuckles = sign * unit(at["HandPinky1"] - at["HandIndex1"])
    for finger in ("Index", "Middle", "Ring", "Pinky"):
        together = _arc(at[f"Hand{finger}2"] - at[f"Hand{finger}1"], at["HandMiddle2"] - at["HandMiddle1"])
        for number, degrees in enumerate((15, 50, 75), 1):
            curl = Rotation.from_rotvec(knuckles * degrees, degrees=True).as_matrix()
            rotations[f"Hand{finger}{number}"] = hand @ curl @ together
    thumb = at["HandThumb3"] - at["HandThumb1"]
    tucked = hand @ _arc(thumb, unit(thumb) + fingers)
    return rotations | {f"HandThumb{number}": tucked for number in (1, 2, 3)}
