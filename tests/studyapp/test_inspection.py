"""From a cell, a point or a picture to the case viewer, and the list of cases."""

import io
import json
import math
import re
from html import unescape

import numpy as np
import pytest
from django.urls import reverse
from PIL import Image

from analysis.scorecard.grid import grid_of
from segmentation.thumbnails import OUTLINE, REFERENCE
from studyapp.queries.design.readers import is_unblinded
from studyapp.queries.inspection.ranking import Scope, missing_outlines
from studyapp.queries.reports.scorecard import measurements_of
from studyapp.services.design.readers import NewReader, add_readers
from tests import factories as f
from tests.samples import box

pytestmark = pytest.mark.django_db

# Case, source, structure, Dice, HD95 and the change in dose. B has no cord in "c&2".
SCORES = [
    ("c1", "A", "cord", 0.9, 2, 0.5),
    ("c&2", "A", "cord", 0.5, 1, -3),
    ("c3", "A", "cord", 0.7, math.inf, 1),
    ("c1", "B", "cord", 0.6, 4, 0),
    ("c3", "B", "cord", 0.8, 3, 0),
    ("c1", "A", "lens", 0.2, 9, 0),
    ("c1", "B", "lens", 0.95, 1, 0),
]


def outline(case, source, structure, mask=None, **values):
    segmentation = f.make_segmentation(case, source, structure, mask)
    for name, value in {"prediction_volume_ml": 1, **values}.items():
        segmentation.metrics.create(name=name, value=value)


@pytest.fixture
def study(client):
    study = f.make_study()
    cases = {name: f.make_case(study, name) for name in ("c1", "c&2", "c3")}
    for case, structure in dict.fromkeys((row[0], row[2]) for row in SCORES):
        outline(cases[case], "clinical", structure)
    for case, source, structure, dice, hd95, dose in SCORES:
        values = {"dice": dice, "hd95_mm": hd95, "mean_dose_change_gy": dose}
        outline(cases[case], source, structure, box(8, 16), **values)
    study.reference = study.sources.get(name="clinical")
    study.save()
    study.lead = f.make_member(study, "coordinator")
    client.force_login(study.lead)
    return study


def opened(client, page):
    """The case, structure and source on which a page of the viewer opens."""
    settings = page.context["settings"]
    data = client.get(f"{settings['url']}opening/").content
    facts = json.loads(data[4 : 4 + int.from_bytes(data[:4], "little")])
    structure = facts["structures"][facts["current"]]["name"]
    return settings["case"], structure, settings["sources"][settings["source"]]


def walk(client, study, **query):
    url = reverse("case-viewer", args=[study.pk])
    pages = [client.get(url, query)]
    while link := re.search('rel="next" href="([^"]+)"', pages[-1].text):
        pages.append(client.get(url + unescape(link[1])))
    return [opened(client, page) for page in pages]


def listed(client, study, **query):
    rows = client.get(reverse("cases", args=[study.pk]), {"pictures": 1, **query}).context["rows"]
    return {row["case"].name: row for row in rows}


@pytest.mark.parametrize(
    ("source", "measure", "cases"),
    [
        ("A", "dice", ["c&2", "c3", "c1"]),
        ("A", "hd95_mm", ["c3", "c1", "c&2"]),
        ("A", "mean_dose_change_gy", ["c&2", "c3", "c1"]),
        ("B", "dice", ["c&2", "c1", "c3"]),
    ],
)
def test_a_cell_opens_its_worst_case_and_goes_on_from_there(client, study, source, measure, cases):
    seen = walk(client, study, structure="cord", source=source, measure=measure)
    assert seen == [(case, "cord", source) for case in cases]


def test_a_point_opens_its_own_case(client, study):
    seen = walk(client, study, case="c3", structure="cord", source="A", measure="dice")
    assert seen == [("c3", "cord", "A"), ("c1", "cord", "A")]


def test_the_whole_study_is_ranked_with_the_missing_outline_first(client, study):
    seen = walk(client, study)
    assert seen[:3] == [("c&2", "cord", "B"), ("c1", "lens", "A"), ("c&2", "cord", "A")]
    assert len(seen) == 8


def test_a_withdrawn_patient_is_not_ranked(client, study):
    study.patients.filter(name="c&2").update(withdrawn_at="2020-01-01T00:00Z")
    assert [row[0] for row in walk(client, study, structure="cord", source="A")] == ["c3", "c1"]


def test_the_same_outlines_are_missing_as_on_the_scorecard(study):
    first, _, last = study.cases.all()
    outline(first, "clinical", "PTV70")
    outline(first, "observer", "cord", dice=0.9)
    outline(last, "failed", "cord", dice=0, prediction_volume_ml=0)
    study.sources.create(name="unused")
    outline(f.make_case(study, "trained on", split="train"), "clinical", "cord")
    grid = grid_of(measurements_of(study, ["dice"], detailed=False))
    theirs = {
        (grid.rows[row].case.name, grid.rows[row].reference.structure, grid.data.sources[source])
        for row, source in np.argwhere(grid.missing)
    }
    tables = [rows.in_bulk() for rows in (study.cases, study.structures, study.sources)]
    ours = {
        tuple(table[pk].name for table, pk in zip(tables, row[:3], strict=True))
        for row in missing_outlines(Scope(study))
    }
    assert ours == theirs
    assert {row for row in ours if row[2] != "failed"} == {
        ("c&2", "cord", "B"),
        ("c1", "lens", "observer"),
    }


