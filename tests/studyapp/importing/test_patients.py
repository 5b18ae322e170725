"""Patients who were never named, and patients who are erased."""

import csv
from zipfile import ZipFile

import pytest
from django.core.files.storage import default_storage

from studyapp import models as m
from studyapp import storage
from studyapp.errors import Refused
from studyapp.queries.reports.facts import facts_of
from studyapp.services.importing import exports
from studyapp.services.importing.erasure import erase_patient
from studyapp.services.reports.reports import request_report
from studyapp.services.running.withdrawals import withdraw_patient
from tests import factories as f
from tests import imports as i

pytestmark = pytest.mark.django_db(transaction=True)


def manifest(folder, **patients):
    """Each keyword is a case, and its value the patient's cell."""
    rows = [
        f"{patient},{row.partition(',')[2]}"
        for case, patient in patients.items()
        for row in i.write_case(folder, case)
    ]
    return i.write_manifest(folder, rows)


def rate_every_case(study):
    reader, case_set = f.make_reader(study), study.case_sets.create(name="A")
    reader.case_sets.add(case_set)
    for segmentation in study.sources.get(name="model").segmentations.all():
        case_set.stimuli.add(stimulus := f.make_stimulus(segmentation))
        f.make_rating(f.make_reading(reader, stimulus), 3, comment=f"On {segmentation.case}")


@pytest.mark.parametrize(
    ("patients", "known", "without"),
    [
        ({"a": "", "b": ""}, False, 2),
        ({"a": "a", "b": "b"}, True, 0),
        ({"a": "p", "b": ""}, True, 1),
    ],
)
def test_a_study_claims_no_patients_that_were_not_given(study, tmp_path, patients, known, without):
    notes = i.imported(study, manifest(tmp_path, **patients)).report["notes"]
    assert (f"No patient is given for {without} case" in str(notes)) == bool(without)
    rate_every_case(study)
    facts = facts_of(study)
    assert facts.patients_known == known
    assert ("No patient was given for 1 case" in facts.sampling) == (without == 1)


@pytest.fixture
def rated(study, tmp_path):
    i.imported(study, manifest(tmp_path, a1="gone", a2="gone", b="stays"))
    rate_every_case(study)
    return study


def test_erasing_leaves_no_file_or_rating_of_the_patient_and_all_of_the_others(rated, client):
    exports.start_export(rated, "nifti", with_images=True, by=None)
    request_report(rated, by=None)
    i.run_jobs(rated)
    client.force_login(coordinator := f.make_member(rated, "coordinator"))
    url = f"/api/studies/{rated.pk}/erase-patient/"
    assert client.post(url, {"patient": "gone"}, "application/json").status_code == 204

    case = rated.cases.get()
    keys = [row.key for row in (*case.images.all(), *case.segmentations.all())]
    assert i.kept_files(rated) == sorted(n for key in keys for n in storage.volume_files(key))
    assert (case.name, m.Submission.objects.get().comment) == ("b", "On b")
    event = rated.events.first()
    assert (event.action, event.user) == ("amendment.patient_erased", coordinator)
    assert "2 cases and 2 ratings" in event.details["summary"]
    assert "gone" not in str(list(rated.events.values()))
    request_report(rated, by=None)
    i.run_jobs(rated)


def test_an_export_from_before_a_withdrawal_is_not_handed_out(rated):
    export = exports.start_export(rated, "nifti", by=None)
    i.run_jobs(rated)
    export.refresh_from_db()
    withdraw_patient(rated.patients.get(name="gone"), by=None)
    with pytest.raises(Refused, match="withdrawn since"):
        exports.download_export(export, by=None)


def test_an_import_does_not_bring_an_erased_patient_back(rated, tmp_path):
    erase_patient(rated.patients.get(name="gone"), by=None)
    problems = i.problems(i.stored(i.opened(rated, tmp_path)))
    assert {text for _, text in problems} == {
        'Patient "gone" has been withdrawn. Remove their rows.'
    }
    assert rated.cases.count() == 1


def test_an_erasure_that_the_storage_breaks_off_can_be_finished(rated, monkeypatch):
    def fail():
        raise OSError("The storage is down")

    patient, before = rated.patients.get(name="gone"), len(i.kept_files(rated))
    i.interrupt(monkeypatch, default_storage, "delete", 3, fail)
    with pytest.raises(OSError, match="down"):
        erase_patient(patient, by=None)
    assert rated.patients.get(name="gone").withdrawn_at
    erase_patient(patient, by=None)
    assert len(i.kept_files(rated)) == before // 3


def test_nothing_is_erased_while_a_job_might_copy_it(rated):
    rated.jobs.create(kind="export", queue="tests")
    with pytest.raises(Refused, match="A job is at work"):
        erase_patient(rated.patients.get(name="gone"), by=None)
    assert rated.cases.count() == 3


def test_a_half_done_erasure_does_not_hold_up_a_readers_other_answers(rated, client, monkeypatch):
    """The browser sends answers in order, and repeats one for as long as the server fails."""

    def fail():
        raise OSError("The storage is down")

    patient, files = rated.patients.get(name="gone"), len(i.kept_files(rated))
    i.interrupt(monkeypatch, default_storage, "delete", 2 * files // 3, fail)
    with pytest.raises(OSError, match="down"):
        erase_patient(patient, by=None)
    for reading in m.Reading.objects.filter(stimulus__segmentation__case__patient=patient):
        client.force_login(reading.reader.user)
        body = {"key": "late", "revision": 1, "rating": 2}
        url = f"/api/readings/{reading.token}/submissions/"
        assert client.post(url, body, "application/json").status_code in (400, 404)


def test_an_export_invents_no_patient(study, tmp_path):
    i.imported(study, manifest(tmp_path, a="", b="b"))
    export = exports.start_export(study, "nifti", by=None)
    i.run_jobs(study)
    export.refresh_from_db()
    text = ZipFile(storage.sound_zip(export.key)).read("manifest.csv").decode("utf-8-sig")
    rows = csv.DictReader(text.splitlines())
    assert {row["case"]: row["patient"] for row in rows} == {"a": "", "b": "b"}
