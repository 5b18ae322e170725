import base64
import json
import struct
import zlib
from datetime import timedelta

import numpy as np
import pytest
from django.test import Client
from django.utils import timezone

from segmentation.volume import Volume
from studyapp import models as m
from studyapp import storage
from studyapp.jobs.runner import run_now
from studyapp.maintenance import files, restore
from studyapp.queries.reading.corrections import mask_of
from studyapp.queries.reports.ratings import counted_readings, latest_submissions
from studyapp.queries.running.progress import reader_progress
from studyapp.services.importing.erasure import erase_patient
from studyapp.services.running.withdrawals import withdraw_patient
from studyapp.services.studies.copies import copy_study
from studyapp.services.studies.deletion import delete_study
from tests import factories as f
from tests.studyapp.test_backup import run, wipe

pytestmark = pytest.mark.django_db


def packed(data):
    return base64.b64encode(zlib.compress(data)).decode()


# Of a box of 2 by 2 by 1, the first and the last voxel.
MASK = {"shape": [24, 20, 16], "box": [[3, 5], [7, 9], [2, 3]], "bits": packed(b"\x09")}


def one_reading(phase="main", **protocol):
    study = f.make_study(**{"correcting": "below", "correct_below": 3, **protocol})
    stimulus = f.make_stimulus(f.make_segmentation(f.make_case(study)))
    return f.make_reading(f.make_reader(study), stimulus, phase=phase)


def client_of(reader):
    client = Client()
    client.force_login(reader.user)
    return client


def post(reading, what, body, reader=None):
    url = f"/api/readings/{reading.token}/{what}/"
    return client_of(reader or reading.reader).post(url, body, "application/json")


def rate(reading, rating, revision=0):
    body = {"key": f"rating {revision}", "revision": revision, "rating": rating}
    return post(reading, "submissions", {**body, "cannot_assess": rating is None})


def correct(reading, reader=None, **body):
    body = {"key": "first", "revision": 1, "active_seconds": 61.5, **MASK, **body}
    return post(reading, "correction", body, reader)


def corrected():
    reading = one_reading()
    rate(reading, 1)
    assert correct(reading).status_code == 201
    return reading


def state(reader):
    return client_of(reader).get(f"/api/studies/{reader.study_id}/sitting/").json()


def opening(reading):
    return client_of(reading.reader).get(f"/api/readings/{reading.token}/opening/")


def stored_files(study):
    return {file.name for file in storage.files_in(storage.study_folder(study.pk))}


def test_a_correction_is_stored_on_the_case_grid_and_leaves_its_original_alone():
    reading = corrected()
    correction, original = m.Correction.objects.get(), reading.stimulus.segmentation
    # The screen's columns and rows run against the axes of this RAS image.
    assert np.argwhere(mask_of(correction).array).tolist() == [[19, 11, 2], [20, 12, 2]]
    assert (correction.original, correction.active_seconds) == (original, 61.5)
    assert correction.submission == reading.submissions.get()
    assert (storage.get_mask(original.key, original.case.grid).array == f.box().array).all()


@pytest.mark.parametrize(
    ("protocol", "higher_is_better", "due"),
    [
        ({"correcting": "never"}, True, []),
        ({"correcting": "always"}, True, [1, 2, 3, 4]),
        ({}, True, [1, 2]),
        ({}, False, [4]),
    ],
)
def test_the_protocol_says_which_grades_ask_for_a_correction(protocol, higher_is_better, due):
    reading = one_reading(**protocol)
    m.Question.objects.update(higher_is_better=higher_is_better)
    for revision, rating in enumerate([1, 2, 3, 4, None]):
        assert rate(reading, rating, revision).status_code == 201
        assert m.Reading.objects.get().correction_due == (rating in due)
    assert correct(reading, revision=5).json()["detail"] == "It is not open for correction."


