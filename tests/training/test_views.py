import numpy as np
import pytest
import torch

from gaitpoise.datasets.crops import Crops
from gaitpoise.datasets.person import Person
from gaitpoise.joints import INDEX
from gaitpoise.occlusion.random import Occluders
from gaitpoise.training.sampling import Pool
from gaitpoise.training.settings import ViewSettings
from gaitpoise.training.views import draw_views, move_joints

LEFT, RIGHT = INDEX["left_shoulder"], INDEX["right_shoulder"]


@pytest.fixture(scope="module")
def draw(tmp_path_factory):
    """Views of a white block on black, with its left shoulder on the picture's right."""
    mask, joints = np.zeros((400, 400), bool), np.zeros((17, 3), np.float32)
    mask[100:300, 160:240] = True
    joints[[LEFT, RIGHT]] = (230, 140, 1), (170, 140, 1)
    image = np.dstack([mask * np.uint8(255)] * 3)
    person = Person(tmp_path_factory.getbasetemp(), image, np.array([160.0, 100, 240, 300]), mask, joints, True)
    pool = Pool([Crops.of([person])], torch.device("cpu"))
    sprites = torch.tensor([0, 0, 0, 255], dtype=torch.uint8).expand(1, 128, 128, 4)
    occluders = Occluders(sprites, torch.zeros((1, 64, 64, 3), dtype=torch.uint8))

    def draw(seed=0, **settings):
        settings = ViewSettings(degradation=0, **settings)
        return draw_views(pool, np.zeros(64, int), (192, 128), settings, occluders, np.random.default_rng(seed))

    draw.joints = pool.joints
    return draw


def test_the_visible_mask_is_the_person_less_what_was_pasted(draw):
    views = draw()
    shown = views.visible > 0.999
    assert (views.images.amin(1)[shown] > 254).all()
    torch.testing.assert_close(views.visible, views.whole * (1 - views.covered))
    assert 0.3 < (views.visible.sum((1, 2)) < 0.95 * views.whole.sum((1, 2))).float().mean() < 0.9


def test_left_stays_left_in_a_mirrored_view(draw):
    views = draw(rotation_deg=0, empty=0)
    assert 16 < (np.linalg.det(views.matrices) < 0).sum() < 48
    assert (views.joints[:, LEFT, 0] > views.joints[:, RIGHT, 0]).all()


@pytest.mark.parametrize("seed", range(5))
def test_the_inverse_of_a_view_puts_its_joints_back_on_their_own_side(draw, seed):
    views = draw(seed, empty=0, rotation_deg=60, stretch=0.2)
    back = move_joints(views.joints.numpy(), np.linalg.inv(views.matrices), (256, 256))
    labelled = back[..., 2] > 0
    assert labelled[:, [LEFT, RIGHT]].mean() > 0.9
    np.testing.assert_allclose(back[labelled], np.broadcast_to(draw.joints, back.shape)[labelled], atol=0.01)


def test_an_empty_view_has_no_labels(draw):
    views = draw(empty=1)
    assert not (views.present.any() or views.whole.any() or views.joints[..., 2].any())


@pytest.mark.parametrize("kind", ViewSettings().occluders)
def test_every_kind_of_occluder_hides_a_part(draw, kind):
    views = draw(occluders={kind: 1}, person_in_front=0, upper_body_box=0, empty=0)
    assert 0.05 < 1 - views.visible.sum() / views.whole.sum() < 0.7
