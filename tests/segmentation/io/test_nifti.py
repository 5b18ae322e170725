"""NIfTI's relatives, its label names, and what its header says of position."""

import gzip
import io

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from segmentation.errors import SegmentationError
from segmentation.geometry import same_grid
from segmentation.io.folders import image_files
from segmentation.io.formats import companions
from segmentation.io.nifti import for_export, from_nifti_bytes, nifti_bytes, write_nifti
from segmentation.io.read import (
    label_names,
    list_labels,
    list_values,
    read_image,
    read_image_with_notes,
    read_mask,
)
from segmentation.stacks import Stack, pack_image
from segmentation.volume import Volume
from tests.segmentation.io.samples import cube, head, save, series

TURNED = nib.affines.from_matvec([[0, 0, 3], [-1, 0, 0], [0, 2, 0]], (5, -6, 7)).astype(float)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (nib.Nifti1Pair, "a.hdr"),
        (nib.Nifti1Pair, "a.img"),
        (nib.Nifti1Pair, "a.hdr.gz"),
        (nib.Nifti2Pair, "a.hdr"),
        (nib.MGHImage, "a.mgz"),
        (nib.MGHImage, "a.mgh"),
    ],
)
def test_pairs_and_freesurfer_files_read_as_nibabel_wrote_them(tmp_path, kind, name):
    kind(head(), TURNED).to_filename(tmp_path / name)
    image, notes = read_image_with_notes(tmp_path / name, None)
    assert np.array_equal(image.array, head())
    assert np.allclose(image.affine, TURNED)
    assert not notes
    assert len(image_files(tmp_path)) == 1


def test_a_pair_needs_its_other_half(tmp_path):
    nib.Nifti1Pair(cube(), np.eye(4)).to_filename(tmp_path / "a.hdr")
    assert companions(tmp_path / "a.hdr") == [tmp_path / "a.img"]
    (tmp_path / "a.img").unlink()
    with pytest.raises(SegmentationError, match=r"needs the file a\.img"):
        read_mask(tmp_path / "a.hdr")


def unoriented(folder, kind):
    if kind == "nii":
        nib.Nifti1Image(head(), None).to_filename(path := folder / "a.nii")
    elif kind == "analyze":
        nib.AnalyzeImage(head(), np.eye(4)).to_filename(path := folder / "a.hdr")
    elif kind == "nrrd":
        nrrd.write(str(path := folder / "a.nrrd"), head(), {"spacings": [1, 2, 3]})
    else:
        fields = (
            b"NDims = 3\nDimSize = 40 40 40\nElementType = MET_SHORT\nElementDataFile = LOCAL\n"
        )
        (path := folder / "a.mha").write_bytes(fields + head().tobytes("F"))
    return path


@pytest.mark.parametrize("kind", ["nii", "analyze", "nrrd", "mha"])
def test_an_image_without_orientation_stays_so_on_screen_and_in_an_export(tmp_path, kind):
    image, [note] = read_image_with_notes(unoriented(tmp_path, kind), None)
    assert np.array_equal(image.array, head())
    assert "left and right may be wrong" in note
    exported = from_nifti_bytes(nifti_bytes(image))
    assert same_grid(exported.grid, image.grid)
    assert not Stack(io.BytesIO(pack_image(exported, exported.grid))).header.oriented


def test_an_image_with_orientation_keeps_its_side_letters(tmp_path):
    image = from_nifti_bytes(nifti_bytes(read_image(save(tmp_path / "a.nii", head()))))
    assert Stack(io.BytesIO(pack_image(image, image.grid))).header.oriented


@pytest.mark.parametrize("sform_too", [False, True])
def test_a_qform_rounded_to_six_digits_is_the_rotation_that_was_meant(tmp_path, sform_too):
    for axis in [(1, 1, 0), (1, 1, 1), *np.random.default_rng(0).normal(size=(20, 3))]:
        axis = axis / np.linalg.norm(axis)
        exact = nib.affines.from_matvec(Rotation.from_rotvec(np.pi * axis).as_matrix())
        header = nib.Nifti1Header()
        header.set_data_shape((256, 256, 2))
        header.set_data_dtype(np.uint8)
        header.set_sform(exact, code=int(sform_too))
        header["qform_code"] = 1
        header["quatern_b"], header["quatern_c"], header["quatern_d"] = axis.round(6)
        (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(4 + 256 * 256 * 2))
        image, notes = read_image_with_notes(tmp_path / "a.nii", None)
        assert np.allclose(image.affine, exact, atol=1e-5)
        assert not notes


