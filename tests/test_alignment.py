import numpy as np
import pytest
from PIL import Image

from gaitpoise import GaitpoiseError, align_silhouette


@pytest.fixture(scope="module")
def golden(shared):
    with np.load(shared / "reference/golden/pretreatment.npz") as file:
        return dict(file)


def test_alignment_matches_opengait(golden):
    cases = [case for case in zip(golden["names"], golden["status"], strict=True) if "values_0_1" not in case[0]]
    assert len(cases) == 43
    for name, status in cases:
        aligned = align_silhouette(golden[f"in_{name}"])
        if status == "kept":
            assert aligned.dtype == np.uint8
            np.testing.assert_allclose(aligned.astype(int), golden[f"out_{name}"], atol=1, err_msg=name)
        else:
            assert aligned is None, name


def test_every_way_of_storing_a_mask_aligns_alike(golden):
    mask = golden["in_plain_0"] > 0
    palette = Image.fromarray(mask.astype(np.uint8))
    palette.putpalette([0, 0, 0, 128, 0, 0])
    white_first = Image.fromarray(mask).convert("L").quantize()
    arrays = (mask, mask.astype(np.uint8), mask.astype(np.float32), mask * 255)
    for form in (*arrays, palette, white_first, Image.fromarray(mask), Image.fromarray(mask * np.uint16(65535))):
        assert np.array_equal(align_silhouette(form), align_silhouette(golden["in_plain_0"]))


@pytest.mark.parametrize("wrong", [np.ones((30, 17, 3)), np.full((17, 3), 400.0), np.full((9, 9), np.nan)])
def test_what_is_no_mask_is_refused(wrong):
    with pytest.raises(GaitpoiseError, match="A silhouette"):
        align_silhouette(wrong)
