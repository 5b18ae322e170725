"""Reading a structure set through the reader's endpoints."""

import json
import struct
import zlib
from itertools import count

import numpy as np
import pytest
from django.urls import reverse

from studyapp.models import Answer, Submission
from studyapp.queries.reading import blinded
from studyapp.services.design.launch import launch_study
from studyapp.services.design.practice import PracticeGrade, grade_practice
from studyapp.services.design.questions import add_question
from tests import designs as d
from tests import factories as f
from tests.structure_sets import ORGANS, add_case, draft_of_sets, study_of_sets

pytestmark = pytest.mark.django_db
_keys = count()


def parts(reply):
    assert reply.status_code == 200
    data, found = reply.content, []
    while data:
        (length,) = struct.unpack_from("<I", data)
        found.append(data[4 : 4 + length])
        data = data[4 + length :]
    return [json.loads(found[0]), *found[1:]]


class Browser:
    def __init__(self, client, study, reader=0):
        self.client, self.study, self.reader = client, study, study.readers.all()[reader]
        client.force_login(self.reader.user)

    def state(self):
        return self.client.get(f"/api/studies/{self.study.pk}/sitting/").json()

    def screen(self, number=1):
        return [each for each in self.state()["readings"] if each["number"] == number]

    def get(self, reading, part):
        return self.client.get(f"/api/readings/{reading['screen']}/{part}")

    def rate(self, reading, **fields):
        body = {"key": f"k{next(_keys)}", "revision": 0, "rating": 3, **fields}
        url = f"/api/readings/{reading['token']}/submissions/"
        return self.client.post(url, body, "application/json")


def test_a_screen_holds_one_sources_structures_by_name_in_their_colours(client):
    browser = Browser(client, study_of_sets(cases=3))
    state = browser.state()
    assert (state["total"], state["left"], len(state["readings"])) == (6, 6, 18)
    for number in range(1, 7):
        screen = browser.screen(number)
        assert [each["structure"] for each in screen] == [0, 1, 2]
        assert {each["screen"] for each in screen} == {screen[0]["token"]}
        rows = browser.reader.readings.filter(token__in=[each["token"] for each in screen])
        shown = rows.values_list("stimulus__segmentation__case", "stimulus__segmentation__source")
        assert len(set(shown)) == 1
        assert parts(browser.get(screen[0], "opening/"))[0]["structures"] == [
            {"name": "Cord", "colour": "#00ff00", "window": [400, 1800]},
            {"name": "heart", "colour": "#ff0000", "window": None},
            {"name": "Lung", "colour": "#0000ff", "window": [-600, 1500]},
        ]


def test_all_outlines_come_in_one_request_each_with_its_own_start(client):
    browser = Browser(client, study_of_sets())
    first = browser.screen()[0]
    source = browser.reader.readings.get(token=first["token"]).stimulus.segmentation.source
    facts, *bits = parts(browser.get(first, "outlines/"))
    corners = [corner + (source.name == "vendor") for _, _, corner in ORGANS.values()]
    assert [each["box"][2] for each in facts["outlines"]] == [[at, at + 4] for at in corners]
    assert [each["start"][2] for each in facts["structures"]] == [at + 2 for at in corners]
    assert [each["sides"] for each in facts["structures"]] == [[[0]], [[1]], [[2]]]
    assert [zlib.decompress(each) for each in bits] == [b"\xff" * 8] * 3


@pytest.mark.parametrize("allow_revision", [True, False])
def test_a_reader_who_stops_within_a_screen_goes_on_where_they_were(client, allow_revision):
    browser = Browser(client, study_of_sets(allow_revision=allow_revision))
    cord, heart, lung = browser.screen()
    assert browser.rate(cord, rating=2, comment="short", active_seconds=7).status_code == 201
    assert browser.rate(lung, rating=4).status_code == 201

    again = browser.screen()
    assert [each["answer"] and each["answer"]["rating"] for each in again] == [2, None, 4]
    assert (again[0]["answer"]["comment"], browser.state()["left"]) == ("short", 4)
    assert (browser.state()["started"], browser.state()["typical_seconds"]) == (True, None)
    facts = parts(browser.get(cord, "opening/"))[0]
    assert (facts["current"], facts["structure"]) == (1, "heart")

    browser.rate(heart, active_seconds=5)
    assert (browser.state()["left"], browser.state()["typical_seconds"]) == (3, 12)
    assert browser.get(cord, "slices/?at=0").status_code == (200 if allow_revision else 404)