@pytest.mark.parametrize("stored_without_qform", [False, True])
def test_itk_opens_a_tilted_gantry_export_and_we_read_its_shear_back(
    tmp_path, stored_without_qform
):
    series(tmp_path / "ct", tilt=0.4)
    image, path = read_image(tmp_path / "ct"), tmp_path / "a.nii.gz"
    write_nifti(image, path)
    if stored_without_qform:
        path.write_bytes(for_export(save(path, image.array, image.affine).read_bytes()))
    opened = sitk.ReadImage(path)
    assert np.array_equal(sitk.GetArrayFromImage(opened).T, image.array)
    assert np.prod(opened.GetSpacing()) == pytest.approx(1)
    again, notes = read_image_with_notes(path, None)
    assert np.allclose(again.affine, image.affine)
    assert not notes


def test_an_export_leaves_a_whole_file_as_it_is():
    data = nifti_bytes(Volume(cube(), TURNED))
    assert for_export(data) is data


def test_label_names_come_from_the_headers_extension(tmp_path):
    names = {0: "???", 1: "spleen", 5: "Leber größe", 6: "brain"}
    table = "".join(f'<Label Key="{k}"><![CDATA[{name}]]></Label>' for k, name in names.items())
    xml = f"<CaretExtension><LabelTable>{table}</LabelTable></CaretExtension>"
    array = cube(5)
    array[0, 0, :3] = 1, 1, 7
    image = nib.Nifti1Image(array, np.eye(4))
    image.header.extensions.append(nib.nifti1.Nifti1Extension(0, xml.encode()))
    image.to_filename(path := tmp_path / "a.nii.gz")
    assert label_names(path) == {1: "spleen", 5: "Leber größe", 6: "brain"}
    assert list_labels(path) == list_labels(image) == ["spleen", "Leber größe", "7"]
    assert list_values(path) == [1, 5, 7]
    labels = ("Spleen", "leber_größe", "5", "7", "brain", "spleen|brain", "spleen|7", "")
    counts = [read_mask(path, label=label).array.sum() for label in labels]
    assert counts == [2, 1000, 1000, 1, 0, 2, 3, 1003]
    with pytest.raises(SegmentationError, match='no segment "liver"'):
        read_mask(path, label="liver")


def test_an_early_slicer_segmentation_lies_in_ras(tmp_path):
    layers = np.stack([cube(), np.roll(cube(), 5, 0)], axis=-1)
    fields = (
        "NRRD0004\ntype: uchar\ndimension: 4\nspace dimension: 4\nsizes: 40 40 40 2\n"
        "space directions: (-1,0,0,0) (0,-1,0,0) (0,0,2,0) (0,0,0,1)\nencoding: raw\n"
        "space origin: (25,25,-12,0)\nSegment0_Name:=Bladder\nSegment1_Name:=Rectum\n"
        "Segmentation_Extent:=3 42 0 39 1 40\n\n"
    )
    (tmp_path / "a.seg.nrrd").write_bytes(fields.encode() + layers.tobytes("F"))
    mask = read_mask(tmp_path / "a.seg.nrrd", label="Rectum")
    assert np.array_equal(mask.array, layers[..., 1])
    assert np.array_equal(mask.affine, nib.affines.from_matvec(np.diag([-1, -1, 2]), (22, 25, -10)))


@pytest.mark.parametrize(("skip", "padding"), [(-1, 0), (-1, 352), (352, 352)])
def test_a_compressed_nrrd_skips_bytes_after_inflating(tmp_path, skip, padding):
    fields = f"NRRD0004\ntype: uchar\nsizes: 40 40 40\nbyte skip: {skip}\nencoding: gzip\n\n"
    voxels = gzip.compress(b"x" * padding + cube().tobytes("F"))
    (tmp_path / "a.nrrd").write_bytes(fields.encode() + voxels)
    assert np.array_equal(read_mask(tmp_path / "a.nrrd").array, cube())
