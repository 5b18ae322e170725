import zlib

import pytest

from studyapp.errors import Refused
from studyapp.models import Reading
from studyapp.presets import RatingScale
from studyapp.queries.design.items import items_of
from studyapp.queries.design.readiness import check_readiness
from studyapp.queries.reports.dataset import dataset_of
from studyapp.services.design.launch import launch_study
from studyapp.services.design.protocols import update_protocol
from studyapp.services.design.questions import set_scale
from studyapp.services.design.schedules import append_readings
from studyapp.services.reading.corrections import CorrectionInput, submit_correction
from studyapp.web.design.protocol_forms import ProtocolForm
from tests import factories as f
from tests.structure_sets import ORGANS, draft_of_sets, study_of_sets

pytestmark = pytest.mark.django_db


def drawn(reader):
    scratch = reader.readings.filter(phase="scratch").order_by("position")
    names = ["stimulus__segmentation__case", "stimulus__segmentation__structure__name"]
    return list(scratch.values_list(*names))


def test_outlines_from_scratch_are_mixed_among_the_ratings_and_never_repeated():
    options = {"scratch_percent": 50, "repeat_count": 4, "practice_count": 1}
    study = draft_of_sets(4, 3, structure_sets=False, **options)
    planned = check_readiness(study).workloads
    launch_study(study, by=None)
    places = set()
    for work in planned:
        readings = work.reader.readings
        # Half of 4 cases with 3 structures, however many sources there are.
        assert len(set(drawn(work.reader))) == len(drawn(work.reader)) == 6
        assert set(drawn(work.reader)) == set(drawn(planned[0].reader))
        assert readings.count() == work.total == 1 + 24 + 4 + 6
        assert list(readings.filter(repeat=True).values_list("phase", flat=True)) == ["main"] * 4
        scratch = sorted(readings.filter(phase="scratch").values_list("position", flat=True))
        assert scratch[-1] - scratch[0] > 5
        places.add(tuple(scratch))
    assert len(places) == 3


def test_a_further_source_on_the_same_cases_brings_no_second_outline_from_scratch():
    study = study_of_sets(2, scratch_percent=100)
    reader = study.readers.get()
    before = drawn(reader)
    later = [
        f.make_stimulus(f.make_segmentation(case, "later", "Cord")) for case in study.cases.all()
    ]
    items = items_of(study, study.stimuli.filter(pk__in=[each.pk for each in later]))
    assert append_readings(study, reader, items, []) == 2
    assert drawn(reader) == before


def test_outlines_from_scratch_enter_no_table_of_ratings():
    study = study_of_sets(2, scratch_percent=50)
    for reading in Reading.objects.all():
        if reading.from_scratch:
            sent = CorrectionInput("key", 0, [24, 20, 16], [[0, 0]] * 3, zlib.compress(b""), 60)
            submit_correction(reading, sent)
        else:
            f.make_rating(reading, 3)
    assert len(dataset_of(study).ratings) == 2 * 2 * 3


def test_a_set_from_scratch_lists_every_structure_that_any_source_has():
    without = [("clinical", "Cord"), ("vendor", "Lung")]
    reader = study_of_sets(2, scratch_percent=50, without=without).readers.get()
    assert [name for _, name in drawn(reader)] == list(ORGANS)
    assert len({each.screen for each in reader.readings.filter(phase="scratch")}) == 1


@pytest.mark.parametrize(
    ("kind", "fields", "words"),
    [
        ("comparison", {"correcting": "always"}, "comparison"),
        ("comparison", {"scratch_percent": 10}, "comparison"),
        ("rating", {"correcting": "below"}, "Choose a grade"),
        ("rating", {"correcting": "below", "correct_below": 1}, "other than its worst"),
        ("rating", {"correcting": "below", "correct_below": 9}, "Choose a grade"),
        ("rating", {"correcting": "often"}, "often"),
        ("rating", {"scratch_percent": 101}, "at most 100"),
    ],
)
def test_a_rule_that_cannot_be_followed_is_refused(kind, fields, words):
    with pytest.raises(Refused, match=words):
        update_protocol(f.make_study(kind=kind), by=None, **fields)


def test_a_scale_that_has_lost_the_chosen_grade_stops_the_launch():
    study = draft_of_sets(correcting="below", correct_below=4)
    set_scale(study, RatingScale(["Bad", "Good"], 2), by=None)
    with pytest.raises(Refused, match="Choose a grade"):
        launch_study(study, by=None)


def test_the_page_and_the_api_set_the_same_rule(client):
    study = f.make_study()
    client.force_login(f.make_member(study, "coordinator"))
    page, api = f"/studies/{study.pk}/protocol/", f"/api/studies/{study.pk}/protocol/"
    given = {
        field.name: field.value()
        for field in ProtocolForm(study, None)
        if field.value() is not None
    }
    given |= {"correcting": "below 3", "scratch_percent": 20}

    assert client.post(f"{page}edit/", given).status_code == 302
    assert "After the grade 1 or 2" in client.get(page).text
    assert '"below 3" selected' in client.get(f"{page}edit/").text
    stored = client.get(api).json()
    assert [stored[name] for name in ("correcting", "correct_below", "scratch_percent")] == [
        "below",
        3,
        20,
    ]
    changed = client.patch(api, {"correcting": "always"}, "application/json")
    assert changed.json()["correcting"] == "always"