def test_the_rating_comes_first_and_is_final_once_the_outline_is_corrected():
    reading = one_reading()
    assert correct(reading, revision=0).json()["detail"] == "Rate it first."
    rate(reading, 1)
    assert correct(reading, previous_key="another rating").status_code == 409
    assert correct(reading, previous_key="rating 0").status_code == 201
    assert [rate(reading, rating, 1).status_code for rating in (4, None, 1)] == [400, 400, 201]
    assert not m.Reading.objects.get().correction_due


@pytest.mark.parametrize("allow_revision", [True, False])
def test_a_reader_has_not_finished_while_a_correction_is_due(allow_revision):
    reading = one_reading(allow_revision=allow_revision)
    rate(reading, 2)
    m.Reading.objects.update(answered_at=timezone.now() - timedelta(days=3))
    now = state(reading.reader)
    assert (now["status"], now["left"], now["readings"][0]["correction_due"]) == ("open", 1, True)
    assert opening(reading).status_code == 200
    assert reader_progress(reading.reader.study)[0].done == 0
    correct(reading)
    assert state(reading.reader)["status"] == "finished"
    assert opening(reading).status_code == 404
    assert reader_progress(reading.reader.study)[0].done == 1


def test_a_washout_begins_when_the_correction_is_saved():
    reading = one_reading(washout_hours=24)
    f.make_reading(reading.reader, reading.stimulus, repeat=True, sitting=2)
    rate(reading, 2)
    m.Reading.objects.filter(repeat=False).update(answered_at=timezone.now() - timedelta(days=3))
    correct(reading)
    assert state(reading.reader)["status"] == "waiting"


def test_the_same_key_again_gives_the_first_receipt_and_another_a_conflict():
    reading = one_reading()
    rate(reading, 1)
    first, before = correct(reading), stored_files(reading.reader.study)
    m.Study.objects.update(state="closed")
    assert correct(reading, active_seconds=5).json() == first.json()
    assert correct(reading, key="second").status_code == 409
    assert m.Correction.objects.get().active_seconds == 61.5
    assert m.AuditEvent.objects.filter(action="correction.submitted").count() == 1
    assert stored_files(reading.reader.study) == before


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"shape": [20, 24, 16]}, "20 × 24 × 16 voxels, and this one has 24 × 20 × 16"),
        ({"box": [[23, 25], [7, 9], [2, 3]]}, "within the image"),
        ({"box": [[-1, 1], [7, 9], [2, 3]]}, "within the image"),
        ({"box": [[5, 3], [9, 7], [2, 3]]}, "within the image"),
        ({"box": [[3, 5], [7, 9]]}, "at least 3"),
        ({"bits": packed(b"")}, "do not fit"),
        ({"bits": packed(bytes(10**7))}, "do not fit"),
        ({"bits": base64.b64encode(zlib.compress(b"\x09")[:-2]).decode()}, "do not fit"),
        ({"bits": "AAAA"}, "zlib"),
        ({"bits": "é"}, "base64"),
        ({"bits": "A" * 2_000_004}, "no more than 2000000"),
        ({"active_seconds": "nan"}, "valid number"),
        ({"active_seconds": -1}, "greater than"),
        ({"revision": 2}, "another window"),
    ],
)
def test_a_correction_that_does_not_fit_is_refused_and_leaves_nothing(body, words):
    reading = one_reading()
    rate(reading, 1)
    before = stored_files(reading.reader.study)
    response = correct(reading, **body)
    assert response.status_code in (400, 409)
    assert words in json.dumps(response.json(), ensure_ascii=False)
    assert not m.Correction.objects.exists()
    assert stored_files(reading.reader.study) == before


def test_an_outline_can_be_corrected_to_nothing():
    reading = one_reading()
    rate(reading, 1)
    correct(reading, box=[[0, 0]] * 3, bits=packed(b""))
    assert mask_of(m.Correction.objects.get()).is_empty


