"""Which slices make one volume, and how they are spaced."""

import io

import highdicom as hd
import numpy as np
import pytest
from pydicom.uid import EnhancedMRImageStorage, NuclearMedicineImageStorage

from segmentation.errors import SegmentationError
from segmentation.io.dicom.export import seg_bytes
from segmentation.io.dicom.headers import read_header
from segmentation.io.dicom.series import find_series
from segmentation.io.read import (
    channel_count,
    open_mask,
    read_image,
    read_image_with_notes,
    read_mask,
)
from tests.segmentation.io.samples import (
    AXIAL,
    _pixels,
    dicom,
    editing,
    item,
    rectangle,
    rtstruct,
    seg,
    slices,
)

VARYING = [0, 5, 10, 12.5, 15, 17.5, 20, 22.5, 27.5, 32.5]
THICKNESS = [5, 5, *[2.5] * 6, 5, 5]


def heights(path, **choice):
    return ((read_image(path, **choice).array[0, 0] - 100.0) / 10).tolist()


def sizes(folder):
    return sorted(len(series.frames) for series in find_series(folder))


@pytest.mark.parametrize("offset", [0, 1, 0.7, -1])
@pytest.mark.parametrize(
    "tags",
    [
        {"AcquisitionNumber": (1, 2)},
        {"AcquisitionTime": ("101500", "101540")},
        {"TemporalPositionIdentifier": (1, 2)},
        {"TriggerTime": (0, 40)},
        {"first_number": (1, 6)},
    ],
    ids=lambda tags: next(iter(tags)),
)
def test_each_phase_is_an_image_of_its_own(tmp_path, offset, tags):
    [(keyword, (early, late))] = tags.items()
    first = slices(tmp_path, [0, 2, 4, 6, 8], "a", thickness=2, **{keyword: early})
    later = [offset + z for z in (0, 2, 4, 6)]
    second = slices(tmp_path, later, "b", thickness=2, **{keyword: late})
    assert heights(first[2]) == [0, 2, 4, 6, 8]
    assert heights(second[0]) == pytest.approx(later)
    with pytest.raises(SegmentationError, match="2 series"):
        read_image(tmp_path)


def test_mr_slices_made_in_two_passes_are_one_volume(tmp_path):
    mr = {"Modality": "MR", "thickness": 1}
    slices(tmp_path, [0, 2, 4], "a", AcquisitionNumber=1, first_number=1, **mr)
    slices(tmp_path, [1, 3, 5], "b", AcquisitionNumber=2, first_number=4, **mr)
    assert heights(tmp_path) == [0, 1, 2, 3, 4, 5]


def test_acquisitions_that_follow_one_another_are_one_volume(tmp_path):
    for number in range(6):  # two phases, each in three moves of the couch
        start = number % 3 * 4
        slices(tmp_path, range(start, start + 4), f"a{number}", AcquisitionNumber=number + 1)
    assert sizes(tmp_path) == [12, 12]


def test_a_lost_acquisition_is_a_gap(tmp_path):
    for number in (0, 1, 3):
        slices(tmp_path, range(4 * number, 4 * number + 4), f"a{number}", AcquisitionNumber=number)
    with pytest.raises(SegmentationError, match="gap"):
        read_image(tmp_path)


def test_echoes_of_several_time_points_are_all_told_apart(tmp_path):
    for echo, time in np.ndindex(2, 3):
        slices(tmp_path, range(4), f"{echo}{time}", EchoNumbers=echo, AcquisitionNumber=time)
    assert sizes(tmp_path) == [4] * 6


def test_shuffled_instance_numbers_split_nothing(tmp_path):
    slices(tmp_path, [0, 2, 4, 1, 3, 5], "a", first_number=1, thickness=1)
    assert heights(tmp_path) == [0, 1, 2, 3, 4, 5]


