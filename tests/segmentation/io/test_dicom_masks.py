import io

import highdicom as hd
import numpy as np
import pydicom
import pytest
from scipy.spatial.transform import Rotation
from skimage.measure import points_in_poly

from segmentation.errors import SegmentationError
from segmentation.geometry import to_ras
from segmentation.io.dicom.contours import fill
from segmentation.io.dicom.export import original_series, seg_bytes
from segmentation.io.dicom.series import find_series
from segmentation.io.read import list_labels, read_image, read_mask
from segmentation.volume import Grid, Volume
from tests.segmentation.io.samples import rectangle, rtstruct, seg, series

GRID = Grid((32, 32, 12), np.diag([-1.0, -1, 1, 1]))
SQUARE = (4.4, 14.6, 4.4, 14.6)


def square(side, size=7):
    pixels = np.zeros((size, size), bool)
    pixels[1 : 1 + side, 2 : 2 + side] = True
    return pixels


def counts(mask):
    return mask.array.sum(axis=(0, 1)).tolist()


def drawn(tmp_path, *contours, **image):
    """The middle of the mask as the DICOM image shows it: rows, then columns."""
    series(tmp_path / "ct", **image)
    path = rtstruct(tmp_path / "rs.dcm", {"GTV": contours})
    mask = read_mask(path, grid=read_image(tmp_path / "ct").grid)
    assert mask.array.sum() == mask.array[:, :, 2].sum()
    return mask.array[:, :, 2].T


@pytest.mark.parametrize("measures", [{}, {"SliceThickness": 3}, {"SpacingBetweenSlices": 1}])
def test_a_seg_without_its_empty_frames_lands_on_the_right_slices(tmp_path, measures):
    series(tmp_path / "ct", rows=7, columns=7, SliceThickness=3)  # overlapping slices
    path = seg(tmp_path / "seg.dcm", {4: square(3), 1: square(2)}, **measures)
    mask = read_mask(path, grid=read_image(tmp_path / "ct").grid)
    assert counts(mask) == [0, 4, 0, 0, 9, 0]
    assert np.array_equal(mask.array[:, :, 1].T, square(2))


def test_a_seg_of_thick_slices_fills_a_finer_image(tmp_path):
    path = seg(tmp_path / "seg.dcm", {1: square(2), 4: square(3)}, SpacingBetweenSlices=3)
    assert counts(read_mask(path, grid=GRID))[:7] == [4, 4, 4, 9, 9, 9, 0]


def test_a_label_map_seg_gives_each_segment(tmp_path):
    pixels = square(3).astype(int) + square(2)
    path = seg(tmp_path / "seg.dcm", {1: pixels}, kind="LABELMAP", names=("rim", "core"))
    assert [read_mask(path, label=name).array.sum() for name in ("rim", "core", "")] == [5, 4, 9]


def test_rtstruct_with_unequal_pixel_spacing(tmp_path):
    expected = np.zeros((32, 32), bool)
    expected[3:8, 5:15] = True
    pixels = drawn(tmp_path, rectangle(4.6, 14.4, 5.2, 14.8), PixelSpacing=[2, 1])
    assert np.array_equal(pixels, expected)


@pytest.mark.parametrize("rows", [32, 16])
def test_rtstruct_takes_the_pixels_whose_centres_are_inside(tmp_path, rows):
    pixels = drawn(tmp_path, rectangle(*SQUARE), rows=rows)
    assert pixels.sum() == pixels[5:15, 5:15].sum() == 100


def test_a_contour_within_another_is_a_hole(tmp_path):
    outer, inner = rectangle(4.6, 24.4, 4.6, 24.4), rectangle(9.6, 19.4, 9.6, 19.4)
    assert drawn(tmp_path, outer, inner).sum() == 300


def test_a_one_point_contour_and_a_repeated_one_change_nothing(tmp_path):
    assert drawn(tmp_path, [(3, 3, 2)], rectangle(*SQUARE), rectangle(*SQUARE)).sum() == 100


def test_overlapping_structures_are_united_and_an_undrawn_one_is_missing(tmp_path):
    structures = {"A": [rectangle(*SQUARE)], "B": [rectangle(*SQUARE)[::-1]], "Cord": []}
    path = rtstruct(tmp_path / "rs.dcm", structures)
    assert list_labels(path) == ["A", "B"]
    assert read_mask(path, grid=GRID).array.sum() == 100
    with pytest.raises(SegmentationError, match='no segment "Cord"'):
        read_mask(path, label="Cord", grid=GRID)
    with pytest.raises(SegmentationError, match="Give its image"):
        read_mask(path)


@pytest.mark.parametrize(
    ("heights", "slices"),
    [
        ([1, 4], [1, 4]),
        ([1, 2, 3, 9], [1, 2, 3, 9]),
        ([1, 4, 7, 10], range(12)),
        ([2.5, 5, 7.5], range(2, 9)),
        ([2, 2.5, 3, 3.5, 4], [2, 3, 4]),
    ],
)
def test_contours_cover_the_slices_that_they_stand_for(tmp_path, heights, slices):
    path = rtstruct(tmp_path / "rs.dcm", {"GTV": [rectangle(*SQUARE, z) for z in heights]})
    assert counts(read_mask(path, grid=GRID)) == [100 * (k in slices) for k in range(12)]


