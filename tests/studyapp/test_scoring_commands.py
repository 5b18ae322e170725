"""`segpanel metrics` and `segpanel fuse`, from files."""

import csv
import io
import json
import subprocess
import sys

import nibabel as nib
import numpy as np
import pytest
from click.testing import CliRunner

from segmentation.metrics.catalogue import METRICS
from studyapp.cli.main import main
from tests.segmentation.io.samples import rectangle, rtstruct, series
from tests.segmentation.metrics.shapes import cube, empty, volume


@pytest.fixture
def save(tmp_path):
    def save(name, mask, value=1, dtype=np.uint8):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        nib.Nifti1Image((mask.array * value).astype(dtype), mask.affine).to_filename(path)
        return path

    return save


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def rows(*arguments):
    result = run("metrics", *arguments, "--format", "json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def refusal(*arguments):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    return result.stderr


def test_json_has_the_documented_fields(save):
    pair = save("truth.nii.gz", cube()), save("007.nii.gz", cube(2))
    (row,) = rows(*pair)
    assert " ".join(row) == (
        "case dice jaccard sensitivity specificity precision volume_similarity "
        "relative_volume_error hd95_mm hd_mm assd_mm surface_dice reference_volume_ml "
        "prediction_volume_ml notes"
    )
    assert (row["case"], row["dice"], row["hd95_mm"]) == ("007", 0.8, 2)
    assert rows(*pair, "--all")[0].keys() == {"case", "notes", *METRICS}
    assert rows(*pair, "--tolerance", 2)[0]["surface_dice"] == 1


def test_infinity_is_spelt_out_and_undefined_is_null(save):
    (row,) = rows(save("a.nii", cube()), save("b.nii", empty()))
    assert (row["hd95_mm"], row["precision"]) == ("inf", None)
    assert row["notes"]["precision"] == "the prediction is empty"


def test_masks_of_255_score_as_masks_of_1(save):
    pair = save("a.nii", cube(), 255), save("b.nii", cube(15), 255)
    assert rows(*pair)[0]["dice"] == 0
    assert "has label 1 (they have 255)" in refusal("metrics", *pair, "--label", 1)


@pytest.mark.parametrize("slope", [0.99999999977 / 255, 1.0039 / 255])
def test_a_float_mask_under_an_integer_header_keeps_its_voxels(save, tmp_path, slope):
    image = nib.Nifti1Image(cube().array * np.uint8(255), np.eye(4))
    image.header.set_slope_inter(slope, 0)
    image.to_filename(tmp_path / "scaled.nii")
    (row,) = rows(save("a.nii", cube()), tmp_path / "scaled.nii", "--label", 1)
    assert (row["dice"], row["prediction_volume_ml"]) == (1, 1)


def test_a_probability_map_needs_a_threshold(save):
    pair = save("a.nii", cube()), save("p.nii", volume(cube(2).array * 0.6 + 0.2), 1, np.float32)
    assert "probability map" in refusal("metrics", *pair)
    assert rows(*pair, "--threshold", 0.5)[0]["dice"] == 0.8


def test_each_label_gets_a_row_and_the_prediction_may_number_them_otherwise(save):
    reference = save("a.nii", volume(cube().array + 4 * cube(15).array))
    prediction = save("b.nii", volume(cube(2).array + 3 * cube(15).array))
    labels = ["--label", 1, "--label", 4]
    assert "has label 4 (they have 1 and 3)" in refusal("metrics", reference, prediction, *labels)
    found = rows(reference, prediction, *labels, "--prediction-label", 1, "--prediction-label", 3)
    assert [(row["label"], row["dice"]) for row in found] == [("1", 0.8), ("4", 1)]


def test_masks_apart_in_space_are_refused_by_name(save):
    far = save("far.nii", cube(origin=(100, 0, 0)))
    message = refusal("metrics", save("near.nii", cube()), far)
    assert all(part in message for part in ("near.nii", "far.nii", "do not overlap in space"))


def test_a_mask_on_another_grid_is_resampled_and_says_so(save):
    coarse = volume(cube().array[::2, ::2, ::2], spacing=(2, 2, 2), origin=(0.5, 0.5, 0.5))
    (row,) = rows(save("a.nii", cube()), save("b.nii", coarse))
    assert row["dice"] == 1
    assert "b.nii was resampled" in row["notes"]["files"]


def test_an_rtstruct_segment_is_scored_against_a_plain_mask(real_data):
    case = real_data / "formats" / "dicom_rtstruct_sts002"
    pair = case / "dicom/CT/mask/RS.dcm", case / "nifti/CT_mask.nii.gz"
    assert "Give its image too" in refusal("metrics", *pair)
    (row,) = rows(*pair, "--image", case / "dicom/CT/image", "--label", "gtv mass ct")
    assert row["dice"] == 1


def test_two_segs_have_no_specificity_without_their_image(real_data, tmp_path):
    folder = real_data / "formats" / "dicom_seg_dcmqi"
    pair = [folder / "liver.dcm"] * 2
    (row,) = rows(*pair)
    assert (row["dice"], row["specificity"]) == (1, None)
    assert "give the image" in row["notes"]["specificity"]
    assert rows(*pair, "--image", folder / "ct-3slice")[0]["specificity"] == 1
    assert "give the image" in refusal("fuse", *pair, "-o", tmp_path / "fused.nii")


@pytest.fixture
def folders(save, tmp_path):
    for case, shift in (("p1", 0), ("p10", 2), ("=p2", 5)):
        save(f"references/{case}_seg.nii.gz", cube())
        save(f"predictions/{case.upper()}.nii", cube(shift))
    (tmp_path / "predictions" / "plans.json").write_text("{}")
    return tmp_path / "references", tmp_path / "predictions"


@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize("workers", [1, 2])
def test_folders_are_matched_by_case_name(folders, workers):
    found = {row["case"]: row["dice"] for row in rows(*folders, "--workers", workers)}
    assert found == {"p1_seg": 1, "p10_seg": 0.8, "=p2_seg": 0.5}


def test_one_prediction_with_3_for_4_is_not_scored_as_a_miss(folders, save):
    for case, value in (("p1", 4), ("p10", 3), ("=p2", 4)):
        save(f"references/{case}_seg.nii.gz", cube(), 4)
        save(f"predictions/{case.upper()}.nii", cube(), value)
    command = [*folders, "--workers", 1, "--label", 4]
    assert "have 3 and no 4, unlike the rest: P10.nii" in refusal("metrics", *command)
    assert [row["dice"] for row in rows(*command, "--prediction-label", "3 4")] == [1, 1, 1]


def test_another_patient_s_contours_are_not_scored(tmp_path):
    series(tmp_path / "ct")
    own = rtstruct(tmp_path / "a.dcm", contours := {"GTV": [rectangle(4, 9, 4, 9)]})
    other = rtstruct(tmp_path / "b.dcm", contours, PatientID="2", FrameOfReferenceUID="1.9")
    assert "another patient" in refusal("metrics", own, other, "--image", tmp_path / "ct")


def test_a_missing_prediction_is_never_dropped_unasked(folders):
    (folders[1] / "P1.nii").unlink()
    command = ["metrics", *folders, "--workers", 1]
    assert "has no mask for p1_seg" in refusal(*command)
    skipped = run(*command, "--missing", "skip")
    assert "p1_seg" in skipped.stderr
    assert "p1_seg" not in skipped.stdout
    table = run(*command, "--missing", "miss", "--metric", "dice", "--metric", "hd95_mm").stdout
    lines = [line.split() for line in table.splitlines()]
    assert ["mean", "0.4333", "inf"] in lines
    assert ["median", "0.5000", "5.0000"] in lines


def test_every_bad_file_is_reported_at_once(folders):
    (folders[1] / "P1.nii").write_bytes((folders[1] / "P1.nii").read_bytes()[:999])
    (folders[0] / "p10_seg.nii.gz").write_text("not an image " * 40)
    message = refusal("metrics", *folders, "--workers", 1)
    assert "P1.nii is truncated" in message
    assert "p10_seg.nii.gz is not a NIfTI file" in message


def test_a_case_in_two_formats_is_ambiguous(folders, save):
    save("predictions/P1.nii.gz", empty())
    assert "one case twice" in refusal("metrics", *folders)


def test_csv_keeps_a_case_name_from_running_as_a_formula(folders):
    text = run("metrics", *folders, "--workers", 1, "--format", "csv").stdout
    first = next(csv.DictReader(io.StringIO(text)))
    assert (first["case"], first["dice"]) == ("'=p2_seg", "0.5")


def test_scoring_a_pair_imports_no_heavy_library(save):
    line = [sys.executable, "-X", "importtime", "-m", "studyapp", "metrics"]
    pair = save("a.nii", cube()), save("b.nii", cube(2))
    log = subprocess.run([*line, *pair], capture_output=True, text=True, check=True).stderr
    imported = {entry.split("|")[-1].strip() for entry in log.splitlines()}
    assert "numpy" in imported
    assert not imported & {"django", "torch", "pandas", "SimpleITK", "scipy.ndimage"}


def test_fuse_writes_the_consensus_in_place(save, tmp_path):
    masks = [save(f"{n}.nii", cube(n, spacing=(2, 1, 3), origin=(5, 6, 7))) for n in (0, 2, 4)]
    for method in ("staple", "majority"):
        output = tmp_path / "new" / f"{method}.nii.gz"
        assert run("fuse", *masks, "--method", method, "-o", output).exit_code == 0
        np.testing.assert_array_equal(nib.load(output).get_fdata(), cube(2).array)
        np.testing.assert_array_equal(nib.load(output).affine, nib.load(masks[0]).affine)


def test_fuse_refuses_one_mask_and_overwriting_an_input(save, tmp_path):
    first, second = save("a.nii", cube()), save("b.nii", cube(2))
    assert "at least two" in refusal("fuse", first, "-o", tmp_path / "c.nii")
    assert "one of the inputs" in refusal("fuse", first, second, "-o", second)


@pytest.mark.parametrize(
    "name", ["{0}/{0}_trans.nii.gz", "{0}_trans.nii.gz", "{0}/mask.nii", "{0}_restored.nii.gz"]
)
def test_predictions_are_found_as_monai_saves_them(save, tmp_path, name):
    (tmp_path / "out").mkdir()
    for case, shift in (("s1", 2), ("s10", 5)):
        save(f"labels/{case}.nii.gz", cube())
        save("out/" + name.format(case), cube(shift))
    found = rows(tmp_path / "labels", tmp_path / "out", "--workers", 1)
    assert [(row["case"], row["dice"]) for row in found] == [("s1", 0.8), ("s10", 0.5)]


def test_a_case_folder_with_several_masks_is_not_guessed_at(save, tmp_path):
    (tmp_path / "out").mkdir()
    for name in ("labels/s1.nii.gz", "out/s1/liver.nii.gz", "out/s1/spleen.nii.gz"):
        save(name, cube())
    assert "not clear which" in refusal("metrics", tmp_path / "labels", tmp_path / "out")


def test_a_channel_is_taken_from_the_mask_that_has_channels(save, tmp_path):
    channels = np.stack([cube(5).array, cube(2).array], axis=-1).astype(np.uint8)
    nib.Nifti1Image(channels, cube().affine).to_filename(tmp_path / "p.nii")
    pair = save("r.nii", cube()), tmp_path / "p.nii"
    assert rows(*pair, "--channel", 1)[0]["dice"] == 0.8
    assert "Choose one as the channel" in refusal("metrics", *pair)
