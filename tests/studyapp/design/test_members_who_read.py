"""Nobody rates a study whose outlines they have seen by source."""

import pytest

from studyapp.errors import Refused
from studyapp.queries.access import Need, access_to
from studyapp.services.copies import copy_study
from studyapp.services.members import add_member, note_sight
from studyapp.services.readers import NewReader, add_readers, remove_reader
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
    note_sight(access_to(study.pk, lead), Need.INSPECT)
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