def test_coverage_is_counted_on_each_structures_own_slices(client):
    browser = Browser(client, study_of_sets(require_all_slices=True))
    cord, heart, _ = browser.screen()
    seen = {"axial": list(range(6))}
    assert browser.rate(cord, slices_seen=seen).status_code == 201
    assert browser.rate(heart, slices_seen=seen, rest=True).status_code == 400


def asking(**options):
    study = draft_of_sets(**options)
    add_question(study, "origin", by=None)
    add_question(study, "number", by=None, minimum=0, maximum=120)
    add_question(study, "confidence", by=None)
    launch_study(study, by=None)
    return study


SURE = [{"question": 3, "options": [3]}]
BY_MODEL = {"question": 1, "options": [1]}


def test_a_screens_last_rating_needs_the_screens_answers(client):
    browser = Browser(client, asking())
    cord, heart, lung = browser.screen()
    assert browser.rate(cord).json() == {"detail": "“How sure are you?” needs an answer."}
    assert browser.rate(cord, answers=[*SURE, BY_MODEL]).status_code == 400
    assert browser.rate(cord, answers=SURE, screen={"missing": ["Liver"]}).status_code == 201
    assert browser.rate(heart, rest=True).status_code == 201
    assert "person or a model" in browser.rate(lung, rest=True).json()["detail"]

    about = {"answers": [BY_MODEL, {"question": 2, "number": 2.5}], "missing": ["Liver"]}
    assert browser.rate(lung, rest=True, screen=about).status_code == 201
    assert [each["answer"]["rest"] for each in browser.screen()] == [False, True, True]
    assert browser.screen()[2]["answer"]["answers"] == []
    assert browser.state()["screen_answers"] == {
        cord["screen"]: {
            "answers": [
                {"question": 1, "options": [1], "text": "", "number": None},
                {"question": 2, "options": [], "text": "", "number": 2.5},
            ],
            "missing": ["Liver"],
        }
    }
    assert browser.rate(cord, revision=1, answers=SURE, screen={}).status_code == 400
    assert browser.rate(cord, revision=1, answers=SURE).status_code == 201


def test_the_screens_answers_may_come_before_its_last_rating(client):
    browser = Browser(client, asking())
    cord, *others = browser.screen()
    browser.rate(cord, answers=SURE, screen={"answers": [BY_MODEL]})
    assert [browser.rate(each, rest=True).status_code for each in others] == [201, 201]


@pytest.mark.parametrize(
    "given", [{"number": -1}, {"number": 121}, {"number": "nan"}, {"text": "5"}, {"options": [1]}]
)
def test_a_number_outside_its_range_is_refused(client, given):
    browser = Browser(client, asking())
    screen = {"answers": [{"question": 2, **given}]}
    assert browser.rate(browser.screen()[0], answers=SURE, screen=screen).status_code == 400
    assert not Answer.objects.exists()


def test_with_one_outline_at_a_time_every_question_is_about_that_outline(client):
    browser = Browser(client, asking(structure_sets=False))
    [only] = browser.screen()
    assert only["screen"] == only["token"]
    assert browser.rate(only, answers=[*SURE, BY_MODEL], rest=True).status_code == 400
    zero = {"question": 2, "number": 0}
    assert browser.rate(only, answers=[*SURE, BY_MODEL, zero]).status_code == 201
    assert Submission.objects.get().answers.get(question__position=2).number == 0
    [listed] = parts(browser.get(only, "opening/"))[0]["structures"]
    assert listed["window"] is None


