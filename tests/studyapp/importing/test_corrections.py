"""Mending an import before it is stored, and a study afterwards."""

import io
import shutil

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.urls import reverse

from studyapp.errors import Refused
from studyapp.services.importing import exports, imports, removals, sources
from studyapp.services.importing.replacements import replace_file
from tests import factories as f
from tests import imports as i
from tests.segmentation.io.samples import series
from tests.studyapp.importing.test_pages import field_named


def checked(import_):
    imports.check(import_, by=None)
    return i.finish(import_)


def notes(import_):
    return " ".join(note["text"] for note in import_.report["notes"])


@pytest.mark.parametrize("place", ["set/manifest.csv", "set/my cases.csv", "cases.csv"])
def test_a_manifest_further_down_or_under_another_name_is_used(study, tmp_path, place):
    folder = i.write_cases((tmp_path / place).parent, 1)
    (folder / "manifest.csv").rename(tmp_path / place)
    (tmp_path / "ages.csv").write_text("case,age\nc0,70")
    import_ = i.opened(study, i.upload_folder(study, i.files_of(tmp_path)))
    assert import_.remarks == [f"{place} is the manifest: only its files are read."]
    assert i.stored(import_).stage == "done"
    assert study.structures.get().name == "tumour"


def test_a_table_that_is_not_used_is_named_and_two_manifests_are_refused(study, tmp_path):
    (i.write_cases(tmp_path / "a", 1) / "manifest.csv").write_text("id,path\nc0,c0/flair.nii.gz")
    assert "Not used as a manifest: a/manifest.csv" in i.opened(study, tmp_path).remarks[0]
    for name in "ab":
        i.write_cases(tmp_path / name, 1)
    assert "a/manifest.csv and b/manifest.csv" in i.opened(study, tmp_path).job.error


def test_a_misspelt_split_is_named_though_a_split_is_chosen(study, tmp_path):
    i.write_manifest(tmp_path, i.write_case(tmp_path, "c0"), i.HEADER.replace("split", "spilt"))
    imports.revise(import_ := i.opened(study, tmp_path), splits=["test"], reference="")
    assert '"spilt" looks like "split"' in i.problems(checked(import_))[0][1]


def test_a_case_that_lacks_a_sequence_is_named(study, tmp_path):
    rows = [*i.write_case(tmp_path, "c0"), "c0,c0,test,T2,,,,c0/flair.nii.gz"]
    i.imported(study, i.write_manifest(tmp_path, rows))
    import_ = checked(i.opened(study, i.write_manifest(tmp_path, i.write_case(tmp_path, "c1"))))
    assert 'T2 is missing for 1 case: "c1"' in notes(import_)


def test_names_typed_after_the_check_are_imported(client, study, coordinator, tmp_path):
    import_ = checked(i.opened(study, i.write_cases(tmp_path, 1)))
    url = reverse("import-review", args=[study.pk, import_.pk])
    typed = {field_named(client.get(url), "New name of structure tumour"): "GTV"}
    client.post(url, typed | {"reference": "reference", "store": ""})
    i.run_jobs(study)
    assert study.structures.get().name == "GTV"


@pytest.fixture
def faulty(study, tmp_path):
    """An upload of three cases, in which c1's model is damaged."""
    files = i.files_of(i.write_cases(tmp_path, 3)) | {"c1/model.nii.gz": b"damaged"}
    return checked(i.opened(study, i.upload_folder(study, files)))


def test_cases_with_problems_are_left_out(client, study, coordinator, faulty):
    at = f"/api/studies/{study.pk}/imports/{faulty.pk}"
    assert client.post(f"{at}/leave-out/").json()["remarks"] == [
        'Left out 1 case with problems: "c1".'
    ]
    assert client.post(f"{at}/leave-out/").status_code == 400
    i.stored(faulty)
    assert [case.name for case in study.cases.all()] == ["c0", "c2"]


