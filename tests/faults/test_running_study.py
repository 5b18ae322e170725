"""Amendments, routing and erasure over the REST API, on the servers of `make test-services`.

Celery workers run every job, and readers come by their links.
"""

import csv
import io
import json
import secrets
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client

from studyapp import models as m
from studyapp import storage
from studyapp.maintenance import backup, files
from studyapp.services.accounts.tokens import create_token
from tests.factories import make_user
from tests.faults.test_workers import ended
from tests.faults.waiting import until
from tests.imports import files_of, kept_files, write_cases, zipped
from tests.studyapp.test_backup import no_workers, run  # noqa: F401

pytestmark = [
    pytest.mark.skipif(not settings.BROKER_URL, reason="run by `make test-services`"),
    pytest.mark.django_db(transaction=True),
]
CASE = "stimulus__segmentation__case__name"
SETS = {"A": ["c0", "c1", "c2"], "B": ["c3", "c4", "c5"]}


class Coordinator:
    def __init__(self):
        self.headers = {"Authorization": f"Bearer {create_token(make_user(), 'script')}"}
        self.root = "/api/studies/"
        self.study = m.Study.objects.get(pk=self.send("", name="Study")["id"])
        self.root += f"{self.study.pk}/"

    def send(self, path, method="POST", **body):
        response = Client(headers=self.headers).generic(
            method, self.root + path, json.dumps(body), "application/json"
        )
        assert response.status_code < 300, response.content
        return response.json() if response.content else None

    def download(self, path):
        response = Client(headers=self.headers).get(self.root + path)
        assert response.status_code == 200, response.content
        return response.getvalue()

    def finish(self, job):
        job = ended(m.Job.objects.get(pk=job["id"]))
        assert job.state == "done", job.error

    def import_cases(self, folder):
        archive = SimpleUploadedFile("cases.zip", zipped(files_of(folder)))
        upload = Client(headers=self.headers).post(f"{self.root}uploads/zip/", {"file": archive})
        started = self.send("imports/", upload=upload.json()["id"])
        self.finish(started["job"])
        self.send(f"imports/{started['id']}/", "PATCH", reference="reference")
        self.finish(self.send(f"imports/{started['id']}/store/"))
        until(lambda: not self.study.jobs.filter(state__in=m.Job.ACTIVE), "the metrics")

    def of(self, name):
        return f"readers/{self.study.readers.get(name=name).pk}/"

    def invite(self, name):
        [link] = self.send("invitations/", readers=[self.study.readers.get(name=name).pk])
        browser = Client()
        browser.post(urlsplit(link["url"]).path)
        return browser

    def rate(self, browser, grades=None, most=100):
        """Each case gets a 3, unless `grades` names it. Returns the status of each save."""
        statuses = []
        while len(statuses) < most and set(statuses) <= {201}:
            sitting = browser.get(f"{self.root}sitting/").json()
            waiting = [
                each["token"] for each in sitting.get("readings", []) if not each["revision"]
            ]
            if not waiting:
                break
            url = f"/api/readings/{waiting[0]}/"
            assert browser.get(f"{url}opening/").status_code < 500
            case = m.Reading.objects.filter(token=waiting[0]).values_list(CASE, flat=True).first()
            answer = {
                "rating": (grades or {}).get(case, 3),
                "key": secrets.token_hex(),
                "revision": 0,
            }
            statuses.append(
                browser.post(f"{url}submissions/", answer, "application/json").status_code
            )
        return statuses

    def report(self):
        """The rows of the ratings table in a newly computed bundle, and the report's page."""
        self.finish(self.send("report/", bundle=True))
        bundle = zipfile.ZipFile(io.BytesIO(self.download("files/bundle.zip")))
        [table] = [name for name in bundle.namelist() if name.endswith("/ratings.csv")]
        [page] = [name for name in bundle.namelist() if name.endswith(".html")]
        rows = csv.DictReader(bundle.read(table).decode("utf-8-sig").splitlines())
        return list(rows), bundle.read(page).decode()


@pytest.fixture
def api(tmp_path):
    """Ann and Bob read set A, Cat and Dan set B. Cases c6 and c7 are in neither."""
    api = Coordinator()
    storage.remove_folder(storage.study_folder(api.study.pk))  # an earlier test's, of that number
    api.import_cases(write_cases(tmp_path / "cases", 8))
    api.send("protocol/", "PATCH", practice_count=0, repeat_count=0, require_all_slices=False)
    for (name, cases), panel in zip(SETS.items(), [("Ann", "Bob"), ("Cat", "Dan")], strict=True):
        case_set = api.send("case-sets/", name=name, select={"cases": cases})
        people = [{"name": person, "email": f"{person}@example.org"} for person in panel]
        for reader in api.send("readers/", people=people):
            api.send(f"readers/{reader['id']}/case-sets/", "PUT", case_sets=[case_set["id"]])
    api.send("launch/")
    return api


