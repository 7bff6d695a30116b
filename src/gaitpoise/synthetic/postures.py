"""Poses from anatomical angles: held arms, standing, and the stances of sport.

Angles are `[..., len(BONES), 3]` in degrees: how far each bone swings forward, swings out, and twists outwards.
For the trunk, out is to the person's right and twist to their left. A bent knee is a shin that swings back.
"""

import numpy as np

from gaitpoise.synthetic.chance import pick
from gaitpoise.synthetic.skeleton import BONE, BONES, SIDES, turn

_SIGNS = np.array([{"left": (-1, 1, 1), "right": (-1, -1, -1)}.get(bone.split("_")[0], (1, 1, 1)) for bone in BONES])

HOLDS = {
    "carry": (0, 5, 0, 8),
    "pocket": (-16, 9, -42, 48),
    "call": (38, 12, -18, 145),
    "read": (6, 0, -26, 95),
    "strap": (-6, 2, -26, 135),
    "folded": (22, 2, -72, 102),
    "behind": (-28, 4, -78, 52),
    "akimbo": (-24, 34, -74, 92),
}
"""Arms that do not swing: the upper arm's three angles, and the elbow's bend."""

# Each leg's range of: hip forward, hip out, knee bend.
_SUPPORT = ((-10, 25), (-3, 12), (3, 35))
_STANCES = {
    "ready": (22, (5, 40), ((5, 55), (3, 24), (10, 65)), ((-10, 45), (3, 24), (10, 60))),
    "upright": (18, (-12, 15), ((-12, 22), (-2, 16), (0, 25)), ((-20, 12), (-2, 16), (0, 40))),
    "stride": (20, (-5, 30), ((15, 65), (-4, 14), (5, 65)), ((-38, -5), (-4, 14), (5, 95))),
    "lunge": (9, (0, 40), ((50, 95), (0, 25), (45, 100)), ((-45, -10), (0, 22), (0, 55))),
    "side lunge": (7, (5, 40), ((25, 75), (15, 40), (40, 100)), ((-5, 25), (20, 48), (0, 20))),
    "kick": (7, (-22, 15), ((35, 115), (-12, 40), (0, 70)), _SUPPORT),
    "knee up": (4, (-10, 20), ((60, 110), (-5, 25), (70, 125)), _SUPPORT),
    "back swing": (4, (0, 45), ((-45, -10), (0, 25), (30, 120)), _SUPPORT),
    "squat": (4, (15, 50), ((65, 115), (3, 32), (80, 140)), ((55, 115), (3, 32), (80, 140))),
    "jump": (4, (-20, 20), ((-15, 70), (0, 20), (30, 115)), ((-15, 60), (0, 20), (30, 115))),
    "split": (1.5, (-10, 25), ((60, 110), (0, 12), (0, 15)), ((-75, -35), (0, 15), (0, 50))),
    "straddle": (1.5, (0, 40), ((0, 50), (35, 80), (0, 15)), ((0, 50), (35, 80), (0, 15))),
    "pike": (1, (20, 50), ((40, 90), (0, 10), (0, 15)), ((40, 90), (0, 10), (0, 15))),
}
"""Odds, the range of forward lean, and the two legs, whose angles are measured from the vertical."""

_REACHES = {(8, 45): 38, (45, 90): 32, (90, 130): 15, (130, 172): 15}
"""Odds of how far an athlete's upper arm is raised."""

_LOOSENESS = {
    **{"pelvis": (0.3,) * 3, "spine": (0.4,) * 3, "chest": (0.4,) * 3, "neck": (0.8, 0.4, 1.6), "head": (1, 0.5, 2)},
    **{"clavicle": (0, 0, 0), "upper_arm": (1.3, 0.6, 1.5), "forearm": (1.3, 0, 2), "hand": (1, 1, 1)},
    **{"thigh": (0.8, 0.4, 1), "shin": (0.6, 0, 0), "foot": (1, 1, 1)},
}
_JITTER = np.array([_LOOSENESS[bone.split("_", 1)[-1]] for bone in BONES])


def to_pose(angles: np.ndarray) -> np.ndarray:
    forward, out, twist = np.moveaxis(angles * _SIGNS, -1, 0)
    return turn("x", forward) @ turn("z", out) @ turn("y", twist)


