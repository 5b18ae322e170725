"""A mask costs what its box costs, and says the same as its whole array."""

import io
import tracemalloc

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

from segmentation.box_mask import BoxMask, boxed
from segmentation.errors import SegmentationError
from segmentation.fusion import METHODS
from segmentation.geometry import box_on_grid
from segmentation.io.nifti import write_nifti
from segmentation.metrics.compare import compare
from segmentation.stacks import Stack, pack_mask
from segmentation.volume import Grid, Volume

SAGITTAL = np.array([[0, 0, 2, 5], [-1, 0, 0, 6], [0, 3, 0, 7], [0, 0, 0, 1.0]])


def speckle(seed, share=0.2):
    array = np.zeros((17, 12, 9), bool)
    array[3:, :10, 2:8] = np.random.default_rng(seed).random((14, 10, 6)) < share
    return array


def test_the_box_is_tight_and_gives_back_any_part_of_the_array():
    mask = boxed(Volume(speckle(0), SAGITTAL))
    assert (mask.start, mask.inside.shape) == ((3, 0, 2), (14, 10, 6))
    assert np.array_equal(mask.array, speckle(0))
    for part in (np.s_[0:5, 8:12, 1:4], np.s_[0:2, 0:2, 0:1]):
        assert np.array_equal(mask.within(part), speckle(0)[part])


def test_a_small_organ_on_a_vast_grid_is_scored_fused_and_stored_in_little_memory():
    grid, cube = Grid((1024, 1024, 1024), np.diag([-1, 1, 1, 1.0])), np.ones((10, 10, 10), bool)
    masks = [BoxMask.of(cube, grid, (500 + shift, 9, 700)) for shift in (0, 2, 4)]
    tracemalloc.start()
    try:
        values = compare(masks[0], masks[1]).values
        fused = [method(masks).count for method in METHODS.values()]
        stored = box_on_grid(Stack(io.BytesIO(pack_mask(masks[0]))).mask(), grid)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (values["dice"], values["true_negatives"]) == (0.8, 1024**3 - 1200)
    assert min(fused) == 1000 and stored.box == masks[0].box
    assert peak < 2**24


@pytest.mark.parametrize("array", [speckle(1), np.zeros((4, 5, 6), bool), np.ones((4, 5, 6), bool)])
def test_a_mask_returns_from_its_display_file_and_from_nifti(array, tmp_path):
    mask = boxed(Volume(array, SAGITTAL))
    stored = Stack(io.BytesIO(pack_mask(mask))).mask()
    assert np.array_equal(box_on_grid(stored, mask.grid).array, array)
    write_nifti(mask, tmp_path / "mask.nii.gz")
    written = nib.load(tmp_path / "mask.nii.gz")
    assert np.array_equal(written.dataobj, array) and np.allclose(written.affine, SAGITTAL)


def test_a_box_that_has_moved_in_a_damaged_file_is_noticed():
    packed = pack_mask(Volume(speckle(0), np.diag([-1, -1, 1, 1.0])))
    assert b"[2,8]]" in packed
    with pytest.raises(SegmentationError, match="damaged"):
        Stack(io.BytesIO(packed.replace(b"[2,8]]", b"[3,9]]"))).mask()


@pytest.mark.parametrize("seed", range(5))
def test_lesions_are_scipys_components(seed):
    reference, prediction = speckle(seed, 0.06), speckle(seed + 9, 0.08) | speckle(seed, 0.02)
    (true, count), (predicted, others) = (
        ndimage.label(array, np.ones((3, 3, 3))) for array in (reference, prediction)
    )
    found = len(set(true[reference & prediction]))
    false = others - len(set(predicted[reference & prediction]))
    values = compare(Volume(reference, SAGITTAL), Volume(prediction, SAGITTAL)).values
    counted = [values[f"lesions_{kind}"] for kind in ("found", "missed", "false")]
    assert counted == [found, count - found, false]


def tube(start, stop):
    """The second axis of SAGITTAL runs to the head."""
    array = np.zeros((8, 30, 8), bool)
    array[2:5, start:stop, 2:5] = True
    return Volume(array, SAGITTAL)


@pytest.mark.parametrize(
    ("reference", "prediction", "dice"),
    [
        ((10, 20), (2, 28), 1),
        ((10, 20), (15, 28), 2 / 3),
        ((10, 20), (0, 5), 0),
        ((0, 0), (2, 9), 0),
    ],
)
def test_a_tube_counts_only_on_the_references_slices(reference, prediction, dice):
    scores = compare(tube(*reference), tube(*prediction), reference_slices=True)
    assert scores.values["dice"] == pytest.approx(dice)