@pytest.mark.parametrize("page", ["contact-sheet", "case"])
def test_every_picture_opens_its_own_outline(client, study, page):
    args = [study.pk, study.cases.get(name="c&2").pk] if page == "case" else [study.pk]
    sheet = client.get(reverse(page, args=args))
    links = re.findall('href="([^"]+viewer/[^"]+source=[^"]+)"', sheet.text)
    assert [opened(client, client.get(unescape(link))) for link in links] == [
        (each.case.name, each.structure.name, each.source.name) for each in sheet.context["page"]
    ]


def test_a_case_opens_before_it_has_a_reference_or_a_metric(client):
    study = f.make_study()
    client.force_login(f.make_member(study, "coordinator"))
    url = reverse("case-viewer", args=[study.pk])
    bare = f.make_case(study, "bare")
    assert client.get(url, {"case": "bare"}).url == reverse("case", args=[study.pk, bare.pk])
    f.make_segmentation(f.make_case(study, "drawn"))
    assert walk(client, study) == [("drawn", "tumour", "model")]
    assert client.get(url, {"case": "unknown"}).status_code == 404


@pytest.mark.parametrize(("shape", "plane"), [((8, 8, 1), "axial"), ((8, 1, 8), "coronal")])
def test_an_image_of_one_slice_has_only_its_own_plane(client, study, shape, plane):
    flat = box(0, 4, shape)
    f.make_segmentation(f.make_case(study, "flat", image=flat), mask=flat)
    page = client.get(reverse("case-viewer", args=[study.pk]), {"case": "flat"})
    assert page.context["settings"]["planes"] == [plane]


@pytest.mark.parametrize(
    ("query", "cases"),
    [
        ({"sort": "dice"}, ["c1", "c&2", "c3"]),
        ({"sort": "-dice"}, ["c3", "c&2", "c1"]),
        ({"sort": "hd95_mm"}, ["c3", "c1", "c&2"]),
        ({"sort": "missing"}, ["c&2", "c1", "c3"]),
        ({"sort": "-case", "search": "c3"}, ["c3"]),
        ({"sort": "nonsense"}, ["c1", "c&2", "c3"]),
    ],
)
def test_the_list_sorts_by_each_cases_worst_outline(client, study, query, cases):
    assert list(listed(client, study, **query)) == cases


def test_a_cell_of_the_list_opens_the_outline_that_it_tells_of(client, study):
    rows = listed(client, study, source=study.sources.get(name="B").pk, sort="-dice")
    assert list(rows) == ["c3", "c1", "c&2"]
    dice, hd95, _ = rows["c1"]["cells"]
    assert (dice["text"], hd95["text"]) == ("0.60", "4.0")
    assert opened(client, client.get(dice["url"])) == ("c1", "cord", "B")
    assert opened(client, client.get(rows["c&2"]["missing"]["url"])) == ("c&2", "cord", "B")


def test_a_close_up_shows_the_outline_beside_its_reference(client, study):
    def centres(row):
        pixels = np.asarray(Image.open(io.BytesIO(client.get(row["pictured"]["picture"]).content)))
        found = (np.argwhere((pixels == colour).all(axis=2)) for colour in (OUTLINE, REFERENCE))
        return [at.mean(axis=0) if len(at) else None for at in found]

    rows = listed(client, study, sort="missing")
    own, reference = centres(rows["c3"])
    # The outline lies 2 mm further to the right and the front, in a picture 24 mm wide.
    assert reference - own == pytest.approx([2 * 160 / 24] * 2, abs=2)
    own, reference = centres(rows["c&2"])
    assert own is None and reference is not None


def test_the_list_shows_no_measure_until_the_coordinator_chooses_to_look(client, study):
    url = reverse("cases", args=[study.pk])
    plain = client.get(url, {"sort": "-dice"})
    assert [row["case"].name for row in plain.context["rows"]] == ["c1", "c&2", "c3"]
    assert "close-up" not in plain.text and "0.20" not in plain.text
    assert not is_unblinded(study, study.lead)
    assert "0.20" in client.get(url, {"pictures": 1}).text
    assert is_unblinded(study, study.lead)
    assert "close-up" in client.get(url).text


@pytest.mark.parametrize(
    "page",
    [
        "viewer/",
        "{case}/close-up.png",
        "{case}/viewer/{structure}/opening/",
        "{case}/viewer/{structure}/outlines/",
        "{case}/viewer/{structure}/slices/?at=0",
    ],
)
def test_whoever_opens_the_viewer_has_looked_and_a_reader_cannot(client, study, page):
    ids = {"case": study.cases.first().pk, "structure": study.structures.first().pk}
    url = f"/studies/{study.pk}/cases/{page.format(**ids)}"
    assert client.get(url).status_code == 200
    assert is_unblinded(study, study.lead)
    add_readers(study, [NewReader("Me", account=study.lead.username, exception="Alone")], by=None)
    assert client.get(url).status_code == 403
    assert "0.20" not in client.get(f"/studies/{study.pk}/cases/?pictures=1").text
