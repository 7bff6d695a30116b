import pytest
import torch

from gaitpoise.training.fusion import losses
from gaitpoise.training.fusion.check import is_better


def gradient(loss, logits, *others):
    logits = logits.clone().requires_grad_()
    loss(logits, *others).backward()
    return logits.grad


@pytest.fixture
def logits():
    return 3 * torch.randn(2, 16, 16, generator=torch.Generator().manual_seed(0))


def test_the_segmenter_raises_its_foreground_and_has_no_say_elsewhere(logits):
    segmented = (torch.arange(16) < 5).float().expand(2, 16, 16)
    found = gradient(losses.segmentation_loss, logits, segmented)
    assert (found[segmented == 1] < 0).all() and (found[segmented == 0] == 0).all()


def test_the_pose_silhouette_pulls_both_ways(logits):
    posed = (torch.arange(16) < 5).float().expand(2, 16, 16)
    assert (gradient(losses.pose_loss, logits, posed).sign() == 1 - 2 * posed).all()


def test_pseudo_labels_are_cross_entropy_on_confident_pixels(logits):
    chances = logits.sigmoid()
    sure = torch.maximum(chances, 1 - chances) > 0.9
    expected = torch.nn.functional.binary_cross_entropy(chances, chances.round(), sure.float())
    assert losses.pseudo_label_loss(logits, 0.9).item() == pytest.approx(expected.item(), rel=1e-4)
    assert ((gradient(losses.pseudo_label_loss, logits, 0.9) != 0) == sure).all()


@pytest.mark.parametrize(
    ("occluded", "clean", "better"), [(83, 95, True), (83, 94, True), (83, 91, False), (79, 99, False), (80, 95, False)]
)
def test_a_model_is_kept_only_for_a_net_gain_under_occlusion(occluded, clean, better):
    assert is_better({"iou_occluded": occluded, "iou_clean": clean}, {"iou_occluded": 80, "iou_clean": 95}) == better
