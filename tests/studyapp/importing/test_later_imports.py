"""Masks that come alone, and DICOM patients who come again."""

import shutil

import numpy as np
import pytest

from studyapp.models import DigestKey, Image
from studyapp.services.importing import imports
from studyapp.services.importing.chosen_names import Renaming
from studyapp.services.importing.erasure import erase_patient
from studyapp.services.importing.renames import rename_structure
from tests import imports as i
from tests.segmentation.io.samples import head, save, series
from tests.segmentation.io.test_layout_sources import ids, outline


def masks_of(study):
    rows = [s for case in study.cases.all() for s in case.segmentations.all()]
    return {(s.case.name, s.source.name, s.structure.name) for s in rows}


def two_labels(shift=0):
    array = i.cube(shift)
    array[:, :, 15:] *= 2
    return array


@pytest.mark.parametrize("brought", ["later", "later/model_two", "later/model_two/c1.nii.gz"])
def test_masks_alone_join_their_cases_under_the_study_s_structure(study, tmp_path, brought):
    i.imported(study, i.write_cases(tmp_path / "first"))
    save(tmp_path / "later/model_two/c1.nii.gz", i.cube(3))
    i.imported(study, tmp_path / brought)
    assert ("c1", "model_two", "tumour") in masks_of(study)
    assert i.metrics(study, "c1", "model_two")["dice"] == pytest.approx(0.7)


def test_masks_alone_take_the_names_and_labels_chosen_before(study, tmp_path):
    for case in ("c1", "c2"):
        save(tmp_path / f"first/{case}/ct.nii.gz", head()[:30, :24, :22])
        save(tmp_path / f"first/{case}/seg.nii.gz", two_labels())
    shutil.move(tmp_path / "first/c2", tmp_path / "second/c2")
    import_ = i.opened(study, tmp_path / "first")
    names = {"structure": {"foreground": "", "label 1": "oedema", "label 2": "x"}}
    imports.revise(import_, splits=None, reference="reference", renaming=Renaming(names))
    i.stored(import_)
    rename_structure(study.structures.get(name="x"), "core", by=None)
    save(tmp_path / "acme/c1.nii.gz", two_labels(1))
    for later in ("second", "acme"):
        i.imported(study, i.upload_folder(study, i.files_of(tmp_path / later), later))
    assert masks_of(study) == {
        (case, source, structure)
        for case, source in (("c1", "reference"), ("c2", "reference"), ("c1", "acme"))
        for structure in ("oedema", "core")
    }


def test_loose_masks_are_never_taken_for_the_reference(study, tmp_path):
    i.imported(study, i.write_manifest(tmp_path, i.write_case(tmp_path, "c1", model=i.cube(1))))
    content = save(tmp_path / "x.nii.gz", i.cube(3)).read_bytes()
    i.imported(study, i.upload_folder(study, {"c1_seg.nii.gz": content}, "c1_seg.nii.gz"))
    assert ("c1", "unnamed", "tumour") in masks_of(study)
    assert study.reference is None


def test_masks_of_no_case_say_how_to_name_them(study, tmp_path):
    i.imported(study, i.write_cases(tmp_path / "first", 1))
    save(tmp_path / "model/other.nii.gz", i.cube())
    assert '"my model/c0.nii.gz"' in i.opened(study, tmp_path / "model").job.error


def write_patient(folder, patient, visit=1):
    """Each visit's pixels are its own."""
    n = sum(patient.encode())
    uids = {"SeriesInstanceUID": f"3.{n}.{visit}"}
    if visit > 1:
        uids |= {"StudyInstanceUID": f"1.{n}.{visit}", "FrameOfReferenceUID": f"2.{n}.{visit}"}
    series(folder / "ct", PixelData=bytes([n, visit]) * 1024, **ids(patient) | uids)
    if visit == 1:
        outline(folder / "rs.dcm", patient)


@pytest.fixture
def export(tmp_path):
    for patient in ("p1", "p2"):
        write_patient(tmp_path / "export" / patient, patient)
    return tmp_path / "export"


def forget_digests(study):
    """As a study of the first release is."""
    study.patients.update(digests=[])
    Image.objects.update(uid_digests=[])


@pytest.mark.parametrize("stored_without_digests", [False, True])
@pytest.mark.parametrize("order", [("p1", ""), ("", "p1")])
def test_a_patient_is_stored_once_whichever_folder_is_brought(
    study, export, order, stored_without_digests
):
    i.imported(study, export / order[0])
    if stored_without_digests:
        forget_digests(study)
    again = i.imported(study, export / order[1])
    assert (study.patients.count(), study.cases.count()) == (2, 2)
    assert again.report["counts"]["unchanged"] == 2
    assert study.patients.first().digests


