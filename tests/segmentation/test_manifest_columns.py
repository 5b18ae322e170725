import pytest

from segmentation.manifest import ManifestError
from studyapp.standalone.manifests import read_manifest
from tests.segmentation.io.samples import cube, save

HEADER = "patient,case,split,sequence,source,structure,label,file,threshold"


@pytest.fixture
def read(tmp_path):
    save(tmp_path / "a.nii", cube())

    def read(*lines):
        (tmp_path / "manifest.csv").write_text("\n".join(lines))
        return read_manifest(tmp_path)

    return read


@pytest.mark.parametrize(
    ("column", "typed"),
    [
        ("label", "lable"),
        ("label", "Mask label"),
        ("label", "label_index"),
        ("patient", "pateint"),
        ("patient", "Patient No."),
        ("patient", "pat_id"),
        ("split", "spilt"),
        ("structure", "structur"),
        ("source", "soruce"),
        ("sequence", "seq"),
        ("threshold", "thresh"),
        ("case", "csae"),
        ("file", "filepath"),
    ],
)
def test_a_misspelt_heading_is_the_one_problem(read, column, typed):
    with pytest.raises(ManifestError) as caught:
        read(HEADER.replace(column, typed), "p,a,test,CT,,,,a.nii,", "p,a,test,,me,x,1,a.nii,0.5")
    [problem] = caught.value.problems
    assert str(problem).startswith(f'row 1: The heading "{typed.lower()}" looks like "{column}"')


def test_a_misspelt_heading_is_not_excused_by_an_empty_column_of_the_right_name(read):
    with pytest.raises(ManifestError, match='"lable" looks like "label"'):
        read("case,source,structure,label,lable,file", "a,me,x,,1,a.nii")


def test_all_other_columns_are_listed(read, caplog):
    others = ["site", "level", "cause", "patient age", "scanner", "course"]
    manifest = read(
        f"case,sequence,file,comment,spare,{','.join(others)}",
        "a,T1,a.nii,dark,,1,2,3,4,5,6",
        "a,T2,a.nii,bright,,1,2,3,4,5,6",
    )
    assert list(manifest.cases[0].attributes) == others
    assert 'differing within a case: "comment" and "spare"' in caplog.text
    assert all(f'"{column}"' in caplog.text for column in others)


@pytest.mark.parametrize("cell", ["", "NA", "n/a", "-", "None", "61.0"])
def test_a_gap_or_another_spelling_keeps_the_attribute(read, cell):
    manifest = read("case,sequence,file,age", "a,T1,a.nii,61", f"a,T2,a.nii,{cell}")
    assert manifest.cases[0].attributes == {"age": "61"}


def test_none_and_minus_can_be_values(read):
    manifest = read("case,sequence,file,surgery,her2", "a,T1,a.nii,none,-", "b,T1,a.nii,NA,+")
    assert [case.attributes for case in manifest.cases] == [
        {"surgery": "none", "her2": "-"},
        {"her2": "+"},
    ]


def test_one_cases_slip_costs_the_others_nothing(read):
    manifest = read("case,sequence,file,age", "a,T1,a.nii,61", "a,T2,a.nii,16", "b,T1,a.nii,70")
    assert [case.attributes for case in manifest.cases] == [{}, {"age": "70"}]
    assert str(manifest.notes[-1]).startswith(
        'row 3: Case "a" has age "16" here, but "61" in row 2'
    )


@pytest.mark.parametrize(
    ("cells", "measures", "note"),
    [
        (["1,250", "0,5", "2e1"], [1.25, 0.5, 20], "kept as measures"),
        (["1,250", "700", ""], [None] * 3, "may mark thousands"),
        (["1", "2", "failed"], [None] * 3, '"failed" is not a number'),
    ],
)
def test_a_column_is_a_measure_only_if_its_numbers_are_beyond_doubt(read, cells, measures, note):
    rows = [f'a,model {n},tumour,a.nii,"{cell}"' for n, cell in enumerate(cells)]
    manifest = read("case,source,structure,file,voxels", *rows)
    assert [mask.measures.get("voxels") for mask in manifest.cases[0].masks] == measures
    assert any(note in finding.text for finding in manifest.notes)
