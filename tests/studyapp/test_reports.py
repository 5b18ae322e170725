"""The stored report and the downloads, through pages and endpoints."""

import io
import zipfile
from datetime import timedelta

import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from studyapp import audit, storage
from studyapp.jobs.runner import run_now
from studyapp.models import Job, Report
from studyapp.queries.design.selection import Selection
from studyapp.queries.reports.reports import is_overdue
from studyapp.services.design.assignments import assign
from studyapp.services.design.case_sets import add_case_set
from studyapp.services.design.launch import launch_study
from studyapp.services.reports import reports
from studyapp.services.reports.analyses import remove_abandoned
from studyapp.services.running.withdrawals import withdraw_patient
from studyapp.services.studies.studies import close_study, unblind_study
from tests import designs
from tests.factories import make_member, make_rating, make_user

pytestmark = pytest.mark.django_db


@pytest.fixture
def study(client):
    study = designs.launched(
        12, sets=1, size=10, readers=3, sources=("reference", "zebra", "quagga")
    )
    for reading in designs.readings(study):
        make_rating(reading, 1 + (reading.stimulus_id + (reading.pk % 3 == 0)) % 4)
    client.force_login(designs.coordinator(study))
    return study


def compute(client, study, **data):
    client.post(f"/studies/{study.pk}/report/update/", data)
    job = run_now(study.jobs.first())
    assert job.state == "done", job.error
    return client.get(f"/studies/{study.pk}/report/").text


def download(client, study, name):
    response = client.get(f"/api/studies/{study.pk}/files/{name}")
    assert response.status_code == 200, response.text
    return response.getvalue()


def everything_in(bundle):
    with zipfile.ZipFile(io.BytesIO(bundle)) as files:
        return b"".join(files.read(name) for name in files.namelist())


def test_sources_stay_hidden_until_the_study_is_unblinded(client, study):
    page = compute(client, study, bundle="")
    assert "zebra" not in page + client.get(f"/studies/{study.pk}/report/items/").text
    assert b"zebra" not in everything_in(download(client, study, "bundle.zip"))
    for name in ("ratings.csv", "results.json", "key.csv"):
        assert b"zebra" not in download(client, study, name)
    assert client.get(f"/api/studies/{study.pk}/files/metrics.csv").status_code == 409
    assert client.get(f"/studies/{study.pk}/report/items/?source=zebra").status_code == 403

    unblind_study(study, by=None)

    assert "zebra" in compute(client, study)
    assert b"zebra" in download(client, study, "ratings.csv")


def test_results_name_nobody_and_only_a_coordinator_gets_the_key(client, study):
    compute(client, study, bundle="")
    bundle = everything_in(download(client, study, "bundle.zip"))
    assert b"c000" not in bundle
    assert b"reader1@example.org" not in bundle
    assert b"c000" in download(client, study, "key.csv")

    client.force_login(make_member(study, "analyst"))
    assert client.get(f"/api/studies/{study.pk}/files/key.csv").status_code == 403


def test_a_report_says_when_the_study_has_changed_and_replaces_the_last(client, study):
    close_study(study, by=None)
    assert "has changed" not in compute(client, study)
    download(client, study, "ratings.csv")
    assert client.get(f"/api/studies/{study.pk}/report/").json()["current"]

    rated = study.patients.filter(cases__segmentations__stimuli__isnull=False).first()
    withdraw_patient(rated, by=None)

    assert "has changed" in client.get(f"/studies/{study.pk}/report/").text
    assert "1 withdrawn patient" in compute(client, study)
    assert study.reports.count() == 1
    assert len(pd.read_csv(io.BytesIO(download(client, study, "ratings.csv")))) == 3 * 9 * 2


def test_the_first_rating_does_not_open_every_sources_metrics(client):
    study = designs.launched(12, sets=1, size=10, sources=("reference", "zebra", "quagga"))
    make_rating(designs.readings(study).first(), 3)
    client.force_login(designs.coordinator(study))
    assert client.get(f"/api/studies/{study.pk}/files/metrics.csv").status_code == 409


def test_a_stored_report_may_lack_new_ratings_but_not_a_withdrawal(client, study):
    compute(client, study)
    audit.record(study, None, "rating.submitted")
    download(client, study, "results.json")
    assert not is_overdue(study.reports.get())

    late = reports.stage_study_report(study, by=None, bundle=False, progress=lambda *_: None)
    withdraw_patient(study.patients.first(), by=None)
    reports.publish(late)

    assert client.get(f"/api/studies/{study.pk}/files/results.json").status_code == 409
    assert is_overdue(study.reports.get())


