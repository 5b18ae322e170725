import sys

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from segmentation.errors import SegmentationError
from segmentation.geometry import to_ras
from segmentation.io.read import read_image
from segmentation.models import brain
from segmentation.models.cases import CaseData
from segmentation.models.plan import Fingerprint, Intensity, make_plan
from segmentation.models.preprocessing import network_grid, prepare
from segmentation.models.recipes import RECIPES
from segmentation.phantoms import head
from segmentation.volume import Grid, Volume
from tests.segmentation.models.blobs import small_plan

LUNG = small_plan(sequences=["CT"], intensities=[Intensity((-1000, 400))], spacing_mm=[1, 1, 1])


def row_of(*values):
    return Volume(np.array(values).reshape(-1, 1, 1), np.eye(4))


def ball():
    """Stripped, with two tissues."""
    radius = np.linalg.norm(np.indices((48, 48, 48)) - 23.5, axis=0)
    return Volume((radius < 20) * np.where(radius < 10, 150.0, 100.0), np.diag([3.0, 3, 3, 1]))


def test_ct_is_clipped_and_then_standardised():
    array = prepare(CaseData({"CT": row_of(-3000, -1000, 400, 2000)}), LUNG).array
    assert array.ravel().tolist() == [-1, -1, 1, 1]


def test_a_ct_model_refuses_what_is_not_ct():
    with pytest.raises(SegmentationError, match="Hounsfield"):
        prepare(CaseData({"CT": row_of(0, 300)}), LUNG)


def test_background_is_cut_off_and_left_out_of_the_z_scores():
    plan = small_plan(background="zero", spacing_mm=[1, 1, 1])
    prepared = prepare(CaseData({"FLAIR": row_of(np.nan, 0, 10, 0, 30, 0)}), plan)
    assert prepared.array.ravel().tolist() == [-1, 0, 1]
    assert prepared.grid.affine[0, 3] == 2


def test_only_axes_far_from_the_plan_are_resampled_and_they_keep_their_extent():
    grid = network_grid(Grid((10, 10, 4), np.diag([1.2, 1.2, 5, 1])), [1, 1, 1], None)
    assert grid.shape == (10, 10, 20)
    assert (grid.affine @ [0, 0, -0.5, 1])[2] == pytest.approx(-2.5)


def test_an_absurd_voxel_size_is_refused_before_memory_is_spent():
    with pytest.raises(SegmentationError, match="Check its voxel size"):
        network_grid(Grid((99, 99, 99), np.diag([1000, 1000, 1000, 1])), [1, 1, 1], None)


def planned(shape, spacing, off_centre, hounsfield):
    values = [np.linspace(-100, 100, 1001, dtype=np.float32)]
    case = Fingerprint(np.array(spacing), shape, off_centre, [hounsfield], values, [[1]], [[1]])
    return make_plan(RECIPES["default"], ["image"], ["ball"], [case], 2**17)


def test_the_default_plan_for_thick_ct_slices():
    plan = planned((512, 512, 60), (0.7, 0.7, 5.0), 0.5, hounsfield=True)
    assert plan.intensities[0].window == pytest.approx((-99, 99), abs=0.01)
    assert plan.strides[0] == [2, 2, 1]
    assert plan.patch[0] > plan.patch[2]
    assert not plan.lesion_crops


def test_only_small_images_centred_on_their_structure_count_as_crops():
    assert planned((44, 44, 6), (1, 1, 1), 0.05, hounsfield=True).lesion_crops
    assert not planned((44, 44, 6), (1, 1, 1), 0.5, hounsfield=True).lesion_crops
    assert not planned((240, 240, 155), (1, 1, 1), 0.05, hounsfield=False).lesion_crops


def test_registration_undoes_a_movement_across_contrasts():
    fixed, movement = to_ras(head(1).image), np.eye(4)
    movement[:3, :3] = Rotation.from_euler("xz", [3, 6], degrees=True).as_matrix()
    movement[:3, 3] = (5, -4, 3)
    other_contrast = np.abs(fixed.array - np.percentile(fixed.array, 80))
    found = brain.register(Volume(other_contrast, movement @ fixed.affine), fixed)
    points = np.array([[*(share * np.array(fixed.array.shape)), 1] for share in (0.25, 0.75)]).T
    assert np.abs((found.affine - fixed.affine) @ points).max() < 1  # mm


def test_n4_removes_most_of_a_smooth_bias():
    clean = ball()
    biased = Volume(clean.array * np.linspace(0.75, 1.25, 48), clean.affine)
    corrected = brain.correct_bias(biased, Volume(clean.array > 0, clean.affine))
    before, after = (volume.array[clean.array == 100] for volume in (biased, corrected))
    assert after.std() / after.mean() < 0.4 * before.std() / before.mean()


def test_n4_leaves_a_large_tumour_its_contrast():
    radius = np.linalg.norm(np.indices((48, 48, 48)).T - (14, 20, 26), axis=-1).T
    inside = ball().array > 0
    tumour = inside & (radius < 9)
    texture = np.random.default_rng(0).normal(0, 10, inside.shape)
    image = Volume(inside * (100 + 40 * tumour + texture), ball().affine)
    corrected = brain.correct_bias(image, Volume(inside, image.affine)).array
    assert corrected[tumour].mean() / corrected[inside & ~tumour].mean() > 1.3  # of 1.4


def test_a_head_needs_a_brain_mask_or_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "deepbet.bet", None)
    plan = small_plan(background="outside-brain", spacing_mm=[3, 3, 3])
    stripped = ball()
    unstripped = {"FLAIR": Volume(stripped.array + 20, stripped.affine)}
    with pytest.raises(SegmentationError, match="`brain` extra"):
        prepare(CaseData(unstripped), plan)
    mask = Volume(stripped.array > 0, stripped.affine)
    for data in (CaseData(unstripped, brain=mask), CaseData({"FLAIR": stripped})):
        prepared = prepare(data, plan)
        inside = prepared.array[0][~prepared.outside]
        assert inside.size == mask.array.sum()
        assert (inside.mean(), inside.std()) == pytest.approx((0, 1), abs=1e-4)


@pytest.mark.slow
def test_a_clinical_flair_gives_a_brain_of_human_size(real_data):
    pytest.importorskip("deepbet")
    image = to_ras(read_image(next((real_data / "formats" / "nifti_native_tcga").glob("*.gz"))))
    assert not brain.is_stripped(image)
    _, mask = brain.align_and_extract([image], None)
    assert 1100 < mask.array.sum() * mask.grid.voxel_ml < 1800
