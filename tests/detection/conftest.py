import pytest

from gaitpoise.files import read_image


@pytest.fixture(scope="session")
def campus(shared):
    """A real frame, and the boxes of the three people in front."""
    image = read_image(shared / "data/mot/TUD-Campus/img1/000001.jpg")
    return image, [[399, 182, 520, 411], [282, 201, 374, 385], [63, 153, 145, 441]]
