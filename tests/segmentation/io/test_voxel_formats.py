import gzip
import pickle

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk

from segmentation.errors import SegmentationError
from segmentation.io.nifti import from_nifti_bytes, nifti_bytes, write_nifti
from segmentation.io.read import read_image, read_image_with_notes, read_mask
from segmentation.volume import Volume
from tests.segmentation.io.samples import cube, head, save, shifted


def test_the_sform_wins_for_images_and_masks_and_the_conflict_is_reported(tmp_path):
    stored = nib.Nifti1Image(cube(), None)
    stored.set_qform(shifted(5), code=1)
    stored.set_sform(shifted(-7), code=2)
    nib.save(stored, path := tmp_path / "both.nii")
    image, notes = read_image_with_notes(path, None)
    assert image.affine[0, 3] == read_mask(path).affine[0, 3] == -7
    assert "qform" in notes[0]


def test_a_file_without_orientation_says_so(tmp_path):
    nib.save(nib.Nifti1Image(head(), None), tmp_path / "bare.nii")
    assert "left and right" in read_image_with_notes(tmp_path / "bare.nii", None)[1][0]


def test_a_shear_loads_and_survives_writing(tmp_path):
    affine = np.eye(4)
    affine[0, 1] = 0.001
    image = read_image(save(tmp_path / "shear.nii.gz", head(), affine))
    write_nifti(image, tmp_path / "again.nii")
    again, notes = read_image_with_notes(tmp_path / "again.nii", None)
    assert np.allclose(again.affine, affine)
    assert notes == []


@pytest.mark.parametrize(("unit", "size"), [("meter", 0.002), ("micron", 2000)])
def test_a_trailing_axis_of_one_is_dropped_and_units_become_mm(tmp_path, unit, size):
    stored = nib.Nifti1Image(cube()[..., None], np.diag([size, size, size, 1]))
    stored.header.set_xyzt_units(unit)
    nib.save(stored, tmp_path / "a.nii")
    mask = read_mask(tmp_path / "a.nii")
    assert mask.array.shape == (40, 40, 40)
    assert mask.grid.spacing_mm == pytest.approx([2, 2, 2])


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha"])
def test_lone_voxels_between_empty_slices_are_kept(tmp_path, suffix):
    array = np.zeros((29, 512, 512), np.uint8)
    array[[9, 15, 16, 28], [300, 511, 0, 511], [7, 511, 0, 511]] = 1, 2, 1, 2
    sitk.WriteImage(sitk.GetImageFromArray(array), path := tmp_path / f"a{suffix}", True)
    assert np.array_equal(read_mask(path).array.T, array != 0)
    assert np.array_equal(read_mask(path, label="2").array.T, array == 2)


def test_nifti_2_loads(tmp_path):
    nib.save(nib.Nifti2Image(head(), shifted(3)), tmp_path / "two.nii.gz")
    image = read_image(tmp_path / "two.nii.gz")
    assert np.array_equal(image.array, head())
    assert np.array_equal(image.affine, shifted(3))


def test_a_channel_chooses_one_volume_of_a_4d_file(tmp_path):
    path = save(tmp_path / "4d.nii.gz", np.stack([head(), head() + 1], axis=-1))
    assert np.array_equal(read_image(path, channel=1).array, head() + 1)
    with pytest.raises(SegmentationError, match="no channel 2"):
        read_image(path, channel=2)


def test_a_file_unpacked_without_renaming_loads(tmp_path):
    path = save(tmp_path / "a.nii", head()).rename(tmp_path / "a.nii.gz")
    assert np.array_equal(read_image(path).array, head())


def test_nan_in_an_image_becomes_its_lowest_value(tmp_path):
    array = cube(5, np.float32) + 2
    array[0, 0, 0] = np.nan
    image, notes = read_image_with_notes(save(tmp_path / "a.nii", array), None)
    assert image.array[0, 0, 0] == 2
    assert "NaN" in notes[0]


