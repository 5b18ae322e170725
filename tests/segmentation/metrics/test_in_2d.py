"""Pictures are measured in their plane."""

import math

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

import segpanel
from segmentation.metrics.picture_names import PICTURE_METRICS

NAMES = ["hd95_mm", "hd_mm", "assd_mm", "surface_dice", "perimeter_mm"]
# From DeepMind's surface-distance 0.1 in 2D, by seed.
RECORDED = {
    0: [2.1301869, 4.9539936, 0.6156331, 0.5920304, 3396.6566872],
    1: [2.7554572, 5.6351475, 0.7672425, 0.6495261, 1064.7916547],
    2: [2.4953122, 5.6786957, 0.7487681, 0.6926093, 834.7271726],
    3: [11.0127091, 16.8130659, 1.9538784, 0.5764907, 519.2897984],
}


def blots(seed, count=2):
    """Related masks of several parts that touch the border, and the size of their pixels."""
    rng = np.random.default_rng(seed)
    shared, *own = (
        ndimage.gaussian_filter(rng.normal(size=(90, 70)), 1 + seed % 4) for _ in range(1 + count)
    )
    return [shared + 0.6 * field > 0.05 for field in own], tuple(rng.uniform(0.2, 2, 2))


def square(shift=0):
    pixels = np.zeros((40, 40), bool)
    pixels[10 + shift : 20 + shift, 10:20] = True
    return pixels


@pytest.mark.parametrize("seed", RECORDED)
def test_boundary_metrics_equal_deepminds(seed):
    masks, spacing = blots(seed)
    row = segpanel.metrics(*masks, spacing=spacing, names=NAMES).iloc[0]
    assert row[NAMES].tolist() == pytest.approx(RECORDED[seed], abs=1e-6)


def test_a_square_has_a_boundary_and_no_millimetres():
    row = segpanel.metrics(square(), square(2), names="all").iloc[0]
    perimeter = 4 * 9 + 4 * math.sqrt(0.5)  # its corners are cut
    assert (row["dice"], row["hd95_px"], row["prediction_area_px"]) == (0.8, 2, 100)
    assert row["perimeter_px"] == pytest.approx(perimeter)
    assert row["circularity"] == pytest.approx(4 * math.pi * 100 / perimeter**2)
    assert not [name for name in row.index if name.endswith(("mm", "mm2", "ml"))]
    assert PICTURE_METRICS["surface_dice_2px"].label == "Surface Dice at 2 px"


def test_lesions_that_touch_at_a_corner_are_one():
    reference = square()
    reference[20, 20] = reference[30, 30] = True
    row = segpanel.metrics(reference, square(), names=["lesions_found", "lesions_missed"]).iloc[0]
    assert (row["lesions_found"], row["lesions_missed"]) == (1, 1)


def test_staple_equals_itks_in_2d():
    masks, _ = blots(2, count=4)
    images = [sitk.GetImageFromArray(mask.astype(np.uint8)) for mask in masks]
    expected = sitk.GetArrayFromImage(sitk.STAPLE(images, 1.0)) >= 0.5
    assert np.array_equal(segpanel.fuse(masks).array[:, :, 0], expected)