@pytest.mark.parametrize("digests_lost", ["never", "before the erasure", "after the erasure"])
@pytest.mark.parametrize("order", [("p1", ""), ("", "p1")])
def test_an_erased_patient_does_not_come_back(study, export, order, digests_lost):
    i.imported(study, export / order[0])
    if digests_lost == "before the erasure":
        forget_digests(study)
    erase_patient(study.patients.first(), by=None)
    if digests_lost == "after the erasure":
        forget_digests(study)
    [(_, problem)] = i.problems(i.stored(i.opened(study, export / order[1])))
    assert "has been withdrawn" in problem


def test_a_manifest_cannot_bring_a_patient_back_or_store_one_twice(study, export):
    i.imported(study, export)
    erase_patient(study.patients.get(name="p1"), by=None)
    i.write_manifest(export, ["q1,q1,,CT,,,,p1/ct", "q2,q2,,CT,,,,p2/ct/3.dcm"])
    erased, repeated = (text for _, text in i.problems(i.stored(i.opened(study, export))))
    assert 'patient "p1", who has been withdrawn' in erased
    assert 'Write "p2" in the patient column' in repeated


def test_a_later_visit_joins_its_patient(study, export, tmp_path):
    i.imported(study, export)
    write_patient(tmp_path / "new", "p2", visit=2)
    i.imported(study, tmp_path / "new")
    assert [case.name for case in study.patients.get(name="p2").cases.all()] == ["p2", "p2_2"]


def test_no_identifier_is_stored_and_a_digest_depends_on_the_key(study, export):
    i.imported(study, export / "p1")
    rows = str([*study.patients.values(), *Image.objects.values(), *study.jobs.values()])
    assert not any(identifier in rows for identifier in ("MRN", "3.161.1"))
    [before] = study.patients.get().digests
    DigestKey.objects.update(value="another")
    i.imported(study, export / "p1")
    assert len({before, *study.patients.get().digests}) == 2


def test_one_structure_set_joins_the_case_that_it_was_drawn_on(study, export, tmp_path):
    write_patient(export / "p2/later", "p2", visit=2)
    i.imported(study, export)
    outline(tmp_path / "RS.7.dcm", "p2", ["gtv"], how="AUTOMATIC", Manufacturer="Acme")
    i.imported(study, i.upload_folder(study, {"RS.7.dcm": (tmp_path / "RS.7.dcm").read_bytes()}))
    case = study.sources.get(name="Acme").segmentations.get().case
    assert i.metrics(study, case.name, "Acme")["dice"] == 1
    assert case.patient.name == "p2"


def test_another_patient_s_mask_is_refused_by_a_stored_case(study, export, tmp_path):
    i.imported(study, export)
    outline(tmp_path / "new/rs.dcm", "p2")
    i.write_manifest(tmp_path / "new", [",p1,,,acme,GTV,GTV,rs.dcm"])
    [(_, problem)] = i.problems(i.stored(i.opened(study, tmp_path / "new")))
    assert "belongs to another patient" in problem


def test_sources_that_nothing_tells_apart_must_be_named(study, export):
    outline(export / "p1/rs2.dcm", "p1")
    import_ = i.stored(i.opened(study, export / "p1"))
    assert len(i.problems(import_)) == 2
    names = {"source": {"? rs.dcm": "alice", "? rs2.dcm": "bob"}}
    imports.revise(import_, splits=None, reference="alice", renaming=Renaming(names))
    assert i.stored(import_).stage == "done"


def test_new_patients_in_folders_of_the_same_names_are_not_the_old_ones(study, export, tmp_path):
    i.imported(study, export)
    for folder, patient in {"p1": "x3", "p2": "x4"}.items():
        write_patient(tmp_path / "more" / folder, patient)
    i.imported(study, tmp_path / "more")
    assert [patient.cases.count() for patient in study.patients.all()] == [1, 1, 1, 1]


def test_patients_who_were_anonymised_anew_are_known_by_their_folders_and_voxels(study, export):
    i.imported(study, export)
    for file in export.rglob("*.dcm"):
        file.write_bytes(file.read_bytes().replace(b"MRN-", b"NEW-"))
    assert i.imported(study, export).report["counts"]["unchanged"] == 4


def test_a_segment_gets_the_name_that_a_manifest_gave_it(study, export, tmp_path):
    i.write_manifest(export, ["p1,p1,,CT,,,,p1/ct", "p1,p1,,,reference,tumour,GTV,p1/rs.dcm"])
    i.imported(study, export)
    outline(tmp_path / "model_two/rs.dcm", "p1", ["gtv"])
    save(tmp_path / "model_3/p1_pred.nii.gz", np.ones((1, 1, 1), np.uint8))
    for folder in ("model_two", "model_3"):
        i.imported(study, tmp_path / folder)
    assert {row[1:] for row in masks_of(study)} == {
        (source, "tumour") for source in ("reference", "model_two", "model-3 pred")
    }
