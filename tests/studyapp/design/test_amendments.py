import pytest

from analysis.statistics.analyse import analyse
from studyapp.errors import Conflict, Refused
from studyapp.models import MetricValue
from studyapp.presets import RatingScale
from studyapp.queries.design.case_sets import practice_stimuli
from studyapp.queries.design.selection import Selection
from studyapp.queries.reports.dataset import dataset_of
from studyapp.queries.running.routing import disputed_stimuli
from studyapp.services.design.assignments import assign
from studyapp.services.design.case_sets import add_cases
from studyapp.services.design.launch import launch_study
from studyapp.services.design.questions import set_scale
from studyapp.services.design.readers import NewReader, add_readers
from studyapp.services.running.routing import route_cases
from studyapp.services.running.withdrawals import replace_reader, withdraw_patient, withdraw_reader
from studyapp.services.studies import studies
from tests import designs as d
from tests.factories import make_member, make_rating

pytestmark = pytest.mark.django_db


@pytest.fixture
def study():
    """Every amendment must leave the stored readings alone, and be logged without names."""
    study = d.launched(practice_count=2, repeat_count=2)
    columns = ("id", "reader", "stimulus", "position", "sitting", "token", "repeat", "phase")
    before = set(d.readings(study).values_list(*columns))
    yield study
    assert before <= set(d.readings(study).values_list(*columns))
    for event in study.events.filter(action__startswith="amendment."):
        summary = event.details["summary"]
        assert summary.endswith(".") and "Newcomer" not in summary
        assert not any(name in summary for name in study.patients.values_list("name", flat=True))


def amendments(study):
    events = study.events.filter(action__startswith="amendment.").order_by("id")
    return [event.action.removeprefix("amendment.") for event in events]


def kinds(reader):
    return sorted(reader.readings.values_list("phase", "repeat"))


def test_added_cases_come_after_everything_else_and_only_to_the_sets_readers(study):
    new = [case.name for case in d.add_cases(study, 3)]
    extended = study.case_sets.first()
    assert add_cases(extended, Selection(cases=new), reason="Late scans", by=None) == 3
    for reader in study.readers.all():
        added = reader.readings.filter(position__gt=10)
        names = sorted(added.values_list("stimulus__segmentation__case__name", "sitting"))
        assert names == ([(n, 3) for n in new] if reader in extended.readers.all() else [])
    assert amendments(study) == ["cases_added"]
    with pytest.raises(Refused, match="already holds"):
        add_cases(extended, Selection(cases=new), by=None)


def test_a_practice_case_cannot_become_a_rated_one(study):
    name = practice_stimuli(study).first().segmentation.case.name
    with pytest.raises(Refused, match="used for practice"):
        add_cases(study.case_sets.first(), Selection(cases=[name]), by=None)


def test_an_added_case_must_have_what_the_protocol_shows():
    study = d.launched(sequences=["FLAIR"])
    [case] = d.add_cases(study, 1)
    case.images.update(sequence="T2")
    with pytest.raises(Refused, match="FLAIR, which is missing from c0020"):
        add_cases(study.case_sets.first(), Selection(cases=[case.name]), by=None)
    assert study.case_sets.first().stimuli.count() == 6


def test_a_late_reader_gets_the_whole_protocol(study):
    [late] = add_readers(study, [NewReader("Newcomer")], by=None)
    assign(study, {late: [study.case_sets.first()]}, by=None)
    assert kinds(late) == kinds(study.readers.first())
    assert practice_stimuli(study).count() == 2
    assert amendments(study) == ["readers_added", "readers_assigned"]


def test_after_launch_a_set_can_be_added_to_a_reader_but_not_taken_away(study):
    reader = study.readers.first()
    with pytest.raises(Refused, match="cannot be taken back"):
        assign(study, {reader: []}, by=None)
    assign(study, {reader: study.case_sets.all()}, by=None)
    assert reader.readings.count() == 10 + 6


def test_a_dropout_is_replaced_and_keeps_their_ratings(study):
    dropout = study.readers.first()
    d.rate_all(dropout, position__lte=4)
    newcomer = replace_reader(dropout, NewReader("Newcomer"), by=None)
    assert dropout.readings.filter(cancelled=False).count() == 4
    assert dropout.withdrawn_at and not dropout.ratings_excluded
    assert (newcomer.pseudonym, kinds(newcomer)) == ("R5", kinds(dropout))
    assert newcomer.case_sets.get() == dropout.case_sets.get()
    assert amendments(study) == ["reader_replaced"]


def test_a_dropout_can_later_withdraw_consent(study):
    reader = study.readers.first()
    withdraw_reader(reader, by=None)
    with pytest.raises(Conflict):
        withdraw_reader(reader, by=None)
    withdraw_reader(reader, exclude_ratings=True, by=None)
    assert study.readers.get(ratings_excluded=True) == reader


def test_a_withdrawn_patient_is_shown_to_nobody_again(study):
    first = d.readings(study).filter(phase="main").first()
    make_rating(first, 2)
    withdraw_patient(first.stimulus.segmentation.case.patient, by=None)
    replace_reader(first.reader, NewReader("Newcomer"), by=None)
    assert list(first.stimulus.readings.filter(cancelled=False)) == [first]


def rate(stimulus, *values):
    for reading, value in zip(stimulus.readings.filter(repeat=False), values, strict=True):
        make_rating(reading, -value if reading.swapped else value)


