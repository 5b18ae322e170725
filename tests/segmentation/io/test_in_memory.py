import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

from segmentation.errors import SegmentationError
from segmentation.io.read import read_image, read_mask
from studyapp.standalone.fusing import fuse
from studyapp.standalone.scoring import metrics
from tests.segmentation.io.samples import cube, head, save

AFFINE = nib.affines.from_matvec([[0, 0, 3], [-1, 0, 0], [0, 2, 0]], (5, -6, 7)).astype(float)
MOVED = np.roll(cube(2), 2, 2)


@pytest.mark.parametrize("load", [nib.load, sitk.ReadImage, read_image])
def test_an_image_in_memory_is_the_same_as_its_file(tmp_path, load):
    image = read_image(load(save(tmp_path / "a.nii", head()[:30, :35], AFFINE)))
    assert np.array_equal(image.array, head()[:30, :35])
    assert np.allclose(image.affine, AFFINE)


def test_every_kind_of_mask_gets_the_same_scores(tmp_path):
    paths = save(tmp_path / "r.nii", cube(2), AFFINE), save(tmp_path / "p.nii", MOVED, AFFINE)
    for pair, spacing in [
        ((paths[0], nib.load(paths[1])), None),
        ((sitk.ReadImage(paths[0]), nib.MGHImage(MOVED, AFFINE)), None),
        ((cube(2), MOVED.astype(">f4")), (1, 2, 3)),
    ]:
        [row] = metrics(*pair, spacing=spacing, labels=["2"])
        assert (row["dice"], row["hd_mm"]) == pytest.approx((0.8, 6))
        assert row["reference_volume_ml"] == pytest.approx(6)
        assert not row["notes"]


def test_arrays_are_fused():
    assert fuse([cube(), MOVED, MOVED], method="majority", spacing=2).array.sum() == 1000


def test_boolean_and_one_hot_arrays_score():
    one_hot = np.stack([MOVED == 0, MOVED != 0], axis=-1)
    for channel in (None, 1):
        assert metrics(cube() > 0, one_hot, spacing=1, channel=channel)[0]["dice"] == 0.8


@pytest.mark.parametrize(
    ("prediction", "options", "message"),
    [
        (MOVED, {"spacing": None}, "The reference is an array, which has no voxel size"),
        (MOVED, {"spacing": (1, 0, 1)}, "three sizes above 0"),
        (MOVED, {"spacing": (1, 1)}, "three sizes above 0"),
        (MOVED, {"missing": "drop"}, "missing is"),
        (MOVED[:30], {}, "must have the same shape"),
        (MOVED * 0.3, {}, "The prediction holds fractions"),
        (MOVED, {"labels": ["1"]}, "No mask of the prediction has label 1"),
        (MOVED.astype(str), {}, "not plain numbers"),
        (nib.Nifti1Image(MOVED, np.eye(4)), {}, "An array has no position"),
    ],
)
def test_arrays_get_the_checks_that_files_get(prediction, options, message):
    with pytest.raises(SegmentationError, match=message):
        metrics(cube(), prediction, **{"spacing": 1} | options)


def test_spacing_never_overrides_a_files_own(tmp_path):
    with pytest.raises(SegmentationError, match="only with arrays"):
        read_mask(save(tmp_path / "a.nii", cube()), spacing=2)


def test_the_callers_array_is_left_alone():
    array = np.where(cube(), np.nan, 1.0)
    assert read_image(array, spacing=1).array.min() == 1
    assert np.isnan(array).sum() == 1000