def test_a_mask_names_the_slices_under_it_before_those_that_it_lists(tmp_path):
    def citing(*uids):
        return [item(ReferencedSOPInstanceUID=uid) for uid in uids]

    path = seg(tmp_path / "seg.dcm", {1: np.ones((4, 4))})
    with editing(path) as file:
        file.ReferencedSeriesSequence = [item(ReferencedInstanceSequence=citing("1.1", "1.2"))]
    assert read_header(path).cited_instances == {"1.1", "1.2"}
    with editing(path) as file:
        frame = file.PerFrameFunctionalGroupsSequence[0]
        frame.DerivationImageSequence = [item(SourceImageSequence=citing("1.2"))]
    assert read_header(path).cited_instances == {"1.2"}


def test_a_mask_on_another_phase_than_it_cites_gets_a_note(tmp_path):
    early, late = (slices(tmp_path / "ct", range(3), n, AcquisitionNumber=n) for n in "12")
    path = seg(tmp_path / "seg.dcm", {1: np.ones((32, 32))})
    with editing(path) as file:
        file.SourceImageSequence = [item(ReferencedSOPInstanceUID=read_header(late[1]).instance)]
    assert not open_mask(path, read_image(late[0]).grid).notes_on("")
    assert "another phase" in open_mask(path, read_image(early[0]).grid).notes_on("")[0]


@pytest.mark.parametrize("thickness", [THICKNESS, 5], ids=["changing", "constant"])
def test_a_change_of_spacing_is_resampled_with_a_note(tmp_path, thickness):
    slices(tmp_path, VARYING, "a", first_number=1, thickness=thickness)
    assert heights(tmp_path) == np.arange(0, 33, 2.5).tolist()
    image, [note] = read_image_with_notes(tmp_path, None)
    assert np.array_equal(image.affine, np.diag([-1, -1, 2.5, 1]))
    assert "from 2.5 to 5 mm apart, and was resampled to 2.5 mm" in note


def test_spacings_that_are_no_multiples_keep_the_fine_slices(tmp_path):
    slices(tmp_path, [0, 5, 10, 13, 16, 19], "a", thickness=[5, 5, 3, 3, 3, 3])
    assert heights(tmp_path) == [1, 4, 7, 10, 13, 16, 19]
    assert read_image(tmp_path).affine[2, 3] == pytest.approx(1)


@pytest.mark.parametrize("lost", range(1, 9))
@pytest.mark.parametrize("first_number", [1, None])
def test_a_lost_slice_among_changing_spacings_stays_an_error(tmp_path, lost, first_number):
    files = slices(tmp_path, VARYING, "a", first_number=first_number, thickness=THICKNESS)
    files[lost].unlink()
    with pytest.raises(SegmentationError, match=f"gap: a{lost - 1:02}.dcm .* a{lost + 1:02}.dcm"):
        read_image(tmp_path)


def test_every_other_slice_lost_is_no_change_of_spacing(tmp_path):
    for file in slices(tmp_path, range(14), "a", first_number=1, thickness=2)[5:12:2]:
        file.unlink()
    with pytest.raises(SegmentationError, match="gap"):
        read_image(tmp_path)


@pytest.mark.parametrize(
    ("drawn", "height_mm"), [([12.5, 15, 17.5], 7.5), ([5], 5), ([5, 10, 12.5], 12.5)]
)
def test_an_outline_on_a_resampled_series_is_as_thick_as_its_slices(tmp_path, drawn, height_mm):
    slices(tmp_path / "ct", VARYING, "a", thickness=THICKNESS)
    grid = read_image(tmp_path / "ct").grid
    contours = [rectangle(4.5, 14.5, 4.5, 14.5, z) for z in drawn]
    pixels = np.pad(np.ones((10, 10)), (5, 17))
    for path in (
        rtstruct(tmp_path / "rs.dcm", {"GTV": contours}),
        seg(tmp_path / "seg.dcm", dict.fromkeys(drawn, pixels), SliceThickness=5),
    ):
        mask = read_mask(path, grid=grid)
        assert mask.array.sum() * grid.voxel_ml == pytest.approx(height_mm / 10)


