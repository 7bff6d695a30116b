import re
import tarfile

import numpy as np
import pytest

from gaitpoise.synthetic.body import sample_body
from gaitpoise.synthetic.bvh import read_bvh
from gaitpoise.synthetic.mocap import read_pose_bank, retarget
from gaitpoise.synthetic.skeleton import BONE, mirror, move_bones, orientations, unit


@pytest.fixture(scope="module")
def kick(shared):
    with tarfile.open(shared / "data" / "cmu-mocap" / "other.tar.xz") as archive:
        return archive.extractfile("other/135_04.bvh").read().decode()


def bank(tmp_path, text, encoding="utf-8"):
    (tmp_path / "CLIP.BVH").write_text(text, encoding)
    return read_pose_bank([tmp_path])


def test_limbs_point_as_they_were_captured(kick, tmp_path):
    (tmp_path / "kick.bvh").write_text(kick)
    motion = read_bvh(tmp_path / "kick.bvh")
    ours = -orientations(retarget(motion, "kick"))[..., 1]
    chains = {
        "left_thigh": "LeftUpLeg LeftLeg",
        "right_shin": "RightLeg RightFoot",
        "left_forearm": "LeftForeArm LeftHand",
    }
    ends = [[motion.positions[:, motion.names.index(name)] for name in chain.split()] for chain in chains.values()]
    theirs, ours = np.stack([unit(end - start) for start, end in ends], 1), ours[:, [BONE[bone] for bone in chains]]
    # Only the heading may differ, which changes neither heights nor handedness.
    assert np.allclose(ours[..., 1], theirs[..., 1], atol=1e-4)
    assert np.allclose(np.linalg.det(ours), np.linalg.det(theirs), atol=1e-4)


def test_a_mirrored_pose_puts_the_bones_on_the_other_side(kick, tmp_path):
    pose, heads = bank(tmp_path, kick)[3], sample_body(np.random.default_rng(0)).heads
    plain, mirrored = (move_bones(each, heads)[1] for each in (pose, mirror(pose)))
    for end in ("hand", "foot"):
        assert np.allclose(mirrored[BONE[f"left_{end}"]], plain[BONE[f"right_{end}"]] * [-1, 1, 1], atol=0.01)


NAMINGS = {
    "mixamo": lambda side, part: f"mixamorig:{side}{part}",
    "blender": lambda side, part: f"{part.lower()}.{side[0]}",
    "poser": lambda side, part: side[0].lower() + part,
    "biped": lambda side, part: f"Bip01 {side[0]} {part}",
    "smpl": lambda side, part: f"{side[0]}_" + {"Hand": "Wrist", "Foot": "Ankle", "FingerBase": "Hand"}.get(part, part),
}


@pytest.mark.parametrize("naming", NAMINGS)
def test_other_namings_give_the_same_poses(kick, tmp_path, naming):
    renamed = re.sub(r"(Left|Right)(\w+)", lambda match: NAMINGS[naming](*match.groups()), kick)
    assert np.array_equal(bank(tmp_path, renamed.replace("\n", "\n\n"), "utf-8-sig"), bank(tmp_path, kick))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: "", "does not start with HIERARCHY"),
        (lambda text: text[:900], "no MOTION section"),
        (lambda text: text[: len(text) // 2], "cut off after"),
        (lambda text: text.replace("}", "", 1), "hierarchy is incomplete"),
        (lambda text: text.replace("Xposition", "Xscale"), "unknown channel 'xscale'"),
        (lambda text: text.replace("CHANNELS 6 Xposition", "CHANNELS 5"), "96 values for 95 channels"),
        (lambda text: text.replace("LeftFoot", "Joint7"), "left ankle or foot"),
        (lambda text: re.sub("OFFSET.*", "OFFSET 0 0 0", text), "limbs of no length"),
        (lambda text: re.sub("OFFSET.*", "OFFSET nan 0 0", text), "not finite"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(cli, kick, tmp_path, spoil, message):
    (tmp_path / "bad.bvh").write_text(spoil(kick))
    printed = cli("synth", "people", "-o", tmp_path / "out", "--bvh", tmp_path / "bad.bvh", status=1)
    assert "bad.bvh" in printed and message in printed
    assert not (tmp_path / "out").exists()


def test_captured_motion_changes_the_stills(cli, kick, tmp_path):
    (tmp_path / "kick.bvh").write_text(kick)
    for name, flags in (("own", ()), ("captured", ("--bvh", tmp_path / "kick.bvh"))):
        cli("synth", "people", "-o", tmp_path / name, "--count", 12, "--athletic", 1, "--workers", 1, *flags)
    assert (tmp_path / "own" / "annotations.json").read_text() != (
        tmp_path / "captured" / "annotations.json"
    ).read_text()


def test_a_clip_with_z_up_gives_the_same_poses(kick, tmp_path):
    hierarchy, motion = kick.split("MOTION")
    stage = "ROOT Stage { OFFSET 0 0 0 CHANNELS 1 Xrotation JOINT"
    rows = re.sub(r"(?m)^(?=[-\d])", "90 ", motion)
    turned = bank(tmp_path, hierarchy.replace("ROOT", stage) + "}\nMOTION" + rows)
    assert np.allclose(turned, bank(tmp_path, kick), atol=1e-4)