def test_contours_from_an_oblique_scan_give_the_same_ball(tmp_path):
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    turn = Rotation.from_euler("xy", (25, 15), degrees=True)
    circles = [
        turn.apply(np.c_[r * np.cos(angles), r * np.sin(angles), np.full(60, z)]) + 16
        for z in np.arange(-9.5, 10)
        for r in [np.sqrt(100 - z**2)]
    ]
    path = rtstruct(tmp_path / "rs.dcm", {"ball": circles})
    mask = read_mask(path, grid=Grid((32, 32, 32), GRID.affine)).array
    radius = np.linalg.norm(np.indices(mask.shape) - 16, axis=0)
    assert mask[radius < 9.2].all()
    assert not mask[radius > 10.8].any()


def test_fill_equals_scikit_image_on_random_polygons():
    rng = np.random.default_rng(0)
    centres = np.argwhere(np.ones((20, 30)))
    for _ in range(30):
        polygon = rng.uniform(0, (19, 29), (rng.integers(3, 12), 2))
        assert np.array_equal(fill([polygon], (20, 30)).ravel(), points_in_poly(centres, polygon))


def test_a_truncated_rtstruct_never_loses_contours_silently(tmp_path):
    path = rtstruct(tmp_path / "rs.dcm", {"GTV": [rectangle(*SQUARE, z) for z in range(3)]})
    whole = path.read_bytes()
    for length in range(0, len(whole), 5):
        path.write_bytes(whole[:length])
        with pytest.raises(SegmentationError):
            read_mask(path, grid=GRID)


def test_an_exported_seg_cites_its_series_and_highdicom_reads_it_back(tmp_path):
    series(tmp_path / "a", rows=7, columns=9, SeriesInstanceUID="1.2.3.5", RescaleIntercept=5)
    files = series(tmp_path / "b", [3, 0, 5, 1, 4, 2], rows=7, columns=9)
    image = read_image(tmp_path / "b")
    arrays = np.random.default_rng(0).random((2, 9, 7, 6)) < 0.3
    arrays[..., 0] = False
    names = ["Läsion", "liver"]
    masks = {n: to_ras(Volume(a, image.affine)) for n, a in zip(names, arrays, strict=True)}

    original = original_series(find_series(tmp_path), to_ras(image))
    data = seg_bytes(masks, original, source="model", automatic=True, version="1")

    written = hd.seg.segread(io.BytesIO(data))
    uids = [pydicom.dcmread(files[n]).SOPInstanceUID for n in (1, 3, 5, 0, 4, 2)]
    pixels = written.get_pixels_by_source_instance(uids, assert_missing_frames_are_empty=True)
    assert np.array_equal(pixels, arrays.T)
    assert written.ReferencedSeriesSequence[0].SeriesInstanceUID == "1.2.3.1"
    assert [segment.SegmentLabel for segment in written.SegmentSequence] == names


def test_a_series_with_other_voxels_is_not_the_original(tmp_path):
    series(tmp_path)
    image = read_image(tmp_path)
    assert original_series(find_series(tmp_path), Volume(image.array + 1, image.affine)) is None


def test_an_empty_mask_exports(tmp_path):
    series(tmp_path / "ct")
    grid = read_image(tmp_path / "ct").grid
    empty = {"lesion": Volume(np.zeros(grid.shape, bool), grid.affine)}
    data = seg_bytes(empty, find_series(tmp_path)[0], source="a", automatic=False, version="1")
    (tmp_path / "seg.dcm").write_bytes(data)
    assert counts(read_mask(tmp_path / "seg.dcm", label="lesion", grid=grid)) == [0] * 6


PLANES = {
    "prone, feet first": (1, 0, 0, 0, -1, 0),
    "sagittal": (0, 1, 0, 0, 0, -1),
    "coronal": (1, 0, 0, 0, 0, -1),
    "oblique": Rotation.from_rotvec((0.5, -0.7, 0.3)).as_matrix()[:2].ravel().round(6),
}


@pytest.mark.parametrize("plane", PLANES)
@pytest.mark.parametrize(("slices", "shear"), [(5, 0), (5, 0.3), (1, 0)])
def test_contours_and_an_exported_seg_keep_their_place_in_any_plane(tmp_path, plane, slices, shear):
    across, down = np.reshape(PLANES[plane], (2, 3))
    step = 3 * (np.cross(across, down) + shear * down)
    corners = [(7, -40, 12) + k * step for k in range(slices)]
    for k, corner in enumerate(corners):
        place = {
            "ImageOrientationPatient": list(map(float, PLANES[plane])),
            "ImagePositionPatient": corner.round(4).tolist(),
        }
        series(tmp_path / "mr", [k], names=[str(k)], rows=12, PixelSpacing=[2, 0.5], **place)
    outline = [
        corners[slices // 3] + 0.5 * column * across + 2 * row * down
        for column, row, _ in rectangle(19.5, 25.5, 1.5, 4.5)
    ]
    expected = np.zeros((32, 12, slices), bool)
    expected[20:26, 2:5, slices // 3] = True

    grid = read_image(tmp_path / "mr").grid
    mask = read_mask(rtstruct(tmp_path / "rs.dcm", {"GTV": [outline]}), grid=grid)
    assert np.array_equal(mask.array, expected)

    [original] = find_series(tmp_path)
    data = seg_bytes({"GTV": to_ras(mask)}, original, source="a", automatic=False, version="1")
    (tmp_path / "seg.dcm").write_bytes(data)
    assert np.array_equal(read_mask(tmp_path / "seg.dcm", grid=grid).array, expected)
