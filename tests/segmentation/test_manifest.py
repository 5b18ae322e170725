import numpy as np
import pytest

from analysis.errors import AnalysisError
from segmentation.errors import SegmentationError
from segmentation.io.cases import label_problems, load_case
from segmentation.io.manifest_rows import build_manifest
from studyapp.standalone.manifests import read_manifest, read_rows
from tests.segmentation.io.samples import cube, head, rectangle, rtstruct, save, series, shifted

HEADER = "patient,case,split,sequence,source,structure,label,file"


@pytest.fixture
def folder(tmp_path):
    save(tmp_path / "set/ct.nii", head())
    save(tmp_path / "set/masks/a.nii", cube())
    return tmp_path / "set"


def manifest(folder, *rows, header=HEADER):
    (folder / "manifest.csv").write_text("\n".join([header, *rows]))
    return folder / "manifest.csv"


def check_manifest(path, roots=None):
    return build_manifest(read_rows(path, name=path.name), path.parent, name=path.name, roots=roots)


def load(folder, *files, image="ct.nii"):
    rows = [f",c,,,s{n},lesion,,{file}" for n, file in enumerate(files)]
    return load_case(read_manifest(manifest(folder, f",c,,CT,,,,{image}", *rows)).cases[0])


def by_row(findings):
    return {finding.row: finding.text for finding in findings}


def test_rows_become_cases_and_other_columns_their_attributes(folder):
    path = manifest(
        folder,
        "007;Val;CT;;;ct.nii;Oslo;scan",
        "007;;;me;lesion;masks\\a.nii;;outline",
        header="Case;SPLIT;Sequence;Source;Structure;File;Site;Comment",
    )
    [case] = read_manifest(path.parent).cases
    assert (case.name, case.patient, case.split) == ("007", "007", "validation")
    assert case.attributes == {"site": "Oslo"}
    assert case.masks[0].path == folder / "masks/a.nii"


def test_every_problem_is_reported_at_once_by_row(folder):
    expected = {
        "p,a,train,CT,,,,ct.nii": None,
        "p,a,train,ct,,,,ct.nii": 'already has "CT" in row 2',
        "p,a,train,,me,lesion,,gone.nii": "gone.nii does not exist",
        "p,a,train,,me,,,masks/a.nii": "needs a source and a structure",
        "q,a,train,T1,,,,ct.nii": 'patient "q" here, but "p" in row 2',
        "p,b,test,CT,,,,ct.nii": "must share one split",
        "r,c,holdout,CT,,,,ct.nii": "Use train, validation or test",
        "r,,,CT,,,,ct.nii": "case column is empty",
        "r,d,,CT,me,lesion,,ct.nii": "a row of its own",
        "r,e,,CT,,,,manifest.csv": "not in a format",
        "p,A,,T2,,,,ct.nii": 'is spelt "a" in row 2',
        "P,f,test,CT,,,,ct.nii": 'Patient "P" is spelt "p" in row 2',
    }
    path = manifest(folder, *expected)
    found = by_row(check_manifest(path).problems)
    assert sorted(found) == list(range(3, 14))
    for row, cause in enumerate(expected.values(), 2):
        assert cause is None or cause in found[row]
    with pytest.raises(SegmentationError, match=r"(?s)manifest.csv, row 3: .*manifest.csv, row 12"):
        read_manifest(path)


def test_na_is_an_empty_cell(folder):
    path = manifest(folder, "NA,a,NA,CT,NA,NA,NA,ct.nii", "NA,b,NA,NA,me,x,NA,masks/a.nii")
    first, second = read_manifest(path).cases
    assert (first.patient, second.patient, second.masks[0].label) == ("a", "b", "")


@pytest.mark.parametrize("name", ["#REF!", "1.23457E+11"])
def test_a_name_that_a_spreadsheet_spoilt_is_refused(folder, name):
    with pytest.raises(AnalysisError, match=r"row 3: patient is .* a spreadsheet put in place"):
        read_manifest(manifest(folder, "p,a,,CT,,,,ct.nii", f"{name},b,,CT,,,,ct.nii"))


def test_a_missing_column_is_named(folder):
    with pytest.raises(SegmentationError, match="no file column"):
        read_manifest(manifest(folder, "a,ct.nii", header="case,path"))


def test_no_path_link_or_data_file_leaves_the_roots(folder):
    private = save(folder.parent / "private/ct.nii", head())
    (folder / "link.nii").symlink_to(private)
    (folder / "a.mhd").write_text(
        f"DimSize = 2 2 2\nElementType = MET_UCHAR\nElementDataFile = {private}\n"
    )
    (folder / "a.nrrd").write_text(
        "NRRD0004\ntype: uchar\nsizes: 2 2 2\nencoding: raw\ndatafile: ../private/ct.nii\n"
    )
    series(folder / "dicom", range(2))
    (folder / "dicom/2.dcm").symlink_to(series(private.parent, [2])[0])
    files = [private, "../private/ct.nii", "link.nii", "a.mhd", "a.nrrd", "dicom", "dicom/0.dcm"]
    path = manifest(folder, *(f",c{n},,CT,,,,{file}" for n, file in enumerate(files)))

    assert check_manifest(path).problems == []
    confined = check_manifest(path, roots=[folder])
    assert confined.cases == []
    assert ["outside the folders" in problem.text for problem in confined.problems] == [True] * 7


