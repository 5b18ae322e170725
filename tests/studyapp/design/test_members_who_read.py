"""Nobody rates a study whose outlines they have seen by source."""

import pytest

from studyapp.errors import Refused
from studyapp.models import MetricValue
from studyapp.queries.access import Permission, access_to
from studyapp.queries.reading.blinded import preview_state
from studyapp.queries.reading.preview import previewed_screens
from studyapp.services.design.assignments import assign
from studyapp.services.design.readers import NewReader, add_readers, remove_reader
from studyapp.services.running.routing import route_cases
from studyapp.services.studies.copies import copy_study
from studyapp.services.studies.members import add_member, record_unblinding, remove_member
from studyapp.services.studies.studies import close_study, reopen_study
from tests import designs as d
from tests import factories as f

pytestmark = pytest.mark.django_db

REVEALING = [
    "/studies/{study}/cases/sheet/",
    "/studies/{study}/cases/{case}/",
    "/studies/{study}/cases/{case}/picture.png",
    "/api/studies/{study}/segmentations/{segmentation}/nifti/",
]


@pytest.fixture
def study(client):
    study = f.make_study()
    f.make_segmentation(f.make_case(study))
    user = f.make_user(username="lead", email="lead@example.org")
    client.force_login(f.make_member(study, "coordinator", user))
    return study


def status(client, study, url):
    case = study.cases.get()
    ids = {"study": study.pk, "case": case.pk, "segmentation": case.segmentations.get().pk}
    return client.get(url.format(**ids)).status_code


@pytest.mark.parametrize("url", REVEALING)
def test_a_coordinator_either_reads_or_looks(study, client, url):
    me = [NewReader("Me", account="lead")]
    [reader] = add_readers(study, me, by=None)
    assert status(client, study, url) == 403
    remove_reader(reader, by=None)
    assert status(client, study, url) == 200
    with pytest.raises(Refused, match="cannot rate blind"):
        add_readers(study, me, by=None)


def test_a_coordinator_can_design_the_study_and_then_read(study, client):
    for page in ("cases/", "case-sets/", "protocol/", "launch/"):
        assert status(client, study, "/studies/{study}/" + page) == 200
    [reader] = add_readers(study, [NewReader("Me", email="Lead@example.org")], by=None)
    assert (reader.user.username, reader.by_link) == ("lead", False)
    assert status(client, study, "/studies/{study}/launch/") == 200


def test_someone_who_has_opened_the_results_stays_unblinded_without_their_role(study, client):
    f.make_reading(f.make_reader(study), f.make_stimulus(study.cases.get().segmentations.get()))
    assert status(client, study, "/api/studies/{study}/jobs/") == 200
    study.memberships.filter(role="coordinator").delete()
    with pytest.raises(Refused, match="cannot rate blind"):
        add_readers(study, [NewReader("Me", account="lead")], by=None)


def test_having_seen_the_outlines_follows_them_into_a_copy(study):
    lead = study.memberships.get(role="coordinator").user
    record_unblinding(access_to(study.pk, lead), Permission.INSPECT)
    with_cases, _ = copy_study(study, "With cases", by=lead)
    with pytest.raises(Refused, match="cannot rate blind"):
        add_readers(with_cases, [NewReader("Me", account="lead")], by=None)
    empty, _ = copy_study(study, "Protocol only", by=lead, cases=False)
    assert add_readers(empty, [NewReader("Me", account="lead")], by=None)


def test_a_reader_by_link_gets_no_second_way_in_as_a_member(study):
    add_readers(study, [NewReader("By link", email="both@example.org")], by=None)
    f.make_user(username="both", email="Both@example.org")
    with pytest.raises(Refused, match="reads this study by a link"):
        add_member(study, "both", "analyst", by=None)


@pytest.mark.parametrize("page", ["", "opening/"])
def test_the_review_screen_is_no_way_round_before_launch(study, client, page):
    stimulus = f.make_stimulus(study.cases.get().segmentations.get())
    add_readers(study, [NewReader("Me", account="lead")], by=None)
    assert client.get(f"/studies/{study.pk}/review/{stimulus.pk}/{page}").status_code == 404


def test_the_preview_does_not_take_the_sources_in_turn(study):
    cases = [f.make_case(study) for _ in range(5)]
    stimuli = [f.make_stimulus(f.make_segmentation(case, name)) for case in cases for name in "ab"]
    study.case_sets.create(name="A").stimuli.set(stimuli)
    shown = [
        int(reading["token"]) for reading in preview_state(previewed_screens(study))["readings"]
    ]
    assert shown != sorted(shown) == [stimulus.pk for stimulus in stimuli]


def test_a_member_who_looks_while_waiting_for_a_set_gets_none():
    study = d.launched()
    lead = d.coordinator(study)
    [reader] = add_readers(study, [NewReader("Me", account=lead.username)], by=None)
    record_unblinding(access_to(study.pk, lead, Permission.INSPECT), Permission.INSPECT)
    with pytest.raises(Refused, match="no longer blind"):
        assign(study, {reader: study.case_sets.all()}, by=None)


def look_and_give_up_the_role(study, reader):
    membership = add_member(study, reader.user.username, "analyst", by=None)
    record_unblinding(access_to(study.pk, reader.user, Permission.RESULTS), Permission.RESULTS)
    remove_member(membership, by=None)


def test_a_former_member_who_saw_the_results_gets_no_routed_cases():
    study = d.launched()
    [reader] = add_readers(study, [NewReader("Me", account=f.make_user().username)], by=None)
    look_and_give_up_the_role(study, reader)
    hard = study.case_sets.first().stimuli.first().segmentation
    MetricValue.objects.create(segmentation=hard, name="flagged", value=1)
    route_cases(study, "flagged", readers=5, by=None)
    assert not reader.readings.exists()


def test_a_study_is_not_reopened_for_a_former_member_who_saw_the_results():
    study = d.launched()
    [reader] = add_readers(study, [NewReader("Me", account=f.make_user().username)], by=None)
    assign(study, {reader: study.case_sets.all()}, by=None)
    close_study(study, by=None)
    look_and_give_up_the_role(study, reader)
    with pytest.raises(Refused, match="no longer blind"):
        reopen_study(study, by=None)
