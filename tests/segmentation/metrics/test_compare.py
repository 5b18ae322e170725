"""Values that can be worked out by hand, and inputs on which other tools go wrong."""

import math

import numpy as np
import pytest

from segmentation.errors import SegmentationError
from segmentation.metrics.catalogue import METRICS
from segmentation.metrics.compare import compare, describe
from segmentation.volume import Volume
from tests.segmentation.metrics.shapes import cube, empty, reoriented, volume


def values(reference, prediction, **options):
    return compare(reference, prediction, **options).values


def test_a_cube_moved_by_two_voxels():
    found = values(cube(), cube(2))
    assert (found["dice"], found["hd95_mm"]) == (0.8, 2)
    assert found["surface_dice"] == pytest.approx(0.722882, abs=1e-6)
    assert found["surface_dice_1mm"] == found["surface_dice"]
    assert found["surface_dice_2mm"] == 1


def test_hd95_follows_slice_thickness():
    assert values(cube(spacing=(3, 1, 1)), cube(2, spacing=(3, 1, 1)))["hd95_mm"] == 6


def test_an_empty_prediction_is_a_miss():
    scores = compare(cube(), empty())
    for name in ("dice", "surface_dice", "boundary_f1", "sensitivity", "lesion_dice"):
        assert scores.values[name] == 0
    for name in ("hd95_mm", "hd_mm", "assd_mm", "average_distance_mm"):
        assert scores.values[name] == math.inf
    assert scores.values["relative_volume_error"] == -1
    assert scores.values["precision"] is None
    assert scores.notes["hd95_mm"] == scores.notes["precision"] == "the prediction is empty"


def test_two_empty_masks_agree_and_have_no_sensitivity():
    scores = compare(empty(), empty())
    assert scores.values["dice"] == scores.values["jaccard"] == 1
    assert scores.values["sensitivity"] is scores.values["hd95_mm"] is None
    assert scores.notes["dice"] == scores.notes["sensitivity"] == "both masks are empty"


def test_a_far_island_counts_in_hd95():
    prediction = cube()
    prediction.array[32:35, 32:35, 32:35] = True
    assert values(cube(), prediction)["hd95_mm"] == pytest.approx(22.561, abs=1e-3)


def test_the_border_of_the_image_is_a_surface():
    corner = np.zeros((2, 2, 2), bool)
    corner[0, 0, 0] = True
    found = values(volume(np.ones((2, 2, 2), bool)), volume(corner))
    assert found["hd_mm"] == pytest.approx(math.sqrt(3))


def test_one_object_stored_as_ras_and_as_las():
    assert values(cube(), reoriented(cube(), (0, 1, 2), (-1, 1, 1)))["dice"] == 1


def test_masks_that_lie_apart_in_space_are_refused():
    with pytest.raises(SegmentationError, match="do not overlap in space"):
        compare(cube(), cube(origin=(100, 0, 0)))


def test_rounding_in_the_origin_changes_nothing():
    assert values(cube(), cube(2, origin=(1e-5, 0, 0))) == values(cube(), cube(2))


def test_rounding_in_the_spacing_keeps_a_neighbour_within_the_tolerance():
    spacing = (1.00000012,) * 3
    assert values(cube(spacing=spacing), cube(1, spacing=spacing))["surface_dice"] == 1


def test_a_reference_cropped_to_its_content_scores_as_the_whole_one():
    cropped = volume(np.ones((10, 10, 10), bool), origin=(10, 10, 10))
    assert values(cropped, cube(2)) == pytest.approx(values(cube(), cube(2)))


def _awkward_masks():
    masks = {name: np.zeros((6, 7, 5), bool) for name in ("empty", "voxel", "flat", "higher")}
    masks["voxel"][0, 0, 0] = masks["flat"][1:4, 1:5, 2] = masks["higher"][2:5, 1:5, 3] = True
    return masks | {"full": ~masks["empty"], "inverse": ~masks["flat"]}


@pytest.mark.parametrize("reference", _awkward_masks())
@pytest.mark.parametrize("prediction", _awkward_masks())
def test_every_metric_has_a_value_or_a_reason(reference, prediction):
    masks = _awkward_masks()
    scores = compare(volume(masks[reference]), volume(masks[prediction]))
    assert list(scores.values) == list(METRICS)
    for name, value in scores.values.items():
        if value is None or value == math.inf:
            assert scores.notes[name]
        else:
            assert type(value) in (int, float), name
            assert math.isfinite(value), name