def test_the_supplement_is_a_file_of_its_own_which_older_bundles_lack(client, study):
    compute(client, study, bundle="")
    assert download(client, study, "supplement.pdf").startswith(b"%PDF")

    older = io.BytesIO()
    with zipfile.ZipFile(older, "w") as bundle:
        bundle.writestr("report.pdf", b"%PDF whole")
    key = storage.new_key(study.pk, "reports")
    storage.put(f"{key}/bundle.zip", older.getvalue())
    study.reports.update(key=key)

    assert download(client, study, "report.pdf") == b"%PDF whole"
    assert client.get(f"/api/studies/{study.pk}/files/supplement.pdf").status_code == 409


def test_a_segmentation_that_a_model_failed_to_give_counts_against_it(client):
    study = designs.draft(12)
    study.sources.get(name="model").segmentations.filter(case__name__lt="c0003").delete()
    case_set = add_case_set(study, Selection(sources=["reference", "model"]), by=None)
    assign(study, {reader: [case_set] for reader in designs.add_panel(study, 3)}, by=None)
    launch_study(study, by=None)
    for reader in study.readers.all():
        designs.rate_all(reader, 4)
    client.force_login(designs.coordinator(study))
    assert client.get(f"/api/studies/{study.pk}/files/absent.csv").status_code == 409
    unblind_study(study, by=None)

    assert "Of 36 expected ratings, 9 failed (3 absent segmentations)" in compute(client, study)
    assert len(pd.read_csv(io.BytesIO(download(client, study, "absent.csv")))) == 3


def test_every_download_is_logged(client, study):
    client.post(f"/studies/{study.pk}/report/files/ratings.csv")
    event = study.events.first()
    assert (event.action, event.user) == ("export.table", designs.coordinator(study))


@pytest.mark.parametrize("kind", ["rating", "comparison"])
def test_a_study_with_no_ratings_yet_has_a_report(client, kind):
    study = designs.launched(kind=kind)
    client.force_login(designs.coordinator(study))
    assert 'class="report"' in compute(client, study, bundle="")


def test_a_cell_of_the_report_leads_to_its_cases(client, study):
    first = study.stimuli.first()
    response = client.get(f"/studies/{study.pk}/report/items/?item=I{first.pk}")
    assert response.url == f"/studies/{study.pk}/review/{first.pk}/"
    both = client.get(f"/studies/{study.pk}/report/items/?reader=R1&reader=R2")
    assert len(both.context["rows"]) == 20
    assert client.get(f"/studies/{study.pk}/report/items/?reader=R9").context["rows"] == []


def table(text):
    return SimpleUploadedFile("ratings.csv", text.encode())


def test_an_uploaded_table_gets_a_report_of_its_uploaders_alone(
    client, django_capture_on_commit_callbacks
):
    client.force_login(make_user())
    pairs = "case;first;second\na;3;3\nb;3;4\nc;4;4\nd;4;4\n"
    form = {"ratings": table(pairs), "scale": "1,2,3,4", "title": "<b>Pilot</b>"}
    assert client.post("/analyses/", form).status_code == 302
    with django_capture_on_commit_callbacks(execute=True):
        job = run_now(Job.objects.get())
    report = Report.objects.get()

    results = client.get(f"/api/analyses/{report.pk}/files/results.json").getvalue()
    assert b'"ac2": {"value": 0.86885' in results
    assert "<b>Pilot" not in client.get(job.result["url"]).text
    assert not list(storage.files_in(f"{report.key}/tables"))
    client.force_login(make_user())
    assert client.get(job.result["url"]).status_code == 404


def test_a_bad_table_is_refused_on_the_form(client):
    client.force_login(make_user())
    form = {"ratings": table("case,reader,rating\na,x,3\na,y,7\n"), "scale": "1,2,3,4"}
    assert "row 3" in client.post("/analyses/", form).text
    assert not Job.objects.exists()


def test_the_tables_of_a_failed_analysis_are_removed_after_a_day(client):
    client.force_login(make_user())
    client.post("/analyses/", {"ratings": table("case,x,y\na,3,3\nb,3,4\n"), "scale": "1,2,3,4"})
    key = Job.objects.get().parameters["key"]
    for hours, files in ((23, 1), (25, 0)):
        Job.objects.update(state="failed", finished_at=timezone.now() - timedelta(hours=hours))
        remove_abandoned()
        assert len(list(storage.files_in(key))) == files


def test_the_methods_say_when_a_reader_also_coordinated(client, study):
    assert "also helped to run" not in compute(client, study)
    make_member(study, "coordinator", study.readers.get(pseudonym="R2").user)
    assert "R2 also helped to run" in compute(client, study)
