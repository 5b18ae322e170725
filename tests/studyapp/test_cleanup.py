"""What is removed from the storage and from `tmp/`, and what must stay."""

import os
import secrets
import time
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.uploadedfile import TemporaryUploadedFile
from django.db.models.functions import Now
from django.urls import reverse

from studyapp import storage
from studyapp.config import environment, temporary
from studyapp.jobs.queue import enqueue, retry
from studyapp.jobs.runner import run_now
from studyapp.maintenance import periodic_tasks
from studyapp.models import Job, Study
from tests import factories as make
from tests.faults.bucket import FaultyS3
from tests.faults.servers import S3
from tests.imports import interrupt
from tests.studyapp.test_backup import no_workers, run  # noqa: F401

pytestmark = pytest.mark.django_db


@pytest.fixture
def s3(settings):
    with FaultyS3() as server:
        url = S3.new_bucket(server, f"bucket-{secrets.token_hex(4)}")
        settings.STORAGES = {**settings.STORAGES, "default": environment.store(url)}
        yield server


@pytest.fixture
def folder(settings, tmp_path):
    settings.STORAGES = {**settings.STORAGES, "default": environment.store(str(tmp_path / "files"))}


def stored():
    return {file.name for file in storage.site_files()}


def failed_job(study):
    job = run_now(enqueue("scripted", study=study, by=None, store=True, refuse="No."))
    Job.objects.filter(pk=job.pk).update(finished_at=Now() - timedelta(minutes=1))
    return job


@pytest.mark.usefixtures("folder")
def test_only_a_broken_jobs_own_files_are_cleared():
    study = make.make_study()
    storage.put(storage.new_key(study.pk, "volumes"), b"named by another database")
    make.make_case(study)
    before = stored()
    job = failed_job(study)
    assert len(stored() - before) == 1
    with storage.tagged(job.file_tag):
        published = make.make_case(study).images.get().key
    periodic_tasks.run_periodic_tasks()
    assert stored() == before | set(storage.volume_files(published))


@pytest.mark.usefixtures("folder")
def test_a_job_that_is_tried_again_during_the_sweep_keeps_its_files(monkeypatch):
    job = failed_job(make.make_study())
    before = stored()
    interrupt(monkeypatch, storage, "files_in", 1, lambda: retry(job, by=None))
    periodic_tasks.clear_after_broken_jobs()
    assert stored() == before
    assert not Job.objects.get().cleared


@pytest.mark.parametrize("seconds", [-60, 60, -3 * 24 * 3600])
def test_a_running_jobs_files_stay_whatever_the_buckets_clock_says(s3, seconds):
    s3.skew = timedelta(seconds=seconds)
    study = make.make_study()
    failed_job(study)
    left_over = stored()
    running = Job.objects.create(study=study, kind="scripted", state="running", attempt=1)
    with storage.tagged(running.file_tag):
        storage.put(storage.new_key(study.pk, "volumes"), b"about to be published")
    storage.put(storage.new_key(study.pk, "volumes"), b"about to be named by a command")
    wanted = stored() - left_over
    periodic_tasks.run_periodic_tasks()
    assert stored() == wanted
    run("doctor", "--clear")
    assert stored() == wanted


def delete_through_the_page(client, study):
    client.force_login(make.make_member(study, "coordinator"))
    return client.post(
        reverse("study-delete", args=[study.pk]), {"confirmation": study.name}, follow=True
    )


def test_a_study_is_deleted_from_a_store_that_needs_content_md5(s3, client):
    study = make.make_case(make.make_study()).study
    assert "could not be removed" not in delete_through_the_page(client, study).text
    assert not stored()
    assert "singly and in bulk" in run("doctor").stdout


def test_files_that_the_bucket_keeps_are_reported_and_removed_later(s3, client):
    study = make.make_case(make.make_study()).study
    kept = set(storage.volume_files(make.make_case(make.make_study()).images.get().key))
    s3.locked = ".nii.gz"
    assert "could not be removed" in delete_through_the_page(client, study).text
    assert not Study.objects.filter(pk=study.pk).exists()
    periodic_tasks.run_periodic_tasks()
    result = run("doctor")
    assert result.exit_code == 1
    assert f"Deleted studies still have 1 file: studies/{study.pk}/volumes/" in result.stdout
    assert "kept 1 of the files to remove: AccessDenied" in run("doctor", "--clear").stdout
    s3.locked = None
    periodic_tasks.run_periodic_tasks()
    assert stored() == kept


def test_doctor_fails_on_a_store_with_no_bulk_delete(s3):
    s3.bulk_delete = False
    result = run("doctor")
    assert (result.exit_code, "DeleteObjects" in result.stdout) == (1, True)
    assert not list(storage.files_in(""))


@pytest.mark.usefixtures("folder")
def test_the_files_of_a_study_that_this_database_never_had_go_only_when_asked():
    name = "studies/987654/temporary/upload-1/scan.dcm"
    storage.put(name, b"perhaps another site's")
    age(storage.default_storage.path(name), hours=25)
    periodic_tasks.run_periodic_tasks()
    assert "1 file (0.0 MB) that no row names" in run("doctor").stdout
    run("doctor", "--clear")
    assert not stored()


def age(path, hours):
    os.utime(path, (time.time() - hours * 3600,) * 2)


def test_what_a_killed_process_leaves_in_tmp_is_swept(settings):
    tmp = Path(settings.TEMP_DIR)
    abandoned = [tmp / "tmpab12.upload", tmp / "tmpcd34.upload.zip", tmp / "snapshot-ef56"]
    for path in abandoned[:2]:
        path.write_bytes(b"a patient's headers")
    abandoned[2].mkdir()
    for path in abandoned:
        age(path, hours=25)
    with TemporaryUploadedFile("cases.zip", "", 0, None) as arriving:
        periodic_tasks.run_periodic_tasks()
        assert Path(arriving.temporary_file_path()).exists()
    assert not any(path.exists() for path in abandoned)


def test_a_server_that_starts_breaks_no_upload_that_another_is_receiving():
    with TemporaryUploadedFile("cases.zip", "", 0, None) as arriving:
        arriving.write(b"first ")
        temporary.remove_abandoned_uploads(older_than=timedelta(0))
        arriving.write(b"second")
        arriving.seek(0)
        assert arriving.read() == b"first second"