def test_disputed_cases_go_to_readers_who_lack_them_as_extra_readings(study):
    apart, near, corrected = study.case_sets.first().stimuli.all()[:3]
    rate(apart, 1, 3)
    rate(near, 3, 4)
    rate(corrected, 1, 4)
    rate(corrected, 4, 4)
    assert route_cases(study, "disputed", readers=1, by=None).readings == 1
    assert route_cases(study, "disputed", readers=3, by=None).readings == 1
    extra = d.readings(study).filter(phase="extra")
    assert {(r.stimulus, r.reader, r.sitting) for r in extra} == {
        (apart, reader, 3) for reader in study.case_sets.last().readers.all()
    }
    with pytest.raises(Refused, match="Every reader already has"):
        route_cases(study, "disputed", readers=3, by=None)


def test_on_a_long_scale_two_grades_are_no_dispute():
    study = d.designed(sets=1, readers=2)
    set_scale(study, RatingScale(labels=[f"Grade {n}" for n in range(1, 11)]), by=None)
    launch_study(study, by=None)
    near, apart = study.stimuli.all()[:2]
    rate(near, 5, 8)
    rate(apart, 5, 9)
    assert list(disputed_stimuli(study)) == [apart]


def test_a_comparison_is_disputed_by_source_and_not_by_side():
    study = d.launched(kind="comparison", sets=1, size=20, readers=2)
    opposed, *others = study.stimuli.all()
    rate(opposed, 1, -1)
    for stimulus in others:
        rate(stimulus, 1, 1)
    assert list(disputed_stimuli(study)) == [opposed]


def test_flagged_cases_go_to_a_fresh_reader_after_practice_and_never_to_a_coordinator():
    study = d.launched(sets=1, readers=2, practice_count=2, repeat_count=1)
    for stimulus, value in zip(study.case_sets.get().stimuli.all(), [1, 0], strict=False):
        MetricValue.objects.create(segmentation=stimulus.segmentation, name="flagged", value=value)
    people = [NewReader("Fresh"), NewReader("Member", account=d.coordinator(study).username)]
    fresh, member = add_readers(study, people, by=None)
    route_cases(study, "flagged", by=None)
    phases = fresh.readings.order_by("position").values_list("phase", flat=True)
    assert (list(phases[:2]), sorted(phases[2:])) == (["practice"] * 2, ["extra", "filler"])
    assert member.readings.count() == 0


def flag(stimuli):
    for stimulus in stimuli:
        MetricValue.objects.create(segmentation=stimulus.segmentation, name="flagged", value=1)


def test_routed_cases_are_shuffled_among_as_many_others_that_are_new_to_the_reader():
    study = d.launched(80, size=40)
    ours, theirs = study.case_sets.all()
    hard = set(ours.stimuli.all()[:12])
    flag(hard)
    assert route_cases(study, "flagged", by=None).readings == 24
    for reader in theirs.readers.all():
        added = list(reader.readings.filter(position__gt=40).order_by("position"))
        assert len({r.stimulus for r in added} & set(ours.stimuli.all())) == len(added) == 24
        assert [r.phase == "extra" for r in added] == [r.stimulus in hard for r in added]
        assert 0 < sum(r.stimulus in hard for r in added[:12]) < 12
        assert {r.sitting for r in added} == {2}


def test_a_filler_that_comes_to_meet_the_rule_counts_as_routed():
    study = d.launched(4, size=2, readers=2)
    first, second = study.case_sets.first().stimuli.all()
    flag([first])
    route_cases(study, "flagged", by=None)
    flag([second])
    assert route_cases(study, "flagged", by=None).readings == 1
    assert d.readings(study).filter(phase="extra").count() == 2


def test_fillers_enter_no_figure():
    study = d.launched()
    flag(study.case_sets.first().stimuli.all()[:2])
    route_cases(study, "flagged", by=None)
    for reading in d.readings(study).exclude(phase="filler"):
        make_rating(reading, 1 + reading.pk % 4)
    before = analyse(dataset_of(study)).as_json()
    for reading in d.readings(study).filter(phase="filler"):
        make_rating(reading, 1)
    data = dataset_of(study)
    assert (data.ratings["kind"] == "filler").sum() == 4
    after = analyse(data).as_json()
    assert [after[name] for name in ("alpha", "ac2", "routed")] == [
        before[name] for name in ("alpha", "ac2", "routed")
    ]


def test_a_closed_study_takes_no_amendment_until_it_is_reopened(study):
    studies.close_study(study, by=None)
    with pytest.raises(Conflict, match="closed"):
        add_readers(study, [NewReader("Newcomer")], by=None)
    studies.reopen_study(study, by=None)
    studies.unblind_study(study, by=None)
    assert amendments(study) == ["study_reopened", "early_unblinding"]


def test_a_study_is_not_reopened_for_a_reader_who_could_see_its_results(study):
    person = NewReader("Newcomer", account=d.coordinator(study).username)
    member = replace_reader(study.readers.first(), person, by=None)
    studies.close_study(study, by=None)
    with pytest.raises(Refused, match="R5 could see the results"):
        studies.reopen_study(study, by=None)
    withdraw_reader(member, by=None)
    studies.reopen_study(study, by=None)


def test_a_member_gets_more_cases_only_while_the_results_are_closed_to_them(study):
    own = study.case_sets.first()
    member, other = own.readers.all()
    make_member(study, "analyst", member.user)
    first, second = (Selection(cases=[case.name]) for case in d.add_cases(study, 2))
    d.rate_all(other)
    add_cases(own, first, by=None)
    d.rate_all(member)
    add_cases(own, second, by=None)
    assert (member.readings.count(), other.readings.count()) == (11, 12)
    assert f"None went to {member}" in study.events.first().details["summary"]
    with pytest.raises(Refused, match="no longer blind"):
        assign(study, {member: study.case_sets.all()}, by=None)
    with pytest.raises(Refused, match="no longer blind"):
        replace_reader(other, NewReader("Newcomer", account=d.coordinator(study).username), by=None)
