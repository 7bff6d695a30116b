import numpy as np
import pytest
import torch

from gaitpoise.geometry import PADDING, crop_windows, cut, mask_box, to_crop, to_frame
from gaitpoise.warping import affine, move, warp

SIZE = (192, 128)


def blob(shape, centre, sigma):
    ys, xs = np.indices(shape) + 0.5
    return np.exp(-((xs - centre[0]) ** 2 + (ys - centre[1]) ** 2) / (2 * sigma**2)).astype(np.float32)


def centre_of_mass(picture):
    ys, xs = np.indices(picture.shape) + 0.5
    return np.array([(xs * picture).sum(), (ys * picture).sum()]) / picture.sum()


@pytest.mark.parametrize("seed", range(20))
def test_a_crop_holds_its_box_undistorted_and_maps_back(seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(-200, 2000, (5, 2))
    boxes = np.c_[corners, corners + rng.uniform(2, 900, (5, 2))]
    windows = crop_windows(boxes, SIZE)
    inside = to_crop(boxes.reshape(-1, 2, 2), windows, SIZE)
    assert (inside > 0).all() and (inside < SIZE[::-1]).all()
    zoom = (inside[:, 1] - inside[:, 0]) / (boxes[:, 2:] - boxes[:, :2])
    np.testing.assert_allclose(zoom[:, 0], zoom[:, 1])
    np.testing.assert_allclose(to_frame(inside, windows, SIZE).reshape(-1, 4), boxes, atol=1e-6)


@pytest.mark.parametrize("height", [30, 160, 400, 900])
def test_pixels_land_where_points_do_at_any_scale(height):
    centre = np.random.default_rng(height).uniform(400, 600, 2)
    window = crop_windows(np.r_[centre - np.array([0.15, 0.4]) * height, centre + np.array([0.2, 0.6]) * height], SIZE)
    crop = cut(blob((1000, 1000), centre, height / 25), window, SIZE, padding=0)
    np.testing.assert_allclose(centre_of_mass(crop), to_crop(centre[None], window, SIZE)[0], atol=0.06)


@pytest.mark.parametrize("corner", [-5000, 5000])
def test_a_crop_outside_the_frame_is_padding(corner):
    window = crop_windows(np.array([0.0, 0, 300, 900]) + corner, SIZE)
    assert (cut(np.zeros((100, 100, 3), np.uint8), window, SIZE) == PADDING).all()


def test_a_mask_box_is_tight():
    mask = np.zeros((9, 9), bool)
    mask[2:5, 3:8] = True
    assert mask_box(mask).tolist() == [3, 2, 8, 5]


@pytest.mark.parametrize("seed", range(10))
def test_a_warp_moves_pixels_like_points_and_its_inverse_undoes_it(seed):
    rng = np.random.default_rng(seed)
    centre, scale = rng.uniform(25, 40, 2), rng.uniform(0.8, 1.3, (1, 2)) * (rng.choice([-1, 1]), 1)
    matrices = affine(32, np.array([40, 48]), scale, rng.uniform(-3, 3), rng.uniform(-0.3, 0.3))
    warped = warp(torch.from_numpy(blob((64, 64), centre, 3))[None, None], matrices, (96, 80))
    np.testing.assert_allclose(
        centre_of_mass(warped[0, 0].numpy()), move(centre[None, None], matrices)[0, 0], atol=0.05
    )
    restored = warp(warped, np.linalg.inv(matrices), (64, 64))
    np.testing.assert_allclose(centre_of_mass(restored[0, 0].numpy()), centre, atol=0.05)