def test_a_seg_export_of_a_resampled_series_lies_on_the_original_slices(tmp_path):
    files = slices(tmp_path / "ct", VARYING, "a", thickness=THICKNESS)
    [series] = find_series(tmp_path)
    contours = [rectangle(4.5, 14.5, 4.5, 14.5, z) for z in (5, 10, 12.5)]
    mask = read_mask(rtstruct(tmp_path / "rs.dcm", {"GTV": contours}), grid=series.grid)
    data = seg_bytes({"GTV": mask}, series, source="a", automatic=False, version="1")
    pixels = hd.seg.segread(io.BytesIO(data)).get_pixels_by_source_instance(
        [read_header(file).instance for file in files], assert_missing_frames_are_empty=True
    )
    assert pixels.sum(axis=(1, 2, 3)).tolist() == [0, 100, 100, 100, 0, 0, 0, 0, 0, 0]


def spect(path, vector, step, kind="RECON TOMO", **values):
    place = item(ImagePositionPatient=[0, 0, 10], ImageOrientationPatient=list(AXIAL))
    return dicom(
        path,
        NuclearMedicineImageStorage,
        Modality="NM",
        ImageType=["ORIGINAL", "PRIMARY", kind, "EMISSION"],
        NumberOfFrames=len(vector),
        SliceVector=vector,
        SpacingBetweenSlices=step,
        PixelSpacing=[4, 4],
        DetectorInformationSequence=[place],
        PixelData=np.arange(len(vector), dtype="<u2").repeat(16).tobytes(),
        **_pixels(4, 4, 16) | values,
    )


@pytest.mark.parametrize(("step", "values", "lowest"), [(4, [0, 1, 2], 10), (-4, [2, 1, 0], 2)])
def test_a_spect_is_stacked_the_way_that_its_spacing_says(tmp_path, step, values, lowest):
    image = read_image(spect(tmp_path / "nm.dcm", [1, 2, 3], step))
    assert image.array[0, 0].tolist() == values
    assert image.affine[2].tolist() == [0, 0, 4, lowest]


def test_a_spect_without_a_spacing_or_not_reconstructed_is_refused(tmp_path):
    with pytest.raises(SegmentationError, match="how far apart"):
        read_image(spect(tmp_path / "nm.dcm", [1, 2, 3], None))
    with pytest.raises(SegmentationError, match="projections"):
        read_image(spect(tmp_path / "nm.dcm", [1, 2], 4, "TOMO", AngularViewVector=[1, 2]))


def test_the_time_slots_of_a_gated_spect_are_channels(tmp_path):
    path = spect(tmp_path / "nm.dcm", [1, 2, 3] * 2, 4, "RECON GATED TOMO")
    assert channel_count(path) == 2
    assert read_image(path, channel=1).array[0, 0].tolist() == [3, 4, 5]
    with pytest.raises(SegmentationError, match=r"4D.* channel"):
        read_image(path)


def test_the_phases_of_an_enhanced_file_are_channels_in_their_declared_order(tmp_path):
    frames = [(0, 2), (0, 1), (3, 1), (3, 2)]  # height and time
    path = dicom(
        tmp_path / "mr.dcm",
        EnhancedMRImageStorage,
        NumberOfFrames=4,
        ImageOrientationPatient=list(AXIAL),
        PixelSpacing=[1, 1],
        PerFrameFunctionalGroupsSequence=[
            item(
                PlanePositionSequence=[item(ImagePositionPatient=[0, 0, z])],
                FrameContentSequence=[item(DimensionIndexValues=[z + 1, time])],
            )
            for z, time in frames
        ],
        PixelData=np.array([10 * t + z for z, t in frames], "<u2").repeat(16).tobytes(),
        **_pixels(4, 4, 16),
    )
    assert [read_image(path, channel=n).array[0, 0].tolist() for n in (0, 1)] == [
        [10, 13],
        [20, 23],
    ]
