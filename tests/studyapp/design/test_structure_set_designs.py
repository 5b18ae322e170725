"""Schedules, amendments and launch checks where screens hold structure sets, or are shared out."""

from collections import Counter, defaultdict
from itertools import groupby

import pytest
from django.urls import reverse

from studyapp import models as m
from studyapp.errors import Refused
from studyapp.queries.design.case_sets import counted_case_sets
from studyapp.queries.design.readiness import check_readiness
from studyapp.queries.design.selection import Selection
from studyapp.queries.reports.facts import facts_of
from studyapp.services.design.assignments import assign, balance_readers
from studyapp.services.design.case_sets import add_case_set, add_cases
from studyapp.services.design.launch import launch_study
from studyapp.services.design.protocols import update_protocol
from studyapp.services.design.questions import add_question
from studyapp.services.design.readers import NewReader
from studyapp.services.running.routing import route_cases
from studyapp.services.running.withdrawals import replace_reader
from studyapp.services.studies.copies import copy_study
from studyapp.services.studies.studies import create_study
from tests import designs as d
from tests import factories as f
from tests.structure_sets import study_of_sets

pytestmark = pytest.mark.django_db
ORGANS = ["bladder", "Rectum", "tumour"]


def draft(cases=6, readers=2, sources=("a", "b"), structures=(), without=(), **protocol):
    """One set of these cases, and four more cases outside it. They have rows and no files."""
    study = d.draft(cases + 4, sources=sources, **{"structure_sets": True, **protocol})
    for name in ("Rectum", "bladder"):
        structure = study.structures.create(name=name)
        m.Segmentation.objects.bulk_create(
            m.Segmentation(case=case, source=source, structure=structure, scored_at_mm=1)
            for case in study.cases.all()
            for source in study.sources.all()
            if (case.name, source.name, name) not in without
        )
    names = [f"c{n:04}" for n in range(cases)]
    add_case_set(study, Selection(cases=names, structures=structures), by=None)
    d.add_panel(study, readers)
    balance_readers(study, by=None)
    return study


def launched(*args, **options):
    study = draft(*args, **options)
    launch_study(study, by=None)
    return study


def screens(reader, **filters):
    rows = reader.readings.filter(**filters).select_related("stimulus__segmentation__structure")
    return [list(own) for _, own in groupby(rows.order_by("position"), lambda row: row.screen)]


def names(screen):
    return [reading.stimulus.segmentation.structure.name for reading in screen]


def shown(screen):
    [one] = {(r.stimulus.segmentation.case_id, r.stimulus.segmentation.source_id) for r in screen}
    return one


def readers_by_screen(study):
    found = defaultdict(set)
    for reader in study.readers.filter(withdrawn_at=None):
        for screen in screens(reader, phase="main", repeat=False):
            found[shown(screen)].add(reader)
    return found


def test_practice_sittings_and_double_reads_go_by_whole_screens():
    study = launched(practice_count=2, repeat_count=3, sitting_length=4)
    assert counted_case_sets(study).get().screen_count == 12
    for reader in study.readers.all():
        own = screens(reader)
        assert [names(screen) for screen in own] == [ORGANS] * (2 + 12 + 3)
        assert all(len({(r.phase, r.repeat, r.sitting) for r in screen}) == 1 for screen in own)
        assert Counter((s[0].phase, s[0].repeat) for s in own) == {
            ("practice", False): 2,
            ("main", False): 12,
            ("main", True): 3,
        }
        assert max(Counter(screen[0].sitting for screen in own).values()) == 4
        first = {shown(s): s[0].sitting for s in own if not s[0].repeat}
        assert all(first[shown(s)] < s[0].sitting for s in own if s[0].repeat)


def test_every_two_of_three_sources_are_one_screen_of_a_comparison():
    study = launched(2, 1, sources=("a", "b", "c"), kind="comparison")
    assert counted_case_sets(study).get().screen_count == 6
    assert [names(screen) for screen in screens(study.readers.get())] == [ORGANS] * 6


def test_an_amendment_adds_screens_of_only_what_is_new():
    study = launched(2, 1, structures=["tumour"])
    add_cases(study.case_sets.get(), Selection(cases=["c0000", "c0002"]), by=None)
    added = sorted(names(screen) for screen in screens(study.readers.get())[4:])
    assert added == [ORGANS[:2]] * 2 + [ORGANS] * 2


def test_a_disputed_structure_is_routed_with_its_whole_screen_among_other_whole_screens():
    study = launched()
    hard = study.stimuli.filter(segmentation__structure__name="Rectum")[0]
    for reading, grade in zip(hard.readings.all(), (1, 4), strict=True):
        f.make_rating(reading, grade)
    [extra] = d.add_panel(study, 1)
    result = route_cases(study, "disputed", readers=1, by=None)
    assert (result.readings, result.cases_short) == (1, 0)
    assert [names(screen) for screen in screens(extra)] == [ORGANS] * 2
    assert [each.stimulus for each in extra.readings.filter(phase="extra")] == [hard]
    with pytest.raises(Refused, match="already have 1 extra reader"):
        route_cases(study, "disputed", readers=1, by=None)


def warnings(study):
    return [each.text for each in check_readiness(study).warnings if "recognise" in each.text]


def test_launch_warns_of_a_source_whose_sets_lack_what_anothers_have():
    gaps = {(f"c000{n}", "b", "Rectum") for n in range(5)} | {("c0001", "b", "bladder")}
    [warning] = warnings(draft(without=gaps))
    assert "recognise b by" in warning
    assert "Rectum in 5 of 6 cases and bladder in 1 of 6 cases" in warning
    assert not warnings(draft(without=gaps, structures=["tumour"]))
    assert not warnings(draft(without=gaps, structure_sets=False))
    assert not warnings(draft(without={("c0000", source, "Rectum") for source in "ab"}))