def test_a_lesion_on_one_slice_has_a_mahalanobis_distance_in_its_plane():
    first, second = empty(), empty()
    first.array[10:13, 10:13, 5] = second.array[12:15, 10:13, 5] = True
    # Nine points in three columns have a sample variance of 6/8 across them.
    assert values(first, second)["mahalanobis_distance"] == pytest.approx(2 / math.sqrt(0.75))


def test_lesions_are_found_missed_and_false():
    reference, prediction = cube(), cube(2)
    reference.array[30:32, 30:32, 30:32] = True
    prediction.array[0, 0, 0] = prediction.array[1, 1, 1] = prediction.array[39, 0, 0] = True
    found = values(reference, prediction)
    assert [found[f"lesions_{kind}"] for kind in ("found", "missed", "false")] == [1, 1, 2]
    assert found["lesion_dice"] == pytest.approx(0.8 / 4)
    assert found["lesion_f1"] == pytest.approx(2 / 5)


def test_the_pieces_of_a_split_prediction_count_towards_one_lesion():
    prediction = cube()
    prediction.array[14] = False
    found = values(cube(), prediction)
    assert (found["lesions_found"], found["lesions_false"]) == (1, 0)
    assert found["lesion_dice"] == pytest.approx(2 * 900 / 1900)


def test_added_path_length_is_the_outline_that_must_be_drawn():
    spacing = (0.5, 2, 3)
    reference = cube(spacing=spacing)
    perimeter_mm = 2 * (5 + 20)
    assert values(reference, empty(spacing=spacing))["added_path_length_mm"] == 10 * perimeter_mm
    short = cube(spacing=spacing)
    short.array[:, :, 19] = False
    assert values(reference, short, tolerance_mm=10)["added_path_length_mm"] == perimeter_mm
    # Two pixels to the side: both far edges of 10 pixels, and 2 pixels of each of the others.
    moved = values(reference, cube(2, spacing=spacing), tolerance_mm=0)
    assert moved["added_path_length_mm"] == 10 * (2 * 20 + 2 * 1)


def test_distances_and_areas_are_true_on_a_sheared_grid():
    tilted = np.eye(4)
    tilted[1, 2] = 0.5  # as from a tilted gantry
    first, second = empty().array, empty().array
    first[20, 20, 10] = second[20, 10, 30] = True  # the second lies straight above the first
    assert values(Volume(first, tilted), Volume(second, tilted))["hd_mm"] == pytest.approx(20)

    plate = np.ones((1, 400, 400), bool)  # the shear lies in its plane, and so keeps its area
    assert describe(Volume(plate, tilted)).values["surface_area_mm2"] == pytest.approx(
        2 * 400**2, rel=0.005
    )
    plate = np.ones((400, 1, 400), bool)
    assert describe(Volume(plate, tilted)).values["surface_area_mm2"] == pytest.approx(
        2 * 400**2 * math.hypot(1, 0.5), rel=0.005
    )


def test_a_cube_is_described_without_a_reference():
    # Six faces of 9x9, twelve bevelled edges of length 9, and eight corner triangles.
    area = 6 * 81 + 12 * 9 * math.sqrt(0.5) + math.sqrt(3)
    assert describe(cube()).values == pytest.approx(
        {
            "prediction_volume_ml": 1,
            "surface_area_mm2": area,
            "sphericity": math.pi ** (1 / 3) * 6000 ** (2 / 3) / area,
        }
    )
    assert describe(empty()).notes == {"sphericity": "the mask is empty"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["dise"]}, "no metric dise"),
        ({"tolerance_mm": -1}, "tolerance"),
        ({"tolerance_mm": math.nan}, "tolerance"),
    ],
)
def test_a_bad_request_is_refused(options, message):
    with pytest.raises(SegmentationError, match=message):
        compare(cube(), cube(), **options)


def test_a_checkerboard_past_the_limit_gets_its_overlap_and_a_reason_for_the_rest():
    board = np.tile(np.indices((2, 2, 2)).sum(axis=0) % 2 == 0, (128, 128, 64))
    scores = compare(Volume(np.ones_like(board), np.eye(4)), Volume(board, np.eye(4)))
    assert scores.values["dice"] == pytest.approx(2 / 3)
    assert scores.values["hd95_mm"] is scores.values["added_path_length_mm"] is None
    assert "more than 8,000,000 elements" in scores.notes["hd95_mm"]
    assert "elements" in describe(Volume(board, np.eye(4))).notes["sphericity"]


def test_working_in_parts_changes_no_distance(monkeypatch):
    whole = values(cube(), cube(7))
    monkeypatch.setattr("segmentation.metrics.nearest._BATCH", 100)
    monkeypatch.setattr("segmentation.metrics.contours._PART_VOXELS", 100)
    assert values(cube(), cube(7)) == pytest.approx(whole)
