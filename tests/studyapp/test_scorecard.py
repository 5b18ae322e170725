"""A study's scorecard: its endpoints, its tab, and its place in the report."""

import io
import json

import pandas as pd
import pytest

from analysis.report.compose import compose
from analysis.statistics.analyse import analyse
from studyapp.queries.reports.dataset import dataset_of
from studyapp.services.running.withdrawals import withdraw_patient
from studyapp.services.studies.studies import unblind_study
from tests import designs, imports
from tests.factories import make_member, make_rating, make_study
from tests.imports import cube
from tests.pages import Visitor

pytestmark = pytest.mark.django_db


@pytest.fixture
def study(tmp_path):
    """Against the reference, Dice is 1 - shift / 10 and HD95 is the shift."""
    masks = [
        {"zebra": cube(1), "quagga": cube(4)},
        {"zebra": cube(2), "quagga": 0 * cube()},
        {"zebra": cube(3)},
    ]
    rows = [
        row
        for n, others in enumerate(masks)
        for row in imports.write_case(tmp_path, f"c{n}", reference=cube(), **others)
    ]
    study = make_study()
    make_member(study, "coordinator")
    imports.imported(study, imports.write_manifest(tmp_path, rows))
    return study


def get(study, path="", user=None):
    return Visitor(study, user).client.get(f"/api/studies/{study.pk}/scorecard/{path}")


def test_the_endpoint_counts_absent_and_empty_outlines_as_missing(study):
    found = get(study).json()
    rows = {(row["case"], row["source"]): row for row in found["cases"]}
    assert [rows[f"c{n}", "zebra"]["dice"] for n in range(3)] == pytest.approx([0.9, 0.8, 0.7])
    assert [rows[f"c{n}", "quagga"]["hd95_mm"] for n in range(3)] == [4, "inf", "inf"]
    summary = {row["source"]: row for row in found["summary"]}
    assert (summary["quagga"]["missing"], summary["zebra"]["hd95_mm"]["median"]) == (2, 2)


def test_any_stored_measure_can_be_chosen(study):
    assert list(get(study, "?measure=jaccard").json()["measures"]) == ["jaccard"]
    assert 'no measure "beauty"' in get(study, "?measure=beauty").json()["detail"]


def test_a_withdrawn_patient_leaves_at_once_and_downloads_are_logged(study):
    withdraw_patient(study.patients.get(name="c0"), reason="consent", by=None)
    table = pd.read_csv(io.BytesIO(get(study, "files/scorecard-cases.csv").getvalue()))
    assert set(table["case"]) == {"c1", "c2"}
    assert study.events.first().action == "export.scorecard"


def test_stale_metrics_are_never_shown(study):
    study.structures.update(tolerance_mm=3)
    assert get(study).status_code == 409


def test_a_coordinator_who_will_read_sees_nothing_and_whoever_looks_is_recorded(study):
    reading = make_member(study, "reader", make_member(study, "coordinator"))
    assert [get(study, path, reading).status_code for path in ("", "files/scorecard.pdf")] == [
        403
    ] * 2
    assert not study.events.filter(action="member.unblinded").exists()
    get(study)
    assert study.events.get(action="member.unblinded").user == designs.coordinator(study)


def test_the_ratings_join_the_grid_only_after_unblinding():
    study = designs.launched(10, sets=1, size=10, readers=2, sources=("reference", "zebra"))
    for reading in designs.readings(study):
        segmentation = reading.stimulus.segmentation
        bad = segmentation.source.name == "zebra" and segmentation.case.name < "c0003"
        make_rating(reading, 1 if bad else 4)
    assert analyse(dataset_of(study)).scorecard is None

    unblind_study(study, by=None)
    study.refresh_from_db()

    results = analyse(dataset_of(study))
    drawing = next(one for one in compose(results).figures if one.name == "scorecard").drawing
    assert all(f">{text}<" in drawing.svg("") for text in ("0.02 to 0.07", "70% acceptable"))
    assert "c000" not in json.dumps(results.as_json())


def test_a_cell_of_the_tab_leads_to_its_worst_case_among_those_shown(study):
    visitor = Visitor(study)
    cell = "structure=tumour&amp;source=zebra&amp;measure=hd95_mm"
    assert f"?case=c2&amp;{cell}" in visitor.get("scorecard", measure="hd95_mm").text
    narrowed = visitor.get("scorecard", measure="hd95_mm", cases="=c0").text
    assert f"?case=c0&amp;{cell}" in narrowed
    assert "?case=c2" not in narrowed
    assert "zebra ranks first on Dice" in visitor.read("scorecard", measure="gone", cases="gone")
    assert visitor.send("scorecard-file", "scorecard.pdf").getvalue().startswith(b"%PDF")


def test_the_tab_says_what_it_lacks(study):
    study.structures.update(tolerance_mm=3)
    assert "still being computed" in Visitor(study).read("scorecard")
    study.reference = None
    study.save()
    assert "Choose the reference" in Visitor(study).read("scorecard")
