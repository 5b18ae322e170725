import threading
from datetime import timedelta
from unittest import mock

import numpy as np
import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone

from segmentation.volume import Volume
from studyapp import models as m
from studyapp.errors import Conflict
from studyapp.services.reading.submissions import SubmissionInput, submit
from tests import factories as f

pytestmark = pytest.mark.django_db


def one_reading(**protocol):
    study = f.make_study(**protocol)
    stimulus = f.make_stimulus(f.make_segmentation(f.make_case(study)))
    return f.make_reading(f.make_reader(study), stimulus)


def post(reading, user=None, **body):
    client = Client()
    client.force_login(user or reading.reader.user)
    body = {"key": "first", "revision": 0, "rating": 3, **body}
    return client.post(f"/api/readings/{reading.token}/submissions/", body, "application/json")


def stored():
    answers = m.Answer.objects.filter(question__position=0).order_by("submission__revision")
    return list(answers.values_list("submission__revision", "option__value"))


def add_question(study, kind, required=True):
    question = study.questions.create(
        position=study.questions.count(), kind=kind, prompt=f"A {kind}?", required=required
    )
    for value in [] if kind == "text" else [1, 2, 3]:
        question.options.create(value=value, label=f"Option {value}")


def test_the_same_key_again_gives_the_first_receipt_even_after_the_study_closes():
    reading = one_reading()
    first = post(reading)
    m.Study.objects.update(state="closed")
    again = post(reading, rating=1)
    assert (first.status_code, again.status_code) == (201, 201)
    assert again.json() == first.json()
    assert stored() == [(1, 3)]
    assert m.AuditEvent.objects.filter(action="rating.submitted").count() == 1


@pytest.mark.parametrize("revision", [0, 2])
def test_an_answer_that_builds_on_another_revision_is_a_conflict(revision):
    reading = one_reading()
    post(reading)
    assert post(reading, key="second", revision=revision, rating=1).status_code == 409
    assert stored() == [(1, 3)]


def test_a_correction_adds_a_revision_and_keeps_the_first():
    reading = one_reading()
    post(reading)
    assert post(reading, key="second", revision=1, rating=1).json()["revision"] == 2
    reading.refresh_from_db()
    assert stored() == [(1, 3), (2, 1)]
    assert reading.answered_at == reading.submissions.get(revision=1).created_at


@pytest.mark.parametrize("cause", ["forbidden", "long ago", "has seen results"])
def test_a_correction_is_refused(cause):
    reading = one_reading(allow_revision=cause != "forbidden")
    f.make_rating(reading, 3, at=timezone.now() - timedelta(hours=cause == "long ago"))
    if cause == "has seen results":
        f.make_member(reading.reader.study, "analyst", reading.reader.user)
    assert "no longer be changed" in post(reading, revision=1, rating=1).json()["detail"]
    assert stored() == [(1, 3)]


def test_nothing_is_stored_unless_all_of_it_is():
    reading = one_reading()
    with mock.patch("studyapp.audit.record", side_effect=OSError), pytest.raises(OSError):
        submit(reading.token, SubmissionInput(key="k", rating=2), by=reading.reader.user)
    reading.refresh_from_db()
    assert (reading.revision, m.Submission.objects.count(), stored()) == (0, 0, [])


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("keys", "receipts"), [("aaaaaa", 6), ("abcdef", 1)])
def test_simultaneous_submissions_store_one_rating(keys, receipts):
    reading = one_reading()
    start, outcomes = threading.Barrier(len(keys)), []

    def send(key):
        start.wait()
        try:
            verdict = SubmissionInput(key=key, rating=2)
            outcomes.append(submit(reading.token, verdict, by=reading.reader.user).revision)
        except Conflict:
            outcomes.append("conflict")
        finally:
            connection.close()

    threads = [threading.Thread(target=send, args=[key]) for key in keys]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (outcomes.count(1), outcomes.count("conflict")) == (receipts, 6 - receipts)
    assert stored() == [(1, 2)]


@pytest.mark.parametrize("role", ["reader", "coordinator"])
def test_a_token_grants_nothing_to_anyone_else(role):
    reading = one_reading()
    study = reading.reader.study
    other = f.make_reader(study).user if role == "reader" else f.make_member(study, role)
    assert post(reading, other).status_code == 404
    assert stored() == []


