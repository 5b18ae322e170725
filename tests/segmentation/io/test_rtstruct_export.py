import shutil
import subprocess

import numpy as np
import pytest
import SimpleITK as sitk

from segmentation.io.dicom.rtstruct_export import rtstruct_bytes
from segmentation.io.dicom.series import find_series
from segmentation.io.read import read_mask
from segmentation.volume import Volume
from tests.browser.programs import need
from tests.segmentation.io.samples import series


def shapes():
    """On 40 columns, 24 rows and 6 slices."""
    ring, speck = np.zeros((2, 40, 24, 6), bool)
    ring[4:30, 3:20, 1:5] = True
    ring[8:26, 6:17, 1:4] = False
    ring[12:20, 9:14, 2:4] = True  # an island in the hole
    ring[15, 11, 3] = False  # with a hole of its own
    speck[39, 23, 5] = True
    noise = np.random.default_rng(0).random(ring.shape) < 0.6
    return {"ring": ring, "speck": speck, "noise": noise}


def exported(folder, heights=range(0, 18, 3), **values):
    series(folder / "ct", heights, rows=24, columns=40, PixelSpacing=[1.2, 0.7], **values)
    (scan,) = find_series(folder / "ct")
    masks = {name: Volume(array, scan.grid.affine) for name, array in shapes().items()}
    colours = dict.fromkeys(masks, "#ff8000")
    content = rtstruct_bytes(masks, scan, colours=colours, source="A", automatic=True, version="1")
    (folder / "rs.dcm").write_bytes(content)
    return scan.grid


@pytest.mark.parametrize(
    "orientation", [[1, 0, 0, 0, 1, 0], [-1, 0, 0, 0, 1, 0], [0.8, 0.6, 0, -0.6, 0.8, 0]]
)
def test_our_reader_gets_the_same_voxels_back(tmp_path, orientation):
    grid = exported(tmp_path, ImageOrientationPatient=orientation)
    for name, array in shapes().items():
        assert np.array_equal(read_mask(tmp_path / "rs.dcm", label=name, grid=grid).array, array)


@pytest.mark.parametrize("holes", [[], ["--xor-contours"]])
def test_plastimatch_gets_the_same_voxels_back(tmp_path, holes):
    plastimatch = need(shutil.which("plastimatch"), "plastimatch is not installed")
    exported(tmp_path, RescaleSlope=1, RescaleIntercept=0)
    convert = ["convert", "--input", "rs.dcm", "--referenced-ct", "ct", "--output-prefix", "out"]
    subprocess.run([plastimatch, *convert, *holes], cwd=tmp_path, check=True, capture_output=True)
    for name, array in shapes().items():
        found = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "out" / f"{name}.mha"))
        assert np.array_equal(found.T > 0, array), name
