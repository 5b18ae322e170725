"""Checking and correcting how an uploaded table is read."""

import io
import json
import re
import zipfile
from html import unescape

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from studyapp.jobs.runner import run_now
from studyapp.models import Job, Report, User
from studyapp.web.reports import analysis_forms
from tests.analysis.test_table_layouts import (
    BY_CASE,
    CASES,
    RATINGS,
    beside,
    file,
    google,
    qualtrics,
    responses,
)
from tests.factories import make_user


@pytest.fixture(autouse=True)
def signed_in(client, db):
    client.force_login(make_user())


def upload(rows, name="ratings.csv"):
    return SimpleUploadedFile(name, file(rows).read())


def send(client, rows, step="read", **fields):
    return client.post(
        "/analyses/", {"ratings": upload(rows), "scale": "1-4", "step": step} | fields
    )


def as_shown(response):
    """The preview's fields, as a browser would send them back."""
    selected = re.findall(r'<option value="([^"]*)" selected', response.text)
    layout, *uses = map(unescape, selected)
    hidden = {name: response.context[name] for name in ("shown", "further_uses")}
    return hidden | {"layout": layout, "use": uses}


def test_the_first_rows_are_shown_as_text_and_nothing_is_stored(client):
    page = send(client, [["case", "<b>Ann", "Ben"], ["<i>p1", 3, 4], ["p2", 1, 2]]).text
    assert "&lt;i&gt;p1" in page
    assert "<b>Ann" not in page
    assert not Job.objects.exists()


@pytest.mark.parametrize("rows", [google(CASES), qualtrics(), beside(list(RATINGS), "WHO grade")])
def test_confirming_a_preview_changes_nothing_in_it(client, rows):
    first = send(client, rows)
    second = send(client, rows, **as_shown(first))
    assert second.context["preview"].ratings == first.context["preview"].ratings
    assert "Ratings: 30. Readers: 3. Cases: 10." in second.text


def test_a_column_that_is_left_in_doubt_stops_the_analysis(client):
    rows = beside(list(RATINGS), "Herde")
    response = send(client, rows, "analyse", **as_shown(send(client, rows)))
    assert "Herde" in response.context["preview"].problem
    assert not Job.objects.exists()


def test_a_role_goes_to_the_column_that_was_changed(client):
    rows = [["case", "number", *RATINGS], *([1, *row] for row in BY_CASE)]
    fields = as_shown(send(client, rows))
    fields["use"][1] = "case:number"
    assert "Cases: 10." in send(client, rows, **fields).text


def test_the_layout_is_asked_for_and_the_columns_follow_it(client):
    rows = [["Name", *"abcdefghij"], *responses(lambda name: [name])]
    fields = as_shown(send(client, rows))
    assert fields["layout"] == ""
    assert "Readers: 3. Cases: 10." in send(client, rows, **fields | {"layout": "reader-rows"}).text


def test_another_file_is_shown_before_it_is_analysed(client):
    fields = as_shown(send(client, beside(list(RATINGS), "Lesions")))
    assert "Your name" in send(client, google(CASES), "analyse", **fields).text
    assert not Job.objects.exists()


def test_columns_beyond_those_shown_are_still_read(client, monkeypatch):
    monkeypatch.setattr(analysis_forms, "MAX_SHOWN", 5)
    rows = google(CASES)
    assert "Cases: 10." in send(client, rows, **as_shown(send(client, rows))).text


def test_the_report_keeps_the_corrected_reading_and_no_name(client):
    rows = beside(["Okafor", "Quist", "Lindqvist"], "WHO grade")
    fields = as_shown(send(client, rows))
    fields["use"][-1] = "ignored:Lindqvist"
    assert send(client, rows, "analyse", **fields).status_code == 302
    job = run_now(Job.objects.get())

    page = client.get(job.result["url"]).text
    assert "WHO grade" in page
    assert "Not used: left out by the user" in page
    bundle = client.get(f"/api/analyses/{Report.objects.get().pk}/files/bundle.zip").getvalue()
    with zipfile.ZipFile(io.BytesIO(bundle)) as files:
        assert json.loads(files.read("results.json"))["conduct"]["readers"] == 2
        assert not any(re.search(b"Okafor|Lindqvist", files.read(n)) for n in files.namelist())


def test_the_api_previews_and_takes_the_same_corrections(client):
    def post(**fields):
        rows = beside(list(RATINGS), "Herde")
        return client.post("/api/analyses/", {"ratings": upload(rows), "scale": "1-4"} | fields)

    preview = post(dry_run=True).json()
    assert [c["use"] for c in preview["ratings"]["columns"]] == ["case", "", *["ratings"] * 3]
    assert post().status_code == 400
    assert not Job.objects.exists()
    assert post(ignore=["Herde"], layout="reader-columns").status_code == 202


def test_an_oversized_upload_is_refused_on_the_page(client):
    ratings = SimpleUploadedFile("commas.csv", b"," * 10_000_000)
    page = client.post("/analyses/", {"ratings": ratings, "scale": "1-4", "step": "read"}).text
    assert "commas.csv is too large" in page


def test_deleting_a_report_asks_first(client):
    user = User.objects.get()
    report = Report.objects.create(created_by=user, title="Pilot", key=f"analyses/{'a' * 32}")
    assert "Pilot" in client.get(f"/analyses/{report.pk}/delete/").text
    assert Report.objects.exists()
    client.post(f"/analyses/{report.pk}/delete/")
    assert not Report.objects.exists()