def test_a_refusal_does_not_tell_what_exists_outside_the_roots(folder):
    [problem] = check_manifest(manifest(folder, ",c,,CT,,,,../gone.nii"), roots=[folder]).problems
    assert "outside the folders" in problem.text


def test_loading_reports_each_bad_file_and_keeps_the_rest(folder):
    (folder / "cut.nii").write_bytes((folder / "ct.nii").read_bytes()[:999])
    save(folder / "far.nii", cube(), shifted(100))
    save(folder / "beside.nii", cube(), shifted(35))
    case = load(folder, "cut.nii", "far.nii", "beside.nii", "masks/a.nii")
    problems = by_row(case.problems)
    assert problems[3].startswith("cut.nii is truncated")
    assert "do not overlap" in problems[4]
    assert "do not overlap" in problems[5]
    assert list(case.masks) == [("s3", "lesion")]
    assert np.array_equal(case.masks["s3", "lesion"].array, cube())


def test_resampled_cut_off_and_empty_masks_are_noted(folder):
    save(
        folder / "coarse.nii", cube()[::2, ::2, ::2], shifted(0.5, 0.5, 0.5) @ np.diag([2, 2, 2, 1])
    )
    save(folder / "edge.nii", cube(), shifted(25))
    save(folder / "empty.nii", cube(0))
    case = load(folder, "coarse.nii", "edge.nii", "empty.nii")
    notes = by_row(case.notes)
    assert case.problems == []
    assert np.array_equal(case.masks["s0", "lesion"].array, cube())
    assert "resampled" in notes[3]
    assert "50% of it is cut off" in notes[4]
    assert "is empty" in notes[5]


@pytest.mark.parametrize("default", [np.eye(4), np.diag([-1, -1, 1, 1]), np.diag([2, 2, 2, 1])])
def test_a_mask_saved_without_its_image_s_position_is_refused(folder, default):
    save(folder / "centred.nii", head(), shifted(-39, -39, -39) @ np.diag([2, 2, 2, 1]))
    save(folder / "lost.nii", cube(), default)
    case = load(folder, "lost.nii", image="centred.nii")
    assert case.masks == {}
    assert "saved without the scan's position" in case.problems[0].text


def test_a_mask_at_the_origin_fits_an_image_stored_the_other_way_round(folder):
    save(folder / "las.nii", head(), shifted(39) @ np.diag([-1, 1, 1, 1]))
    case = load(folder, "masks/a.nii", image="las.nii")
    assert np.array_equal(case.masks["s0", "lesion"].array, cube()[::-1])


def test_a_reference_without_its_position_or_a_mask_without_its_spacing_is_refused(folder):
    save(folder / "centred.nii", cube(), shifted(-19.5, -19.5, -19.5))
    save(folder / "thick.nii", head(), np.diag([1, 1, 1.2, 1]))
    assert "the other one seems" in load(folder, "centred.nii").problems[0].text
    assert "this one seems" in load(folder, "masks/a.nii", image="thick.nii").problems[0].text


def test_a_label_that_is_right_for_one_source_does_not_excuse_it_in_another(folder):
    save(folder / "3.nii", cube(3))
    save(folder / "4.nii", cube(4))
    rows = [",a,,,ref,x,4,4.nii", ",a,,,me,x,3,3.nii", ",b,,,me,x,3,4.nii"]
    [problem] = label_problems(read_manifest(manifest(folder, *rows)).cases)
    assert str(problem).startswith("row 4: Some masks of me have 4 and no 3")


def test_other_names_for_the_optional_columns_are_not_taken_for_attributes(folder):
    header = "Patient ID,case,source,structure,Labels,file"
    [case] = read_manifest(manifest(folder, "p,c,me,x,2,masks/a.nii", header=header)).cases
    assert (case.patient, case.masks[0].label, case.attributes) == ("p", "2", {})


def test_contours_from_another_scan_of_the_patient_are_refused(folder):
    series(folder / "dicom")
    for name, z in (("renamed.dcm", 1), ("other.dcm", 1.5)):
        rtstruct(folder / name, {"GTV": [rectangle(4, 9, 4, 9, z)]}, FrameOfReferenceUID="1.9")
    case = load(folder, "renamed.dcm", "other.dcm", image="dicom")
    assert list(case.masks) == [("s0", "lesion")]
    assert case.problems[0].text.startswith("other.dcm was drawn on another scan")


def test_another_patient_s_contours_are_refused(folder):
    series(folder / "dicom")
    contours = {"GTV": [rectangle(4, 9, 4, 9)]}
    rtstruct(folder / "own.dcm", contours)
    rtstruct(folder / "other.dcm", contours, PatientID="MRN-2", FrameOfReferenceUID="1.9")
    [problem] = load(folder, "own.dcm", "other.dcm", image="dicom").problems
    assert str(problem).startswith("row 4: other.dcm belongs to another patient")


def test_a_label_that_no_mask_has_is_a_problem_of_its_row(folder):
    cases = read_manifest(manifest(folder, ",c,,CT,,,,ct.nii", ",c,,,me,x,4,masks/a.nii")).cases
    assert by_row(label_problems(cases)) == {
        3: "No mask of me has label 4 (they have 1). Correct the label."
    }


def test_a_threshold_column_admits_a_probability_map(folder):
    save(folder / "p.nii", cube(0.7, np.float32))
    path = manifest(folder, 'c,me,x,p.nii,"0,5"', header="case,source,structure,file,threshold")
    assert load_case(read_manifest(path).cases[0]).masks["me", "x"].array.sum() == 1000