def hold(angles: np.ndarray, side: str, name: str, clearance: float) -> None:
    """Put an arm in one of `HOLDS`, keeping a fifth of its swing."""
    *upper, elbow = HOLDS[name]
    arm = BONE[f"{side}_upper_arm"]
    angles[..., arm, :] = angles[..., arm, :] * [0.2, 0, 0] + upper + [0, clearance, 0]
    angles[..., arm + 1, 0] = elbow


def standing(rng: np.random.Generator, clearance: float) -> np.ndarray:
    """Angles of someone at rest, with the weight more on one leg."""
    angles = np.zeros((len(BONES), 3))
    sway, apart = rng.normal(0, 3), rng.uniform(-2.5, 5)
    angles[BONE["pelvis"], 1], angles[BONE["spine"], 1] = sway, -1.3 * sway
    for side, sign in SIDES.items():
        knee = rng.exponential(3) + 5 * max(0, -sign * sway)
        thigh, arm = BONE[f"{side}_thigh"], BONE[f"{side}_upper_arm"]
        angles[thigh] = knee / 2 + rng.normal(-2, 4), apart - sign * sway, rng.uniform(0, 20)
        angles[thigh + 1, 0], angles[thigh + 2, 0] = -knee, knee - angles[thigh, 0]
        angles[arm], angles[arm + 1, 0] = (rng.normal(-2, 5), clearance, rng.uniform(-30, 5)), rng.uniform(5, 30)
    return angles


def athletic(rng: np.random.Generator) -> np.ndarray:
    """A pose in the middle of some sport: a stance, a turned trunk, and arms that reach anywhere."""
    _, lean, *legs = _STANCES[pick(rng, {name: stance[0] for name, stance in _STANCES.items()})]
    angles, bend = np.zeros((len(BONES), 3)), rng.uniform(*lean)
    angles[BONE["pelvis"]] = 0.6 * bend, rng.normal(0, 6), 0
    angles[[BONE["spine"], BONE["chest"]]] = rng.normal((0.2 * bend, 0, 0), (5, 6, 11))
    angles[[BONE["neck"], BONE["head"]]] = rng.normal((-0.25 * bend, 0, 0), (8, 4, 15))
    for side, ranges in zip(rng.permutation(list(SIDES)), legs, strict=True):
        forward, out, knee = rng.uniform(*np.transpose(ranges))
        thigh = BONE[f"{side}_thigh"]
        angles[thigh] = forward + 0.6 * bend, out, rng.normal(8, 12)
        angles[thigh + 1, 0] = -knee
        angles[thigh + 2, 0] = np.clip(knee - forward, -25, 25) if rng.random() < 0.6 else rng.uniform(-50, 0)
    arms, together = [], rng.random() < 0.3
    for _ in SIDES:
        raised = rng.uniform(*pick(rng, _REACHES))
        bearing = rng.uniform(-25, 160 if raised < 65 else 105)
        twist = rng.normal(np.interp(raised, (30, 100), (-20, 20)), 30)
        arms.append((raised, bearing, twist, rng.triangular(0, 15, 135 if raised < 130 else 95)))
    if together:
        arms[1] = tuple(arms[0] + rng.normal(0, 8, 4))
    for side, arm in zip(SIDES, arms, strict=True):
        angles[BONE[f"{side}_forearm"]] = abs(arm[3]), 0, rng.normal(-15, 25)
        angles[BONE[f"{side}_hand"]] = rng.normal(0, (10, 18, 10))
    pose = to_pose(angles)
    for (side, sign), (raised, bearing, twist, _) in zip(SIDES.items(), arms, strict=True):
        swing = turn("y", sign * bearing) @ turn("x", -raised) @ turn("y", -sign * bearing)
        pose[BONE[f"{side}_upper_arm"]] = swing @ turn("y", sign * twist)
    return pose


def jitter(rng: np.random.Generator, pose: np.ndarray, degrees: float) -> np.ndarray:
    """Disturb every joint a little. Knees and elbows stay hinges."""
    return pose @ to_pose(rng.normal(0, degrees * _JITTER))
