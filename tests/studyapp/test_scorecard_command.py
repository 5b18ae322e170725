import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import segpanel
from studyapp.cli.main import main
from tests import imports
from tests.segmentation.io.samples import cube, rectangle, rtstruct, save, series
from tests.segmentation.io.test_dicom_dose import rtdose


def run(*arguments):
    return CliRunner().invoke(main, ["scorecard", *map(str, arguments)])


def rows_of(*arguments):
    result = run(*arguments, "--format", "json", "--workers", "1")
    assert result.exit_code == 0, result.output
    return {(r["case"], r["structure"], r["source"]): r for r in json.loads(result.stdout)["cases"]}


@pytest.fixture
def masks(tmp_path):
    """The model's lens is 2 voxels off, its cord is twice as long, and it lacks one lens."""
    long = cube()
    long[10:20, 10:20, 20:30] = 1
    for case in ("p1", "p2"):
        save(tmp_path / f"masks/manual/{case}/Lens-Lt.nii.gz", cube())
        save(tmp_path / f"masks/manual/{case}/Spinal-Cord.nii.gz", cube())
        save(tmp_path / f"masks/model/{case}/spinal_cord.nii.gz", long)
    save(tmp_path / "masks/model/p1/left_lens.nii.gz", np.roll(cube(), 2, axis=0))
    return tmp_path / "masks"


def test_masks_alone_are_matched_and_go_by_the_references_names(masks):
    rows = rows_of(masks)
    lens, missing = rows["p1", "Lens-Lt", "model"], rows["p2", "Lens-Lt", "model"]
    found = [lens[name] for name in ("dice", "hd95_mm", "surface_dice")]
    assert found == pytest.approx([0.8, 2, 0.722882], abs=1e-6)
    assert (missing["missing"], missing["dice"], missing["hd95_mm"]) == (True, 0, "inf")
    assert len(rows) == 4
    assert ("p1", "left_lens", "reference") in rows_of(masks, "--reference", "model")


def test_a_structure_has_its_own_tolerance_and_slices(masks):
    assert rows_of(masks)["p1", "Spinal-Cord", "model"]["dice"] == pytest.approx(2 / 3)
    rows = rows_of(masks, "--tolerance", "lens-lt=2", "--reference-slices", "Spinal-Cord")
    assert rows["p1", "Lens-Lt", "model"]["surface_dice"] == 1
    assert rows["p1", "Spinal-Cord", "model"]["dice"] == 1


def test_a_zip_file_and_several_workers_give_the_same(masks, tmp_path):
    (tmp_path / "masks.zip").write_bytes(imports.zipped(imports.files_of(masks)))
    zipped = run(tmp_path / "masks.zip", "--format", "csv", "--workers", "2").stdout
    assert zipped == run(masks, "--format", "csv", "--workers", "1").stdout != ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--reference", "nobody"], 'no source "nobody". Choose from "model" and'),
        (["--tolerance", "-1"], "0 mm or more"),
        (["--tolerance", "liver=2"], 'no structure "liver"'),
        (["--tolerance", "wide"], "'wide' is not a valid"),
        (["--metric", "beauty"], 'no measure "beauty"'),
        (["--metric", "mean_dose_gy"], "No outline has a value"),
        (["--rename", "model="], "two sources or more"),
        (["--rename", "Lens-Lt=Spinal-Cord"], "twice"),
    ],
)
def test_a_wrong_option_is_named(masks, arguments, message):
    result = run(masks, *arguments, "--workers", "1")
    assert result.exit_code != 0
    assert message in result.output


def test_a_damaged_mask_is_an_error_and_not_a_missing_outline(masks):
    path = masks / "model/p2/spinal_cord.nii.gz"
    path.write_bytes(path.read_bytes()[:-40])
    result = run(masks, "--workers", "1")
    assert result.exit_code == 1
    assert "model/p2/spinal_cord.nii.gz" in result.output