def test_one_file_is_replaced_and_no_other(client, study, coordinator, faulty, tmp_path):
    [(row, _)] = i.problems(faulty)
    file = SimpleUploadedFile("reference.nii.gz", (tmp_path / "c0/model.nii.gz").read_bytes())
    url = f"/api/studies/{study.pk}/imports/{faulty.pk}/file/"
    body = encode_multipart(BOUNDARY, {"row": row, "file": file})
    assert client.put(url, body, MULTIPART_CONTENT).status_code == 200
    i.stored(faulty)
    assert i.metrics(study, "c1", "model")["dice"] == pytest.approx(0.8)


@pytest.mark.parametrize("named", ["ct", "ct/0.dcm"])
def test_a_missing_slice_is_added_to_its_series(study, tmp_path, named):
    series(tmp_path / "ct")
    files = i.files_of(i.write_manifest(tmp_path, [f"p,p,,CT,,,,{named}"]))
    missing = files.pop("ct/3.dcm")
    import_ = checked(i.opened(study, i.upload_folder(study, files)))
    replace_file(import_, i.problems(import_)[0][0], "3.dcm", io.BytesIO(missing))
    i.stored(import_)
    assert study.cases.get().shape == [32, 32, 6]


def test_no_file_is_written_outside_the_upload_or_on_the_server(study, faulty, tmp_path):
    imports.edit_rows(faulty, {2: {"case": "c0", "sequence": "CT", "file": "../../x/1.dcm"}})
    with pytest.raises(Exception, match="points outside"):
        replace_file(faulty, 2, "2.dcm", io.BytesIO(b"x"))
    with pytest.raises(Refused, match="on the server"):
        replace_file(i.opened(study, tmp_path), 2, "a.nii.gz", io.BytesIO(b"x"))


@pytest.fixture
def api(client, study, coordinator, tmp_path):
    i.imported(study, i.write_cases(tmp_path))
    shutil.rmtree(tmp_path / "c0")

    def call(method, row, **body):
        url = f"/api/studies/{study.pk}/{row._meta.model_name}s/{row.pk}/"
        return getattr(client, method)(url, body, content_type="application/json")

    return call


def test_a_renamed_source_stays_in_its_consensus(api, study):
    consensus = sources.add_consensus(study, list(study.sources.all()), "majority", by=None)
    model = study.sources.get(name="model")
    assert api("patch", model, name="Reference").status_code == 400
    assert api("patch", model, name="Acme").json()["name"] == "Acme"
    i.run_jobs(study)
    assert consensus.segmentations.count() == 2
    assert study.events.get(action="source.renamed").details == {"source": "Acme", "was": "model"}


def test_a_structure_is_renamed_and_removed_unless_scheduled(api, study):
    lesion = f.make_segmentation(study.cases.first(), source="other", structure="lesion")
    assert api("patch", lesion.structure, name="TUMOUR").status_code == 400
    assert api("patch", lesion.structure, name="node").json()["name"] == "node"
    tumour = study.structures.get(name="tumour")
    f.make_reading(f.make_reader(study), f.make_stimulus(tumour.segmentations.first()))
    assert api("delete", tumour).status_code == 400
    assert api("delete", lesion.structure).status_code == 204
    assert [source.name for source in study.sources.all()] == ["reference", "model"]


def test_removing_a_source_removes_the_exports_that_hold_it(api, study):
    reference, model = study.sources.all()
    made = [
        exports.start_export(study, "nifti", sources=chosen, by=None)
        for chosen in ([], [model], [reference])
    ]
    i.run_jobs(study)
    api("delete", model)
    assert list(study.exports.all()) == made[2:]
    assert len(i.kept_files(study, "temporary")) == 1


def test_no_empty_source_lingers(api, study):
    sources.add_consensus(study, list(study.sources.all()), "majority", by=None)
    i.run_jobs(study)
    for case in study.cases.all():
        removals.remove_case(case, by=None)
    assert not (study.sources.exists() or study.structures.exists())