def test_side_by_side_each_source_keeps_to_its_side(client):
    browser = Browser(client, study_of_sets(cases=4, kind="comparison"))
    corners, on_the_left = [corner for _, _, corner in ORGANS.values()], []
    for number in range(1, 5):
        facts = parts(browser.get(browser.screen(number)[0], "outlines/"))[0]
        lefts = [facts["outlines"][each["sides"][0][0]] for each in facts["structures"]]
        [shift] = {each["box"][2][0] - at for each, at in zip(lefts, corners, strict=True)}
        on_the_left.append(shift)
    assert sorted(on_the_left) == [0, 0, 1, 1]


@pytest.mark.parametrize("kind", ["rating", "comparison"])
def test_the_coordinators_grade_follows_a_practice_rating_and_no_other(client, kind):
    study = study_of_sets(kind=kind, practice_count=2, practice_feedback=True)
    practised = d.readings(study).filter(phase="practice")
    grades = {each.stimulus_id: PracticeGrade(1, "Too wide") for each in practised}
    grade_practice(study, grades, by=None)
    study.stimuli.update(practice_grade=1)
    browser = Browser(client, study)
    assert "Too wide" not in client.get(reverse("read", args=[study.pk])).text

    for listed in browser.state()["readings"]:
        sign = -1 if practised.get(token=listed["token"]).swapped else 1
        expected = {"rating": sign, "note": "Too wide"}
        assert browser.rate(listed, rating=1).json()["feedback"] == expected
    assert browser.state()["previous"]["readings"][-1]["feedback"] == expected
    assert browser.rate(browser.screen()[0], rating=1).json()["feedback"] is None


def everything_served(client, reading):
    client.force_login(reading.reader.user)
    paths = ("opening/", "outlines/", "slices/?at=2&at=7")
    replies = [client.get(f"/api/readings/{reading.token}/{path}") for path in paths]
    assert {reply.status_code for reply in replies} == {200}
    headers = [{k: v for k, v in reply.headers.items() if k != "Expires"} for reply in replies]
    return [reply.content for reply in replies], headers


def scheduled(case, source, **fields):
    reader = f.make_reader(case.study)
    own = case.segmentations.filter(source__name=source)
    for at, name in enumerate(ORGANS):
        stimulus = f.make_stimulus(own.get(structure__name=name))
        f.make_reading(reader, stimulus, index_on_screen=at, **fields)
    return reader.readings.get(position=1)


def test_neither_the_source_nor_a_hidden_set_nor_a_repeat_changes_a_byte(client):
    case = add_case(f.make_study(structure_sets=True), sources=["vendor"])
    alone = everything_served(client, scheduled(case, "vendor"))
    # The same voxels, from another source and stored in another order, beside other organs.
    f.make_segmentation(case, "reference", "Aorta", f.box(0, 3))
    for name, (_, _, corner) in ORGANS.items():
        f.make_segmentation(case, "reference", name, f.box(0, 2))
        f.make_segmentation(case, "person", name, f.box(corner + 1, corner + 5))
    assert everything_served(client, scheduled(case, "person")) == alone
    assert everything_served(client, scheduled(case, "vendor", repeat=True)) == alone


def test_the_page_names_no_source_or_case_and_offers_one_list_of_structures(client):
    study = study_of_sets(without={("vendor", "heart")})
    browser = Browser(client, study)
    sent = client.get(reverse("read", args=[study.pk])).text + json.dumps(browser.state())
    for name in ("vendor", *study.cases.values_list("name", flat=True)):
        assert name not in sent
    assert blinded.protocol_of(study)["rules"]["structures"] == ["Cord", "heart", "Lung"]


def test_another_readers_outlines_are_not_found(client):
    study = study_of_sets(readers=2)
    theirs = Browser(client, study).screen()[0]
    assert Browser(client, study, 1).get(theirs, "outlines/").status_code == 404


def test_the_preview_shows_whole_sets(client):
    study = draft_of_sets()
    client.force_login(d.coordinator(study))
    url = reverse("preview", args=[study.pk])
    state = client.get(url).context["state"]
    assert (state["total"], len(state["readings"])) == (4, 12)
    facts = parts(client.get(f"{url}{state['readings'][4]['screen']}/outlines/"))[0]
    assert np.shape([each["sides"] for each in facts["structures"]]) == (3, 1, 1)