def test_an_export_with_a_dose_gives_its_change_and_the_files(tmp_path):
    """The dose rises by 1 Gy for each mm by which the product's outline is shifted."""
    export = tmp_path / "export"
    series(export)
    rtdose(export / "dose.dcm")
    rows = ["case,sequence,source,structure,label,file", "c,CT,,,,0.dcm", "c,RTDOSE,,,,dose.dcm"]
    for source, x in (("clinical", 4.6), ("product", 6.6)):
        rtstruct(export / f"{source}.dcm", {"gland": [rectangle(x, x + 4.8, 9.6, 14.4)]})
        rows.append(f"c,,{source},gland,gland,{source}.dcm")
    (export / "manifest.csv").write_text("\n".join(rows))

    card = segpanel.scorecard(export, reference="clinical")

    names = ["dice", "mean_dose_gy", "mean_dose_change_gy", "near_max_dose_change_gy"]
    assert card.cases.loc[0, names].tolist() == pytest.approx([0.6, 24.2, 2, 2], abs=1e-3)
    assert "The largest change in mean dose is +2.00 Gy" in repr(card)
    card.save(tmp_path / "out")
    summary = pd.read_csv(tmp_path / "out/scorecard-summary.csv").set_index("measure")
    assert summary.loc["dice", "median"] == pytest.approx(0.6)


def test_a_hospitals_export_gives_the_expected_values(real_data):
    rows = rows_of(real_data / "commissioning")
    expected = pd.read_csv(real_data / "expected/commissioning.csv")
    assert len(rows) == len(expected)
    for one in expected.itertuples():
        row = rows[one.case, one.structure, one.source]
        assert row["missing"] == pd.isna(one.dice)
        assert row["reference_mean_dose_gy"] == pytest.approx(one.reference_mean_dose_gy, abs=1e-3)
        if not row["missing"]:
            assert row["dice"] == pytest.approx(one.dice, abs=1e-6)
            assert row["mean_dose_gy"] == pytest.approx(one.mean_dose_gy, abs=1e-3)


def test_two_observers_masks_give_the_values_of_surface_distance(real_data):
    rows = rows_of(real_data / "head_neck", "--reference", "oncologist")
    expected = pd.read_csv(real_data / "expected/head_neck.csv")
    assert len(rows) == len(expected)
    for one in expected.itertuples():
        row = rows[one.case, one.structure, "radiographer"]
        assert row["counted"] != pd.isna(one.dice)  # two glands had been removed
        if row["counted"]:
            found = [row[name] for name in ("dice", "hd95_mm", "surface_dice")]
            assert found == pytest.approx([one.dice, one.hd95_mm, one.surface_dice], abs=1e-6)


def test_an_outline_that_the_reference_lacks_has_a_row_and_enters_no_median(masks):
    save(masks / "manual/p2/Spinal-Cord.nii.gz", 0 * cube())
    card = segpanel.scorecard(masks)
    row = card.cases.set_index(["case", "structure"]).loc["p2", "Spinal-Cord"]
    assert (row["counted"], row["missing"], row["dice"]) == (False, False, 0)
    summary = card.summary.set_index(["structure", "measure"])
    assert summary.loc[("Spinal-Cord", "dice"), "median"] == pytest.approx(2 / 3)
    assert "Where the reference has no outline, sources drew 1." in repr(card)


def test_a_manifests_own_number_is_a_measure(tmp_path):
    rows = ["case,source,structure,file,minutes"]
    for case, minutes in (("a", 4), ("b", 8)):
        save(tmp_path / f"{case}.nii.gz", cube())
        rows += [f"{case},gt,liver,{case}.nii.gz,", f"{case},model,liver,{case}.nii.gz,{minutes}"]
        rows.append(f"{case},atlas,liver,{case}.nii.gz,{3 * minutes}")
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    card = segpanel.scorecard(tmp_path, names="minutes")
    assert list(card.summary["median"]) == [18, 6]
    card.save(tmp_path / "out")
