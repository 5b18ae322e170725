from itertools import permutations, product

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from segmentation.errors import SegmentationError
from segmentation.geometry import (
    cropped,
    fraction_outside,
    grid_covering,
    image_on_grid,
    mask_on_grid,
    same_grid,
    to_ras,
)
from segmentation.volume import Grid, Volume
from tests.segmentation.io.samples import cube, shifted

GRID = Grid((40, 40, 40), np.eye(4))
CUBE = Volume(cube(dtype=bool), np.eye(4))


def test_origins_a_rounding_error_apart_are_the_same_grid():
    assert same_grid(GRID, Grid(GRID.shape, shifted(1e-5)))
    assert not same_grid(GRID, Grid(GRID.shape, shifted(0.3)))


def test_a_small_difference_in_spacing_counts_where_it_adds_up():
    shape = (512, 512, 10)
    assert not same_grid(Grid(shape, np.eye(4)), Grid(shape, np.diag([1.001, 1, 1, 1])))
    assert same_grid(Grid(shape, np.eye(4)), Grid(shape, np.diag([1.00000012, 1, 1, 1])))


def test_the_same_array_100_mm_away_is_refused():
    with pytest.raises(SegmentationError, match=r"do not overlap in space.*100 mm"):
        mask_on_grid(Volume(CUBE.array, shifted(100)), GRID)


def test_all_48_axis_orders_come_back_exactly():
    array = np.random.default_rng(1).integers(0, 9, (5, 6, 7)).astype(np.int16)
    affine = nib.affines.from_matvec(np.diag([0.7, 1.1, 3]), (-4, 9, 30))
    for order, signs in product(permutations(range(3)), product((1, -1), repeat=3)):
        stored = nib.Nifti1Image(array, affine).as_reoriented(np.c_[order, signs])
        image = Volume(np.asarray(stored.dataobj), stored.affine)
        assert np.array_equal(to_ras(image).array, array)
        assert np.allclose(to_ras(image).affine, affine)
        assert np.array_equal(image_on_grid(image, Grid(array.shape, affine)).array, array)
        mask = mask_on_grid(Volume(image.array > 4, image.affine), Grid(array.shape, affine))
        assert np.array_equal(mask.array, array > 4)


def test_a_cropped_mask_returns_to_its_place():
    crop = Volume(CUBE.array[8:25, 10:20, 5:30], shifted(8, 10, 5))
    assert np.array_equal(mask_on_grid(crop, GRID).array, CUBE.array)


def test_what_lies_outside_is_measured_and_can_be_covered():
    moved = Volume(CUBE.array, shifted(-13))
    assert mask_on_grid(moved, GRID).array.sum() == 700
    assert fraction_outside(moved, GRID) == 0.3
    grown = grid_covering(GRID, cropped(moved).grid)
    assert grown.shape == (43, 40, 40)
    assert mask_on_grid(moved, grown).array.sum() == 1000


def itk(volume):
    image = sitk.GetImageFromArray(volume.array.T.astype(np.float32))
    image.SetSpacing(volume.grid.spacing_mm)
    image.SetDirection((volume.affine[:3, :3] / volume.grid.spacing_mm).ravel())
    image.SetOrigin(volume.affine[:3, 3])
    return image


@pytest.mark.parametrize("seed", range(4))
def test_resampling_onto_an_oblique_grid_equals_itk(seed):
    rng = np.random.default_rng(seed)
    axes = Rotation.from_rotvec(rng.normal(0, 0.3, 3)).as_matrix() * rng.uniform(0.6, 2, 3)
    target = Volume(np.zeros((30, 28, 26)), nib.affines.from_matvec(axes, 15 - axes @ (15, 14, 13)))
    image = Volume(rng.integers(0, 100, GRID.shape).astype(np.int16), GRID.affine)

    nearest = sitk.Resample(itk(CUBE), itk(target), interpolator=sitk.sitkNearestNeighbor)
    linear = sitk.Resample(itk(image), itk(target), interpolator=sitk.sitkLinear)

    assert sitk.GetArrayFromImage(nearest).any()
    assert np.array_equal(mask_on_grid(CUBE, target.grid).array.T, sitk.GetArrayFromImage(nearest))
    ours = image_on_grid(image, target.grid).array.T
    assert np.allclose(ours, sitk.GetArrayFromImage(linear), atol=1e-3)
