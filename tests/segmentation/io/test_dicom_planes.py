"""Each structure has its own planes, thickness and frame of reference."""

import numpy as np
import pytest

from segmentation.errors import SegmentationError
from segmentation.io.dicom.headers import read_header
from segmentation.io.read import list_labels, open_mask, read_image, read_mask
from segmentation.volume import Grid, Scan
from tests.segmentation.io.samples import editing, item, rectangle, rtstruct, seg, series

GRID = Grid((32, 32, 30), np.diag([-1.0, -1, 1, 1]))
BODY = [rectangle(0.5, 30.5, 0.5, 30.5, z) for z in range(30)]
PIXELS = np.pad(np.ones((10, 10)), (5, 17))


def squares(heights):
    return [rectangle(4.5, 14.5, 4.5, 14.5, z) for z in heights]


def covered(path, label="GTV", grid=GRID):
    counts = read_mask(path, label=label, grid=grid).array.sum(axis=(0, 1))
    assert set(counts) <= {0, 100}
    return np.flatnonzero(counts).tolist()


def notes(path, label="GTV"):
    return " ".join(open_mask(path, GRID).notes_on(label))


@pytest.mark.parametrize(
    ("heights", "declared", "slices"),
    [
        ([6, 9, 12, 15, 18], 3, range(5, 20)),
        ([6], 3, [5, 6, 7]),
        ([6, 9], 3, range(5, 11)),
        ([6, 12, 18], 3, [5, 6, 7, 11, 12, 13, 17, 18, 19]),
        ([6.5, 9.5], 3, range(5, 11)),
        ([6, 9, 12, 15], 1, [6, 9, 12, 15]),
        ([6.3], 0.5, [6]),
        ([6, 9, 12, 15, 18], None, range(5, 20)),
        ([6, 9, 12], None, range(5, 14)),
        ([6, 9, 12, 21], None, [*range(5, 14), 20, 21, 22]),
        ([6.5, 9.5], None, range(5, 11)),
        ([6.5, 9.5, 10, 12.5, 15.5, 18.5], None, range(5, 20)),
        ([6.4], None, [6]),
        ([2.4, 25.4], None, [2, 25]),
        ([2, 14, 26], None, [2, 14, 26]),
    ],
)
def test_a_structure_has_its_own_spacing_whatever_the_others(tmp_path, heights, declared, slices):
    path = rtstruct(tmp_path / "rs.dcm", {"GTV": squares(heights), "BODY": BODY})
    with editing(path) as file:
        planes = [item(SpacingBetweenSlices=declared)]
        file.ROIContourSequence[0].SourcePixelPlanesCharacteristicsSequence = planes
    assert covered(path) == list(slices)
    assert read_mask(path, grid=GRID).array.sum() == 27_000
    assert not notes(path, "BODY")


def test_structures_on_one_slice_each_do_not_lend_each_other_a_spacing(tmp_path):
    path = rtstruct(tmp_path / "rs.dcm", {f"L{n}": squares([4 + 6 * n]) for n in range(4)})
    assert covered(path, "L1") == [10]


def test_one_plane_is_as_thick_as_the_stack_that_all_others_share(tmp_path):
    path = rtstruct(tmp_path / "rs.dcm", {"GTV": squares([9]), "Cord": squares(range(3, 20, 3))})
    assert covered(path) == [8, 9, 10]
    assert "other slices" in notes(path)


def test_a_structure_in_other_planes_or_in_none_harms_no_other(tmp_path):
    sagittal = [(20, y, z) for y, z, _ in rectangle(4.5, 9.5, 4.5, 9.5)]
    structures = {"GTV": squares([5, 6]), "SAG": [sagittal], "BENT": [sagittal, *squares([2])]}
    path = rtstruct(tmp_path / "rs.dcm", structures)
    assert covered(path) == [5, 6]
    assert read_mask(path, label="GTV|SAG", grid=GRID).array.sum() == 225
    with pytest.raises(SegmentationError, match=r'"BENT".* parallel planes'):
        read_mask(path, label="BENT", grid=GRID)


