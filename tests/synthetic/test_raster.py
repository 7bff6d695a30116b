import numpy as np
import pytest

from gaitpoise.synthetic.camera import Camera
from gaitpoise.synthetic.mesh import Mesh, blob
from gaitpoise.synthetic.raster import nearest_faces
from gaitpoise.synthetic.render import draw


@pytest.mark.parametrize("seed", range(5))
def test_the_z_buffer_agrees_with_testing_every_pixel(seed):
    rng, size = np.random.default_rng(seed), (30, 40)
    corners, depths = rng.uniform(-10, 50, (12, 3, 2)).astype(np.float32), rng.uniform(1, 9, (12, 3)).astype(np.float32)
    rows, columns = np.indices(size).reshape(2, -1) + 0.5
    triangles = np.dstack([corners, np.ones((12, 3))]).transpose(0, 2, 1)
    shares = np.linalg.inv(triangles) @ np.stack([columns, rows, np.ones_like(rows)])
    depth = np.where((shares > 0).all(1), np.einsum("fc,fcp->fp", depths, shares), np.inf)
    pixels, faces = nearest_faces(corners, depths, size)
    assert np.array_equal(pixels, np.flatnonzero(np.isfinite(depth).any(0)))
    assert np.array_equal(faces, depth.argmin(0)[pixels])


def ball(x=0.0):
    vertices, faces = blob(1, columns=64)
    return Mesh(np.float32(vertices + np.array([x, 0, 0])), vertices, faces, np.empty(0), np.empty(0))


def test_a_mask_has_the_true_area():
    coarse, fine = (Camera.orbit((0, 0, 0), 20, (0, 70, 9), 600 * zoom, (80 * zoom,) * 2) for zoom in (1, 10))
    assert draw(ball(), coarse, None).mask().mean() == pytest.approx(draw(ball(), fine, None).mask().mean(), rel=0.005)


def test_what_is_out_of_view_has_an_empty_mask():
    assert not draw(ball(9), Camera.orbit((0, 0, 0), 20, (0, 0, 0), 600, (80, 80)), None).mask().any()
