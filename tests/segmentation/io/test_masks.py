import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

from segmentation.errors import SegmentationError
from segmentation.io.label_checks import misplaced_labels
from segmentation.io.read import list_labels, read_mask
from segmentation.manifest import MaskEntry
from segmentation.volume import Grid
from tests.segmentation.io.samples import cube, head, save


def labelled(*values):
    array = np.zeros((40, 40, 40), np.uint8)
    for n, value in enumerate(values):
        array[n, :10, :10] = value
    return array


def test_a_mask_stored_as_las_is_the_same_object(tmp_path):
    las = nib.affines.from_matvec(np.diag([-1, 1, 1]), (39, 0, 0))
    path = save(tmp_path / "las.nii", cube()[::-1], las)
    assert np.array_equal(read_mask(path, grid=Grid((40, 40, 40), np.eye(4))).array, cube())


def test_255_is_foreground(tmp_path):
    mask = read_mask(save(tmp_path / "a.nii", cube(255)))
    assert mask.array.dtype == bool
    assert np.array_equal(mask.array.view(np.uint8), cube())


@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
def test_floats_saved_under_an_integer_header_are_whole_labels(tmp_path, dtype):
    array = cube(1, np.float64)
    array[0, 0, 0] = 4
    stored = nib.Nifti1Image(array, np.eye(4))
    stored.set_data_dtype(dtype)
    nib.save(stored, path := tmp_path / "a.nii")
    assert nib.load(path).get_fdata()[15, 15, 15] != 1
    assert read_mask(path, label="1").array.sum() == 1000
    assert read_mask(path).array.sum() == 1001


def test_a_probability_map_needs_a_threshold(tmp_path):
    path = save(tmp_path / "p.nii", cube(0.6, np.float32) + np.float32(0.2))
    with pytest.raises(SegmentationError, match=r"probability map.*threshold"):
        read_mask(path)
    assert read_mask(path, threshold=0.5).array.sum() == 1000


@pytest.mark.parametrize("array", [head(), head().astype(np.uint8)])
def test_an_image_or_8_bit_probabilities_are_not_a_mask(tmp_path, array):
    with pytest.raises(SegmentationError, match="not a mask"):
        read_mask(save(tmp_path / "ct.nii", array))


@pytest.mark.parametrize(
    ("label", "voxels"),
    [("", 300), ("2", 100), ("1 4", 200), ("1, 2,4", 300), ("4.0", 100), ("3", 0)],
)
def test_labels_choose_values(tmp_path, label, voxels):
    path = save(tmp_path / "a.nii", labelled(1, 2, 4))
    assert list_labels(path) == ["1", "2", "4"]
    assert read_mask(path, label=label).array.sum() == voxels


def test_a_name_is_refused_for_a_file_of_values(tmp_path):
    with pytest.raises(SegmentationError, match=r'no segment "liver".*1 and 2'):
        read_mask(save(tmp_path / "a.nii", labelled(1, 2)), label="liver")


def faults(folder, label, others=(), **sources):
    """Each source has a file for each tuple of values. `others` label other structures."""
    masks = [
        MaskEntry(0, source, structure, text, save(folder / f"{source}{n}.nii", labelled(*values)))
        for source, files in sources.items()
        for n, values in enumerate(files)
        for structure, text in [("x", label), *((other, other) for other in others)]
    ]
    return [problem.text for problem in misplaced_labels(masks)]


def test_a_label_in_no_mask_of_the_set_is_an_error_that_names_those_found(tmp_path):
    first, _ = faults(tmp_path, "1", a=[(255,)], b=[(255,)])
    assert "No mask of a has label 1 (they have 255)" in first


@pytest.mark.parametrize("label", ["4", "1 4"])
def test_3_for_4_is_a_wrong_label_but_finding_nothing_is_not(tmp_path, label):
    [fault] = faults(tmp_path, label, ref=[(1, 2, 4)], renumbered=[(1, 2, 3)], missed=[(1, 2)])
    assert "No mask of renumbered has label 4" in fault


@pytest.mark.parametrize("label", ["4", "1 4"])
def test_3_for_4_in_only_some_files_is_a_wrong_label_too(tmp_path, label):
    files = [(1, 2, 4), (1, 2), (), (1, 2, 3)]
    [fault] = faults(tmp_path, label, model=files)
    assert "have 3 and no 4, unlike the rest: model3.nii." in fault
    advised = fault.split('"')[1]
    assert advised == label.replace("4", "3 4")
    assert faults(tmp_path, advised, model=files) == []
    assert faults(tmp_path, label, others=["3"], model=files) == []


def test_one_file_of_255_among_files_of_1_is_a_wrong_label(tmp_path):
    assert "have 255 and no 1" in faults(tmp_path, "1", me=[(1,), (255,)])[0]


