import numpy as np
import pytest

from segmentation.dose import dose_scores, dose_volume
from segmentation.volume import Volume


def ramp():
    """1 Gy for each mm along x, on 4 mm voxels whose centres run from 0 to 116 mm."""
    array = np.broadcast_to(4.0 * np.arange(30)[:, None, None], (30, 30, 30))
    return Volume(array.astype(np.float32), np.diag([4.0, 4, 4, 1]))


def bar(start, stop):
    array = np.zeros((200, 20, 20), bool)
    array[start:stop, 5:9, 5:9] = True
    return Volume(array, np.eye(4))


def test_dose_is_interpolated_at_the_masks_voxels():
    found = dose_volume(ramp(), bar(10, 111))
    assert found.mean_gy == pytest.approx(60)
    assert found.near_max_gy == pytest.approx(108)
    assert [found.curve_gy[share] for share in (0, 50, 100)] == pytest.approx([110, 60, 10])


def test_the_mask_meets_the_dose_in_world_coordinates():
    mask = bar(10, 21)
    turned = Volume(
        mask.array[::-1].transpose(2, 1, 0),
        np.array([[0, 0, -1, 199], [0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1.0]]),
    )
    assert dose_volume(ramp(), turned).mean_gy == pytest.approx(15)


def test_a_change_is_the_sources_dose_minus_the_references():
    scores = dose_scores(dose_volume(ramp(), bar(10, 21)), dose_volume(ramp(), bar(14, 31)))
    assert scores.values == pytest.approx(
        {
            "mean_dose_gy": 15,
            "near_max_dose_gy": 20,
            "mean_dose_change_gy": -7,
            "near_max_dose_change_gy": -10,
            "absolute_mean_dose_change_gy": 7,
            "absolute_near_max_dose_change_gy": 10,
        }
    )


def test_dose_beyond_the_grid_is_unknown_and_not_zero():
    scores = dose_scores(dose_volume(ramp(), bar(10, 21)), dose_volume(ramp(), bar(109, 129)))
    assert scores.values["mean_dose_gy"] == pytest.approx(15)
    assert scores.values["mean_dose_change_gy"] is None
    assert scores.notes["mean_dose_change_gy"] == "50% of the reference lies beyond the dose grid"


def test_an_empty_mask_has_no_dose():
    scores = dose_scores(dose_volume(ramp(), bar(0, 0)))
    assert scores.values == {"mean_dose_gy": None, "near_max_dose_gy": None}
    assert set(scores.notes.values()) == {"the mask is empty"}
