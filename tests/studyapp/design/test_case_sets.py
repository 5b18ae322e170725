import pytest

from studyapp.errors import Refused
from studyapp.models import Segmentation
from studyapp.queries.design.selection import Selection
from studyapp.services.design.case_sets import add_case_set, draw_case_sets, remove_case_set
from studyapp.services.running.withdrawals import withdraw_patient
from tests import designs as d

pytestmark = pytest.mark.django_db


def numbers(case_set):
    names = case_set.stimuli.values_list("segmentation__case__name", flat=True)
    return sorted({int(name[1:]) for name in names})


def test_a_set_by_hand_or_by_filter():
    study = d.draft(10)
    d.add_cases(study, 2, split="train")
    withdraw_patient(study.patients.get(name="p9"), by=None)
    for selection, expected in [
        (Selection(cases=["c0007", "c0002"]), [2, 7]),
        (Selection(split="train"), [10, 11]),
        (Selection(attributes={"site": "A"}), [0, 3, 6]),
        (Selection(metric="dice", at_least=0.04, at_most=0.06), [4, 5, 6]),
    ]:
        assert numbers(add_case_set(study, selection, by=None)) == expected
    assert [s.name for s in study.case_sets.all()] == ["Set A", "Set B", "Set C", "Set D"]


def test_the_reference_is_rated_only_when_asked_for_and_a_metric_filter_keeps_it():
    study = d.draft(4)
    usual = add_case_set(study, Selection(), by=None)
    assert {s.segmentation.source.name for s in usual.stimuli.all()} == {"model"}
    both = Selection(sources=["model", "reference"], metric="dice", at_least=0.03)
    assert add_case_set(study, both, by=None).stimuli.count() == 2


def test_a_comparison_pairs_every_two_sources_of_a_case():
    study = d.draft(3, kind="comparison", sources=["reference", "a", "b"])
    made = add_case_set(study, Selection(sources=["a", "b", "reference"]), by=None)
    pairs = made.stimuli.values_list("segmentation__source__name", "other__source__name")
    assert sorted(pairs) == sorted([("reference", "a"), ("reference", "b"), ("a", "b")] * 3)
    assert all(s.segmentation.case == s.other.case for s in made.stimuli.all())
    with pytest.raises(Refused, match="at least two sources"):
        add_case_set(study, Selection(sources=["a"]), by=None)


def test_anchors_are_all_that_sets_share_and_a_second_draw_takes_other_cases():
    study = d.draft(30)
    one, two = map(numbers, draw_case_sets(study, Selection(), size=8, anchors=3, by=None))
    assert (len(one), len(two), len({*one} & {*two})) == (11, 11, 3)
    [rest] = draw_case_sets(study, Selection(), sets=1, size=11, by=None)
    assert {*numbers(rest)} == {*range(30)} - {*one, *two}


@pytest.mark.parametrize(
    ("by", "stratum", "expected"),
    [
        ("site", lambda n: min(n % 3, 1), [0] * 4 + [1] * 8),
        ("dice", lambda n: n // 24, sorted([0, 1, 2, 3] * 3)),
        ("age", lambda n: n // 24, sorted([0, 1, 2, 3] * 3)),
    ],
)
def test_a_stratified_draw_gives_each_set_its_share(by, stratum, expected):
    for case_set in draw_case_sets(d.draft(96), Selection(), size=12, stratify_by=by, by=None):
        assert sorted(map(stratum, numbers(case_set))) == expected
        assert f"stratified by {by}" in case_set.method.lower()


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        (Selection(cases=["c0001", "x"]), 'no case "x"'),
        (Selection(sources=["unet"]), 'no source "unet". It has model and reference'),
        (Selection(structures=["liver"]), 'no structure "liver"'),
        (Selection(metric="hd"), 'no metric "hd"'),
        (Selection(attributes={"sex": "f"}), 'no attribute "sex"'),
        (Selection(at_least=1), "Choose the metric"),
        (Selection(split="train"), "No case"),
        (Selection(cases=["c0001"], attributes={"site": "A"}), "cannot be used: c0001"),
        (Selection(), "needs 60 cases, but 20"),
    ],
)
def test_a_selection_that_cannot_be_met_says_why(selection, message):
    with pytest.raises(Refused, match=message):
        draw_case_sets(d.draft(), selection, by=None)


def test_metrics_that_are_still_being_computed_are_not_filtered_on():
    study = d.draft()
    Segmentation.objects.filter(case__name="c0001").update(scored_at_mm=None)
    with pytest.raises(Refused, match="still being computed"):
        add_case_set(study, Selection(metric="dice", at_most=1), by=None)


def test_removing_a_set_frees_only_its_own_segmentations():
    study = d.draft(5)
    add_case_set(study, Selection(cases=["c0001"]), by=None)
    remove_case_set(add_case_set(study, Selection(), by=None), by=None)
    assert [s.segmentation.case.name for s in study.stimuli.all()] == ["c0001"]
    with pytest.raises(Refused, match="given to readers"):
        remove_case_set(d.launched().case_sets.first(), by=None)