@pytest.mark.parametrize("structure_sets", [True, False])
def test_each_screen_goes_to_k_readers_and_their_loads_are_even(structure_sets):
    study = launched(10, 5, readers_per_screen=2, structure_sets=structure_sets)
    assert set(Counter(d.readings(study).values_list("stimulus", flat=True)).values()) == {2}
    assert {reader.readings.count() for reader in study.readers.all()} == {10 * 2 * 3 * 2 // 5}
    assert "went to 2 of its case set's readers" in facts_of(study).procedure


def test_the_same_seed_shares_the_screens_alike():
    assert d.orders(launched(6, 4, readers_per_screen=2)) == d.orders(
        launched(6, 4, readers_per_screen=2)
    )


def test_amendments_keep_to_k_readers():
    study = launched(6, 4, readers_per_screen=2)
    add_cases(study.case_sets.get(), Selection(cases=["c0006", "c0007"]), by=None)
    dropout = study.readers.first()
    theirs = {shown(screen) for screen in screens(dropout)}
    newcomer = replace_reader(dropout, NewReader("Reader 9"), by=None)
    assert {shown(screen) for screen in screens(newcomer)} == theirs
    assert [len(each) for each in readers_by_screen(study).values()] == [2] * 16

    [late] = d.add_panel(study, 1)
    assign(study, {late: study.case_sets.all()}, by=None)
    assert len(screens(late)) == len(screens(newcomer)) == 8


def problems(study):
    return check_readiness(study).problems


def test_launch_proposes_the_most_readers_that_the_budget_allows():
    # 12 cases of 2 sources and 3 structures at 100 s are 2 hours; for 4 of 6 readers, 80 minutes.
    study = draft(12, 6, budget_hours=1.5, seconds_per_rating=100)
    [problem] = problems(study)
    assert "up to 2.0 hours" in problem.text
    assert problem.proposal == "readers_per_screen=4"
    update_protocol(study, readers_per_screen=4, by=None)
    assert not problems(study)
    update_protocol(study, budget_hours=0.5, by=None)
    with pytest.raises(Refused, match="Even two readers"):
        launch_study(study, by=None)


def test_a_design_that_cannot_link_its_readers_is_not_launched():
    assert "too few screens" in problems(draft(1, 4, readers_per_screen=2))[0].text
    assert "have only 2" in problems(draft(4, 2, readers_per_screen=3))[0].text


@pytest.mark.parametrize(
    "fields",
    [
        {"readers_per_screen": 1},
        {"budget_hours": -1},
        {"budget_hours": float("nan")},
        {"seconds_per_rating": 0},
        {"structure_sets": True, "show_uncertainty": True},
    ],
)
def test_wrong_settings_are_refused(fields):
    with pytest.raises(Refused):
        update_protocol(d.draft(0), by=None, **fields)


@pytest.mark.parametrize(
    ("kind", "bounds"), [("number", {"minimum": 5, "maximum": 5}), ("text", {"maximum": 5})]
)
def test_a_range_that_makes_no_sense_is_refused(kind, bounds):
    with pytest.raises(Refused, match="minimum"):
        add_question(d.draft(0), kind, by=None, **bounds)


def test_the_usual_instructions_follow_the_kind_of_screen_and_ones_own_stay():
    study = d.draft(0, structure_sets=True)
    assert "a set of structures" in study.protocol.instructions
    update_protocol(study, instructions="Mine.", by=None)
    assert update_protocol(study, structure_sets=False, by=None).instructions == "Mine."


def test_the_commissioning_preset_rates_whole_sets_with_the_clinical_ones_among_them():
    study = create_study("Study", by=f.make_user(), preset="commissioning")
    [case, *_] = d.add_cases(study, 3)
    case.segmentations.create(source=study.reference, structure=study.structures.create(name="PTV"))
    assert add_case_set(study, Selection(), by=None).stimuli.count() == 6
    for each in (study, copy_study(study, "Copy", by=None, cases=False)[0]):
        assert each.protocol.structure_sets
        assert each.questions.get(position=0).options.last().label == "Use as is"
        asked = each.questions.filter(per_screen=True).values_list("kind", "minimum")
        assert list(asked) == [("origin", None), ("number", 0)]


@pytest.mark.parametrize("kind", ["rating", "comparison"])
def test_practice_is_graded_as_the_preview_shows_it(client, kind):
    study = study_of_sets(kind=kind, practice_count=1, practice_feedback=True)
    client.force_login(d.coordinator(study))
    url, preview = (reverse(name, args=[study.pk]) for name in ("practice", "preview"))
    listed = client.get(f"{preview}?practice").context["state"]["readings"]
    assert client.post(url, {f"note-{listed[0]['token']}": "No grade"}).status_code == 200
    assert client.post(url, {f"grade-{each['token']}": 1 for each in listed}).status_code == 302
    assert client.get(url).text.count('value="1" selected') == 3

    graded = client.get(f"/api/studies/{study.pk}/practice/").json()["results"]
    preferred = {each["other"] if each["rating"] == 1 else each["source"] for each in graded}
    assert (len(graded), len(preferred)) == (3, 1)
    one = f"/api/studies/{study.pk}/practice/{graded[0]['id']}/"
    assert client.put(one, {"rating": 9}, "application/json").status_code == 400
    assert client.put(one, {"rating": None}, "application/json").status_code == 204
    assert study.stimuli.exclude(practice_grade=None).count() == 2