def test_a_value_that_occurs_beside_the_label_is_another_structure(tmp_path):
    assert faults(tmp_path, "4", ref=[(1, 3, 4)], model=[(1, 4), (1, 3)]) == []


def test_a_model_that_took_one_structure_for_another_is_told_the_way_on(tmp_path):
    [fault] = faults(tmp_path, "2", ref=[(1, 2)], model=[(1, 3)])
    assert "add 3 as the label of another structure" in fault
    assert faults(tmp_path, "2", others=["3"], ref=[(1, 2)], model=[(1, 3)]) == []


def test_a_source_with_a_label_of_its_own_may_find_nothing(tmp_path):
    reference = MaskEntry(1, "ref", "x", "4", save(tmp_path / "r.nii", labelled(4)))
    model = MaskEntry(2, "model", "x", "3", save(tmp_path / "m.nii", labelled()))
    assert misplaced_labels([reference, model]) == []
    assert "they have only 0" in misplaced_labels([model])[0].text


def test_a_scan_of_other_vertebrae_has_no_wrong_label(tmp_path):
    assert faults(tmp_path, "24", ref=[(22, 23, 24), (1, 2, 3, 4)]) == []


def lesion(sharpness, scale):
    radius = np.sqrt(np.square(np.mgrid[-20:20, -20:20, -20:20] - 0.3).sum(axis=0))
    return (scale / (1 + np.exp(sharpness * (radius - 3)))).round().astype(np.uint8), radius <= 3


@pytest.mark.parametrize("label", ["", "1"])
@pytest.mark.parametrize(("sharpness", "scale"), [(1, 255), (4, 255), (12, 255), (2, 100)])
def test_8_bit_probabilities_with_few_values_need_a_threshold(tmp_path, sharpness, scale, label):
    array, ball = lesion(sharpness, scale)
    assert len(np.unique(array)) < 200
    path = save(tmp_path / "p.nii", array)
    with pytest.raises(SegmentationError, match=r"probability map.*threshold") as refusal:
        read_mask(path, label=label)
    advised = float(str(refusal.value).split()[-1].rstrip("."))
    assert np.array_equal(read_mask(path, threshold=advised).array, ball)
    with pytest.raises(SegmentationError, match="would take all but 0"):
        read_mask(path, threshold=0.5)


def test_a_threshold_in_percent_is_refused_for_fractions(tmp_path):
    with pytest.raises(SegmentationError, match="never reach 50"):
        read_mask(save(tmp_path / "p.nii", cube(0.7, np.float32)), threshold=50)


def test_a_threshold_below_0_takes_the_background_too(tmp_path):
    path = save(tmp_path / "logits.nii", cube(-3, np.float32))
    assert np.array_equal(read_mask(path, threshold=-1).array, cube() == 0)


def test_the_mean_of_three_masks_is_ambiguous_until_values_are_chosen(tmp_path):
    path = save(tmp_path / "a.nii", labelled(85, 255, 170))
    with pytest.raises(SegmentationError, match="may be labels or the steps of a probability"):
        read_mask(path)
    assert read_mask(path, label="170").array.sum() == 100
    assert read_mask(path, threshold=128).array.sum() == 200


@pytest.mark.parametrize("count", [100, 255, 1000])
@pytest.mark.parametrize("touching", [False, True])
def test_many_parcels_or_single_voxel_lesions_are_labels(tmp_path, count, touching):
    array = np.zeros((20, 20, 20), np.uint16)
    array.flat[np.random.default_rng(0).choice(array.size, count, False)] = range(1, count + 1)
    array = np.kron(array, np.pad([[[1]]], (0, 1))).astype(np.uint16)
    if touching:
        array = array[*ndimage.distance_transform_edt(array == 0, return_indices=True)[1]]
    assert np.array_equal(read_mask(save(tmp_path / "atlas.nii", array)).array, array != 0)


def test_slicer_names_keep_their_accents_and_twins_can_be_told_apart(tmp_path):
    lines = ["NRRD0004", "type: uchar", "dimension: 3", "sizes: 3 1 1", "encoding: raw"]
    for n, name in enumerate(["Läsion", "node", "node"]):
        lines += [
            f"Segment{n}_{key}" for key in (f"Name:={name}", f"LabelValue:={n + 1}", "Layer:=0")
        ]
    path = tmp_path / "a.seg.nrrd"
    path.write_bytes("\n".join([*lines, "", "\1\2\3"]).encode())
    assert list_labels(path) == ["Läsion", "node #2", "node #3"]
    assert read_mask(path, label="läsion|node #3").array.ravel().tolist() == [True, False, True]
    with pytest.raises(SegmentationError, match="several segments"):
        read_mask(path, label="node")
    with pytest.raises(SegmentationError, match='no segment "liver"'):
        read_mask(path, label="liver")
