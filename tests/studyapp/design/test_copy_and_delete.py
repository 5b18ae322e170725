import numpy as np
import pytest

from studyapp import models as m
from studyapp import storage
from studyapp.errors import Refused
from studyapp.jobs.runner import run_now
from studyapp.queries.design.selection import Selection
from studyapp.services.design.assignments import balance_readers
from studyapp.services.design.case_sets import add_case_set
from studyapp.services.design.launch import launch_study
from studyapp.services.design.questions import add_question
from studyapp.services.running.invitations import invite
from studyapp.services.running.withdrawals import withdraw_patient
from studyapp.services.studies.copies import copy_study
from studyapp.services.studies.deletion import delete_study
from tests import designs as d
from tests.factories import box, make_case, make_segmentation, stored_voxels

pytestmark = pytest.mark.django_db


@pytest.fixture
def study():
    study = d.draft(0, repeat_count=1, planes=["axial", "coronal"])
    for name in "abc":
        case = make_case(study, name)
        make_segmentation(case, "reference")
        make_segmentation(case, mask=box(5, 12)).metrics.create(name="hd95_mm", value=np.inf)
    add_question(study, "tags", by=None)
    add_case_set(study, Selection(), by=None)
    d.add_panel(study, 2)
    balance_readers(study, by=None)
    launch_study(study, by=None)
    d.rate_all(study.readers.first())
    return study


def test_a_copy_is_a_draft_that_outlives_its_original(study):
    withdraw_patient(study.patients.get(name="c"), by=None)
    copy, job = copy_study(study, "Again", readers=True, by=d.coordinator(study))
    assert run_now(job).state == "done"
    delete_study(study, confirmation="Study", by=None)

    copy.refresh_from_db()
    assert (copy.state, copy.reference.name) == ("draft", "reference")
    assert (copy.protocol.planes, copy.protocol.preset) == (["axial", "coronal"], "")
    assert [q.options.count() for q in copy.questions.all()] == [4, 5]
    assert [case.name for case in copy.cases.all()] == ["a", "b"]
    for stimulus in copy.case_sets.get().stimuli.all():
        assert np.array_equal(stored_voxels(stimulus.segmentation), box(5, 12).array)
        assert stimulus.segmentation.metrics.get().value == np.inf
    balance_readers(copy, by=None)
    assert launch_study(copy, by=None) == 2 * (2 + 1)


def test_a_copy_of_the_protocol_alone_needs_no_job(study):
    copy, job = copy_study(study, "Again", cases=False, by=None)
    assert (job, copy.cases.count(), copy.readers.count()) == (None, 0, 0)
    assert copy.protocol.repeat_count == 1


def test_deleting_takes_the_name_and_leaves_only_a_line_in_the_log(study, client):
    other = d.launched()
    kept, folder = d.orders(other), storage.study_folder(study.pk)
    client.post(invite(study, by=None)[0].path)
    with pytest.raises(Refused, match="type its name"):
        delete_study(study, confirmation="yes", by=None)
    assert list(storage.files_in(folder))

    delete_study(study, confirmation="Study", by=None)
    assert not list(storage.files_in(folder))
    assert (list(m.Study.objects.all()), d.orders(other)) == ([other], kept)
    assert not m.Submission.objects.exists()
    assert (
        m.AuditEvent.objects.filter(study=None, action__startswith="study").get().details["name"]
        == "Study"
    )
    assert m.User.objects.filter(first_name="Reader 1").count() == 1
    assert client.get("/").status_code == 302


def test_a_study_is_not_deleted_under_a_job(study):
    copy, _ = copy_study(study, "Again", by=None)
    with pytest.raises(Refused, match="job is at work"):
        delete_study(copy, confirmation="Again", by=None)