def test_written_files_keep_no_header_text_and_nibabel_reads_them(tmp_path):
    affine = nib.affines.from_matvec([[0, -2, 0], [1, 0, 0], [0, 0, -3]], (1, 2, 3))
    stored = nib.Nifti1Image(head(), affine)
    stored.header["descrip"] = b"Doe^Jo"
    stored.header.extensions.append(nib.nifti1.Nifti1Extension(6, b"Doe^Jo"))
    nib.save(stored, tmp_path / "in.nii.gz")
    written = gzip.decompress(nifti_bytes(read_image(tmp_path / "in.nii.gz")))
    again = nib.Nifti1Image.from_bytes(written)
    assert b"Doe" not in written
    assert np.array_equal(again.dataobj, head())
    assert np.allclose(again.get_sform(), affine)
    assert np.allclose(again.get_qform(), affine, atol=1e-6)


def test_a_mask_is_stored_as_0_and_1():
    array = from_nifti_bytes(nifti_bytes(Volume(cube(dtype=bool)[::-1], np.eye(4)))).array
    assert array.dtype == np.uint8
    assert np.array_equal(array, cube()[::-1])


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"])
def test_an_oblique_image_lies_where_itk_put_it(tmp_path, suffix, compressed):
    written = sitk.GetImageFromArray(head()[:5, :6, :7])
    written.SetSpacing((0.5, 1.5, 4))
    written.SetOrigin((10, -20, 30))
    written.SetDirection(sitk.VersorTransform((1, 2, 3), 0.7).GetMatrix())
    sitk.WriteImage(written, tmp_path / f"a{suffix}", compressed)
    image = read_image(tmp_path / f"a{suffix}")
    x, y, z = written.TransformIndexToPhysicalPoint((6, 5, 4))
    assert np.array_equal(image.array.T, head()[:5, :6, :7])
    assert image.affine @ (6, 5, 4, 1) == pytest.approx((-x, -y, z, 1), abs=1e-4)


@pytest.mark.parametrize("encoding", ["raw", "gzip", "bzip2", "ascii"])
def test_big_endian_nrrd_in_ras_loads_in_every_encoding(tmp_path, encoding):
    header = {"space": "RAS", "space directions": np.diag([1, 2, 3]), "encoding": encoding}
    nrrd.write(str(tmp_path / "a.nrrd"), head()[:4].astype(">i2"), header)
    image = read_image(tmp_path / "a.nrrd")
    assert np.array_equal(image.array, head()[:4])
    assert np.array_equal(image.affine, np.diag([1, 2, 3, 1]))


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha"])
def test_a_truncated_file_is_refused_by_name(tmp_path, suffix, compressed):
    sitk.WriteImage(sitk.GetImageFromArray(head()), path := tmp_path / f"cut{suffix}", compressed)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(SegmentationError, match=f"cut{suffix} is truncated") as refusal:
        read_image(path)
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_a_flipped_bit_in_compressed_voxels_is_noticed(tmp_path, suffix):
    sitk.WriteImage(sitk.GetImageFromArray(head()), path := tmp_path / f"a{suffix}", True)
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(SegmentationError, match=r"damaged|truncated"):
        read_image(path)


def test_too_many_voxels_are_refused_from_the_header(tmp_path):
    header = nib.Nifti1Header()
    header.set_data_shape((9000, 9000, 9000))
    for name, content in {
        "a.nii": header.binaryblock,
        "a.nrrd": b"NRRD0004\ntype: short\nsizes: 9000 9000 9000\nencoding: raw\n\n",
        "a.mha": b"DimSize = 9000 9000 9000\nElementType = MET_SHORT\nElementDataFile = LOCAL\n",
    }.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(SegmentationError, match=r"9000 x 9000 x 9000 voxels\. The limit"):
            read_image(tmp_path / name)


def test_an_unknown_format_names_the_known_ones(tmp_path):
    (tmp_path / "a.pdf").write_bytes(b"%PDF")
    with pytest.raises(SegmentationError, match="Use NIfTI"):
        read_image(tmp_path / "a.pdf")