def order_of(name, **filters):
    readings = m.Reading.objects.filter(reader__name=name, **filters).order_by("position")
    return list(readings.values_list(CASE, flat=True))


def test_amendments_only_append_and_reach_the_report(api):
    ann, bob, cat = map(api.invite, ["Ann", "Bob", "Cat"])
    assert api.rate(ann) + api.rate(bob, most=1) + api.rate(cat) == [201] * 7
    before = order_of("Ann")

    set_a = api.study.case_sets.get(name="A").pk
    api.send(f"case-sets/{set_a}/cases/", select={"cases": ["c6"]}, reason="A late case")
    api.send(f"{api.of('Bob')}replace/", person={"name": "Eve"}, reason="On leave")
    api.send(f"{api.of('Cat')}withdraw/", exclude_ratings=True)
    api.send("withdraw-patient/", patient="c5")

    assert order_of("Ann") == [*before, "c6"]
    assert sorted(order_of("Eve")) == ["c0", "c1", "c2", "c6"]
    assert bob.get(f"{api.root}sitting/").json()["ended"] == "withdrawn"
    for browser in (ann, api.invite("Eve"), api.invite("Dan")):
        api.rate(browser)
    ratings, page = api.report()
    assert Counter(row["reader"] for row in ratings) == {"R1": 4, "R2": 1, "R4": 2, "R5": 4}
    assert "replaced by R5" in page


def test_a_disputed_case_goes_to_the_other_readers_and_on_to_a_replacement(api):
    api.rate(api.invite("Ann"), {"c1": 1})
    api.rate(api.invite("Bob"), {"c1": 4})
    assert api.send("route/", rule="disputed", readers=2)["readings"] == 2
    assert order_of("Cat", phase="extra") == order_of("Dan", phase="extra") == ["c1"]
    api.send(f"{api.of('Dan')}replace/", person={"name": "Eve"})
    for name in ("Cat", "Eve"):
        assert set(api.rate(api.invite(name))) == {201}
    ratings, _ = api.report()
    assert sorted(row["reader"] for row in ratings if row["kind"] == "routed") == ["R3", "R5"]


def test_amendments_while_readers_save_lose_no_acknowledged_rating(api):
    def alone(work, *arguments, **body):
        try:
            return work(*arguments, **body)
        finally:
            connection.close()

    browsers = [api.invite(name) for name in ("Ann", "Bob", "Cat", "Dan")]
    set_b = api.study.case_sets.get(name="B").pk
    with ThreadPoolExecutor(7) as pool:
        saves = [pool.submit(alone, api.rate, browser) for browser in browsers]
        changes = [
            pool.submit(alone, api.send, "erase-patient/", patient="c0"),
            pool.submit(alone, api.send, f"{api.of('Dan')}withdraw/"),
            pool.submit(alone, api.send, f"case-sets/{set_b}/cases/", select={"cases": ["c7"]}),
        ]
    for change in changes:
        change.result()
    ann, bob, cat, dan = (save.result() for save in saves)
    assert max(ann + bob + cat + dan) < 500
    stored = Counter(m.Submission.objects.values_list("reading__reader__name", flat=True))
    assert (stored["Cat"], stored["Dan"]) == (cat.count(201), dan.count(201))
    for browser in browsers:
        api.rate(browser)
    assert (
        sorted(order_of("Ann", revision=1)) == sorted(order_of("Bob", revision=1)) == ["c1", "c2"]
    )
    assert sorted(order_of("Cat", revision=1)) == [*SETS["B"], "c7"]


def test_an_erased_patient_leaves_the_bucket_and_no_restore_brings_them_back(api, tmp_path):
    for name in ("Ann", "Bob"):
        api.rate(api.invite(name))
    assert len(api.report()[0]) == 6
    api.finish(api.send("segmentation-exports/", with_images=True)["job"])
    backup.write_backup(tmp_path / "site.zip")
    volumes = {*kept_files(api.study, "volumes"), *kept_files(api.study, "masks")}
    key = m.Image.objects.get(case__name="c0").key

    def assert_erased():
        # An image's two files, and two masks. The report and the export held them too.
        gone = volumes - set(kept_files(api.study))
        assert len(gone) == 4 and gone.issuperset(storage.volume_files(key))
        assert set(kept_files(api.study)) == volumes - gone
        assert not (files.missing() or m.Case.objects.filter(name="c0").exists())
        assert len(api.report()[0]) == 4

    api.send("erase-patient/", patient="c0", reason="Consent withdrawn")
    assert_erased()
    assert run("restore", tmp_path / "site.zip", "--replace").exit_code == 0
    assert_erased()
    api.send("delete/", confirmation="Study")
    assert not kept_files(api.study)
