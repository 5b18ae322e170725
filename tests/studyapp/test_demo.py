import io
import zipfile

import pandas as pd
import pytest
from django.test import Client

from analysis.statistics.analyse import analyse
from studyapp.demo.study import (
    open_commissioning_demo,
    open_correction_demo,
    open_demo,
    visitor_link,
)
from studyapp.errors import Refused
from studyapp.models import Reading, Study
from studyapp.queries.accounts.demo import coordinator_link
from studyapp.queries.reports.dataset import dataset_of
from tests.factories import make_user

pytestmark = pytest.mark.django_db


def quietly(done, total, message):
    pass


def test_the_demo_is_the_papers_design_and_says_that_it_is_synthetic(client):
    study = open_demo(quietly)
    readings = Reading.objects.filter(reader__study=study)
    assert readings.filter(phase="main").count() == 264
    assert readings.filter(phase="practice").count() == 8 * 15
    assert readings.filter(revision=0).count() == 15 + 30
    assert open_demo(quietly) == Study.objects.get()

    client.get(coordinator_link(study.pk))
    for page in ("", "cases/", "protocol/", "readers/", "report/", "models/", "audit/"):
        assert "synthetic" in client.get(f"/studies/{study.pk}/{page}").text, page
    bundle = client.get(f"/api/studies/{study.pk}/files/bundle.zip").getvalue()
    with zipfile.ZipFile(io.BytesIO(bundle)) as files:
        for name in files.namelist():
            if name.endswith((".csv", ".html", ".svg", ".json", ".txt")):
                assert b"synthetic" in files.read(name).lower(), name
        ratings = pd.read_csv(files.open("data/ratings.csv"))
    main = ratings[ratings["kind"] == "main"]
    assert (main["item"].nunique(), main["patient"].nunique(), len(main)) == (60, 11, 7 * 30)

    visitor = Client()
    assert "Synthetic images" in visitor.post(visitor_link(study), follow=True).text
    assert visitor.get(f"/api/studies/{study.pk}/sitting/").json()["left"] == 15


def test_the_second_demo_has_structure_sets_a_dose_and_one_weak_spot():
    study = open_commissioning_demo(quietly)
    assert open_commissioning_demo(quietly) == study
    data = dataset_of(study)
    main = data.ratings.query("kind == 'main'").astype({"rating": int})
    assert (main["screen"].nunique(), len(main)) == (3 * 10 * 3, 3 * 10 * 3 * 7)
    means = main.groupby(["source", "structure"])["rating"].mean()
    assert means.idxmin() == ("simulated product B", "Esophagus")
    assert not study.cases.filter(dose_key="").exists()
    assert analyse(data).scorecard is not None

    visitor = Client()
    visitor.post(visitor_link(study))
    assert len(visitor.get(f"/api/studies/{study.pk}/sitting/").json()["readings"]) == 7


def test_the_third_demo_begins_with_an_outline_to_rate_and_correct(client):
    study = open_correction_demo(quietly)
    assert open_correction_demo(quietly) == study
    assert 'id="editor"' in client.post(visitor_link(study), follow=True).text
    readings = client.get(f"/api/studies/{study.pk}/sitting/").json()["readings"]
    scratch = [reading["from_scratch"] for reading in readings]
    assert (len(scratch), sum(scratch), scratch[:2]) == (13, 3, [False, False])


def test_the_demo_keeps_out_of_a_real_site(client):
    make_user()
    with pytest.raises(Refused, match="real site"):
        open_demo(quietly)
    assert client.get(coordinator_link(1)).status_code == 403