def test_no_other_reader_sees_a_correction_or_can_send_one():
    reading = one_reading()
    other = f.make_reading(f.make_reader(reading.reader.study), reading.stimulus)
    before = opening(other).content, state(other.reader)["readings"]
    rate(reading, 1)
    assert correct(reading, other.reader).status_code == 404
    correct(reading)
    assert (opening(other).content, state(other.reader)["readings"]) == before


def test_a_screen_to_outline_from_scratch_tells_nothing_of_any_outline():
    study = f.make_study(show_uncertainty=True)
    case, reader = f.make_case(study), f.make_reader(study)
    replies = []
    for source, mask in {"small": f.box(1, 3), "large": f.box(8, 15)}.items():
        segmentation = f.make_segmentation(case, source, mask=mask)
        segmentation.uncertainty_key = storage.put_uncertainty(
            study.pk, Volume(mask.array.astype(np.float32), mask.affine)
        )
        segmentation.save()
        reading = f.make_reading(reader, f.make_stimulus(segmentation), phase="scratch")
        url = f"/api/readings/{reading.token}/"
        parts = ["opening/", "outlines/", "slices/?at=2"]
        replies.append([client_of(reader).get(url + part).content for part in parts])
    assert replies[0] == replies[1]
    (length,) = struct.unpack("<I", replies[0][0][:4])
    facts = json.loads(replies[0][0][4 : 4 + length])
    assert (facts["outlines"], facts["start"]) == ([], [12, 10, 8])


def test_an_outline_from_scratch_has_no_original_and_is_no_rating():
    reading = one_reading("scratch", correcting="never", scratch_percent=50)
    assert rate(reading, 3).status_code == 400
    assert correct(reading, revision=0).status_code == 201
    correction = m.Correction.objects.get()
    assert (correction.original, correction.structure.name) == (None, "tumour")
    assert state(reading.reader)["status"] == "finished"
    assert not latest_submissions().exists()
    assert not counted_readings(reading.reader.study).exists()


def test_a_withdrawn_patient_is_not_corrected():
    reading = one_reading()
    rate(reading, 1)
    withdraw_patient(m.Patient.objects.get(), by=None)
    assert (opening(reading).status_code, correct(reading).status_code) == (404, 400)
    assert state(reading.reader)["status"] == "finished"


def test_erasing_a_patient_clears_the_file_names_that_jobs_quote():
    study = corrected().reader.study
    study.jobs.create(kind="corrections", state="failed", error="MRN-4711.nii is empty.")
    study.jobs.create(kind="corrections", state="done", result={"notes": ["MRN-4711.nii is odd."]})
    erase_patient(m.Patient.objects.get(), by=None)
    assert "MRN-4711" not in str(list(study.jobs.values()))


def test_erasing_a_patient_erases_their_corrections():
    study = corrected().reader.study
    name = f"{m.Correction.objects.get().key}.stack"
    assert name in files.needed() & stored_files(study)
    erase_patient(m.Patient.objects.get(), by=None)
    assert not m.Correction.objects.exists()
    assert name not in stored_files(study)


@pytest.mark.django_db(transaction=True)
def test_a_backup_brings_a_correction_back(tmp_path, monkeypatch):
    monkeypatch.setattr(restore, "live_workers", m.Worker.objects.none)
    corrected()
    assert run("backup", tmp_path / "site.zip").exit_code == 0
    wipe()
    assert run("restore", tmp_path / "site.zip").exit_code == 0
    assert mask_of(m.Correction.objects.get()).count == 2


def test_a_copy_has_the_rule_and_no_correction_and_a_deleted_study_leaves_none():
    study = corrected().reader.study
    mask = storage.get(f"{m.Correction.objects.get().key}.stack")
    copy, job = copy_study(study, "Copy", by=None)
    run_now(job)
    assert (copy.protocol.correcting, copy.protocol.correct_below) == ("below", 3)
    assert mask not in map(storage.get, stored_files(copy))
    delete_study(study, by=None, confirmation=study.name)
    assert not m.Correction.objects.exists()