@pytest.mark.parametrize(
    ("model", "change"),
    [
        (m.Study, {"state": "closed"}),
        (m.Reader, {"withdrawn_at": timezone.now()}),
        (m.Patient, {"withdrawn_at": timezone.now()}),
        (m.Reading, {"cancelled": True}),
    ],
)
def test_a_closed_or_withdrawn_reading_takes_no_rating(model, change):
    reading = one_reading()
    model.objects.update(**change)
    assert post(reading).status_code == 400
    assert stored() == []


@pytest.mark.parametrize(
    "body",
    [
        {"rating": 5},
        {"rating": None},
        {"cannot_assess": True},
        {"key": ""},
        {"active_seconds": "NaN"},
        {"active_seconds": -1},
        {"comment": "x" * 5001},
        {"marks": [{"voxel": [24, 0, 0]}]},
        {"marks": [{"voxel": [1, 1, 1], "side": 1}]},
        {"answers": [{"question": 0, "options": [1]}]},
        {"answers": [{"question": 9, "options": [1]}]},
        {"answers": [{"question": 1, "options": [1, 2]}]},
        {"answers": [{"question": 1, "text": "words"}]},
        {"answers": [{"question": 1, "options": [1]}] * 2},
    ],
    ids=lambda body: str(body)[:60],
)
def test_a_malformed_answer_is_refused(body):
    reading = one_reading()
    add_question(reading.reader.study, "choice", required=False)
    assert post(reading, **body).status_code == 400
    assert not m.Submission.objects.exists()


def test_further_questions_are_stored_and_a_required_one_is_enforced():
    reading = one_reading()
    add_question(reading.reader.study, "tags")
    add_question(reading.reader.study, "text", required=False)
    assert "A tags?" in post(reading).json()["detail"]
    post(reading, answers=[{"question": 1, "options": [3, 1]}, {"question": 2, "text": "=1+1"}])
    further = m.Answer.objects.filter(question__position__gt=0).order_by("pk")
    assert [str(answer) for answer in further] == ["Option 1", "Option 3", "=1+1"]


def test_cannot_assess_needs_neither_answers_nor_slices():
    reading = one_reading(require_all_slices=True)
    add_question(reading.reader.study, "choice")
    assert post(reading, rating=None, cannot_assess=True).status_code == 201
    assert (m.Submission.objects.get().cannot_assess, stored()) == (True, [])


def test_the_protocol_can_require_every_outlined_slice_of_one_plane():
    reading = one_reading(require_all_slices=True, planes=["axial", "coronal"])
    assert "7 of 8" in post(reading, slices_seen={"axial": list(range(13))}).json()["detail"]
    post(reading, slices_seen={"axial": [6], "coronal": list(range(20))})
    submission = m.Submission.objects.get()
    assert (submission.slices_plane, submission.slices_outlined) == ("coronal", 8)
    assert submission.slices_seen == [6, 7, 8, 9, 10, 11, 12, 13]


def test_a_mark_is_stored_as_a_place_in_the_patient():
    study = f.make_study()
    mask = f.box(affine=np.array([[2, 0, 0, 100], [0, 1, 0, 0], [0, 0, 3, -9], [0, 0, 0, 1.0]]))
    case = f.make_case(study, image=Volume(mask.array.astype(np.uint8), mask.affine))
    stimulus = f.make_stimulus(f.make_segmentation(case, mask=mask))
    post(f.make_reading(f.make_reader(study), stimulus), marks=[{"voxel": [0, 0, 1]}])
    # The screen's top left corner is the patient's right and front: index 23 and 19 of the file.
    assert m.Submission.objects.get().marks[0]["ras_mm"] == [146, 19, -6]


@pytest.mark.parametrize(("corrects", "status"), [("first", 201), ("never stored", 409)])
def test_a_correction_that_names_another_answer_is_a_conflict(corrects, status):
    reading = one_reading()
    post(reading)
    correction = post(reading, key="second", revision=1, previous_key=corrects, rating=1)
    assert correction.status_code == status
    assert stored() == ([(1, 3), (2, 1)] if status == 201 else [(1, 3)])
