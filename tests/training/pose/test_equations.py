import json
import math

import numpy as np
import pytest
import torch

from gaitpoise.datasets.crops import Crops
from gaitpoise.joints import LIMBS
from gaitpoise.models import heatmaps
from gaitpoise.models.prior import bone_vectors, load_prior, turn
from gaitpoise.training.pose import losses
from gaitpoise.training.pose.disturb import align_style, cover_joints
from gaitpoise.training.pose.prior import corrupt
from gaitpoise.training.pose.settings import PseudoLabels


@pytest.fixture(scope="module")
def poses(small):
    return torch.from_numpy(Crops.load(small.people).joints)


def test_the_threshold_is_fixed_or_lowered_to_keep_a_share():
    peaks = np.array([[0.9, 0.1, 0], [0.7, 0.2, 0], [0.5, 0.3, 0], [0.4, 0.4, 0]])
    assert losses.confident(peaks, PseudoLabels(confidence=0.5, least_share=0)).sum(0).tolist() == [3, 0, 0]
    assert losses.confident(peaks, PseudoLabels(confidence=0.5, least_share=0.5)).sum(0).tolist() == [3, 2, 0]


@pytest.mark.parametrize("squared", [False, True])
def test_consistency_counts_confident_disagreement_only(squared):
    logits = heatmaps.draw(torch.tensor([[[30.0, 40]]]), (24, 16)).add(1e-12).log().expand(3, -1, -1, -1)
    agreed, apart, unsure = losses.consistency(
        logits, torch.tensor([[[30.0, 40, 1]], [[20, 60, 1]], [[20, 60, 0]]]), squared
    )
    assert abs(agreed) < 1e-3 and apart > 1 and unsure == 0


def test_the_curriculum_shifts_from_visible_people_to_everyone():
    errors, scores = torch.tensor([1.0, 6.0]), losses.visibility(torch.tensor([800.0, 200.0]))
    assert scores.tolist() == [1, 0.25]
    assert losses.curriculum(errors, scores, 0) == pytest.approx(2)
    assert losses.curriculum(errors, scores, 1) == pytest.approx(2 / math.e + 3.5 * (1 - 1 / math.e))


def test_bones_do_not_depend_on_place_size_or_tilt(poses):
    moved = 3 * turn(poses[..., :2], torch.tensor(2.0)) + 50
    torch.testing.assert_close(bone_vectors(moved), bone_vectors(poses), atol=1e-3, rtol=0)


def test_the_shipped_prior_prefers_real_poses_to_corrupted_ones(poses):
    prior, bones = load_prior(), bone_vectors(poses)
    assert (prior(corrupt(bones, (1,), np.random.default_rng(0))) > prior(bones)).float().mean() > 0.8


def test_the_priors_gradient_makes_heatmaps_more_plausible():
    prior, points = load_prior(), 16 + 96 * torch.rand((8, 17, 2), generator=torch.Generator().manual_seed(0))
    logits = heatmaps.draw(points, (32, 32)).add(1e-6).log().requires_grad_()
    before = losses.anatomy(prior, logits)
    before.backward()
    assert logits.grad[:, LIMBS].abs().sum((2, 3)).all()
    assert losses.anatomy(prior, logits - 0.3 * logits.grad.sign()) < before - 1e-3


def test_a_prior_learns_to_tell_poses_apart(cli, shared, small, tmp_path):
    (tmp_path / "few.yaml").write_text(f"predictions: 16\nsets: [{{path: '{small.people}', held_out: 0.3}}]")
    options = ("--config", tmp_path / "few.yaml", "--model", small.model, "--steps", 150, "--batch-size", 64)
    cli("train", "prior", "-o", tmp_path / "prior", *options)
    assert json.loads((tmp_path / "prior/config.json").read_text())["scores"]["told_apart"] > 65
    assert load_prior(tmp_path / "prior")(torch.randn(5, 4, 3, 2)).min() >= 0
    assert "twelve limb joints" in cli("train", "prior", shared / "data/pennfudan", "-o", tmp_path / "no", status=1)


def test_style_alignment_moves_a_share_of_the_colours():
    images, styles = 40 + 20 * torch.rand(200, 3, 8, 8), 180 + 20 * torch.rand(200, 3, 8, 8)
    shift = (align_style(images, styles, 0.5, np.random.default_rng(0)) - images).mean((1, 2, 3))
    assert 80 < (shift == 0).sum() < 120 and shift.min() >= 0 and 120 < shift.max() < 145


def test_adaptive_occlusion_covers_a_sure_joint_and_nothing_else():
    images, points = torch.rand(2, 3, 64, 32), np.array([[[10.0, 20], [20, 50]]] * 2)
    sure = np.array([[False, True], [False, False]])
    changed = (cover_joints(images, points, sure, 8, np.random.default_rng(0)) != images).any(1)
    assert changed[0, 46:54, 16:24].all() and changed.sum() == 64