def test_a_structure_of_another_frame_of_reference_is_refused(tmp_path):
    series(tmp_path / "ct")
    path = rtstruct(tmp_path / "rs.dcm", {"MR_GTV": squares([1]), "CT_GTV": squares([2])})
    with editing(path) as file:
        for roi, uid in zip(file.StructureSetROISequence, ("1.2.3.4", "1.2.3.9"), strict=True):
            roi.ReferencedFrameOfReferenceUID = uid
    ct, mr = (
        read_image(tmp_path / "ct").grid,
        Grid(GRID.shape, GRID.affine, Scan(frame_of_reference="1.2.3.4")),
    )
    assert covered(path, "CT_GTV", ct) == covered(path, "CT_GTV") == [2]
    assert covered(path, "MR_GTV", mr) == [1]
    assert list_labels(path, frame_of_reference="1.2.3.9") == ["CT_GTV"]
    for label, grid in (("MR_GTV", ct), ("", ct), ("MR_GTV", GRID), ("CT_GTV", mr)):
        with pytest.raises(SegmentationError, match="another frame of reference"):
            read_mask(path, label=label, grid=grid)


def test_a_line_through_voxel_centres_gives_back_the_mask_that_it_was_traced_from(tmp_path):
    expected = np.zeros((32, 32), bool)
    expected[2:9, 2:9] = expected[20, 3] = expected[range(12, 16), range(12, 16)] = True
    expected[5, 5] = False
    hole = [(5, 4, 2), (6, 5, 2), (5, 6, 2), (4, 5, 2)]
    lone, diagonal = [(20.004, 3, 2)], [(12, 12, 2), (15, 15, 2)]
    path = rtstruct(tmp_path / "rs.dcm", {"GTV": [rectangle(2, 8, 2, 8), hole, lone, diagonal]})
    with editing(path) as file:
        file.ROIContourSequence[0].ContourSequence[2].ContourGeometricType = "CLOSED_PLANAR"
    assert np.array_equal(read_mask(path, grid=GRID).array[:, :, 2], expected)
    assert "through voxel centres" in notes(path)


def test_a_mask_traced_on_this_image_may_leave_slices_out(tmp_path):
    cited = read_header(series(tmp_path / "ct")[0]).instance
    path = rtstruct(tmp_path / "rs.dcm", {"GTV": [rectangle(5, 14, 5, 14, z) for z in (0, 2, 4)]})
    with editing(path) as file:
        contour = file.ROIContourSequence[0].ContourSequence[0]
        contour.ContourImageSequence = [item(ReferencedSOPInstanceUID=cited)]
    assert covered(path, grid=read_image(tmp_path / "ct").grid) == [0, 2, 4]


@pytest.mark.filterwarnings("ignore:The value length")  # the term is not in the standard
def test_interpolated_contours_count_and_no_other_is_dropped_without_a_note(tmp_path):
    path = rtstruct(tmp_path / "rs.dcm", {"GTV": squares(range(2, 6)), "Iso": [[(1, 1, 1)]]})
    with editing(path) as file:
        contours = file.ROIContourSequence[0].ContourSequence
        contours[1].ContourGeometricType = "INTERPOLATED_PLANAR"
        contours[3].ContourGeometricType = "OPEN_PLANAR"
    assert covered(path) == [2, 3, 4]
    assert '"GTV" that are points or open lines (1 of 4)' in notes(path)
    assert 'only points or open lines for "Iso"' in notes(path)


@pytest.mark.parametrize(
    ("heights", "measures", "slices"),
    [
        ([18, 15, 12, 9, 6], {"SliceThickness": 3}, range(5, 20)),
        ([6], {"SliceThickness": 3}, [5, 6, 7]),
        ([6], {"SliceThickness": 1, "SpacingBetweenSlices": 3}, [5, 6, 7]),
        ([6, 15], {"SliceThickness": 3}, [5, 6, 7, 14, 15, 16]),
        ([6, 16], {"SliceThickness": 3}, [5, 6, 7, 15, 16, 17]),
        ([6.5, 9.5], {"SliceThickness": 3}, range(5, 11)),
        ([6, 7, 8], {"SliceThickness": 3}, [6, 7, 8]),
        ([6, 9, 12, 15], {"SliceThickness": 1}, [6, 9, 12, 15]),
        ([6, 9, 12, 15], {}, [6, 9, 12, 15]),
    ],
)
def test_a_seg_is_as_thick_as_it_says(tmp_path, heights, measures, slices):
    path = seg(tmp_path / "seg.dcm", dict.fromkeys(heights, PIXELS), **measures)
    assert covered(path, "lesion") == list(slices)


@pytest.mark.parametrize(("asked", "present"), [("PTV-3", "PTV 3"), ("PTV 54", "PTV 5.4")])
def test_a_sign_or_a_decimal_point_belongs_to_a_name(tmp_path, asked, present):
    path = rtstruct(tmp_path / "rs.dcm", {present: squares([2])})
    assert covered(path, present.lower().replace(" ", "_")) == [2]
    with pytest.raises(SegmentationError, match="no segment"):
        read_mask(path, label=asked, grid=GRID)
