import errno
import time
from datetime import timedelta
from itertools import accumulate
from pathlib import Path
from unittest import mock

import pytest
from django.utils import timezone

from studyapp.errors import Conflict
from studyapp.jobs import leases
from studyapp.jobs.queue import cancel, enqueue, retry
from studyapp.jobs.runner import execute, run_now
from studyapp.models import AuditEvent, Job, Worker
from tests.factories import make_member, make_reader, make_study, make_user

pytestmark = pytest.mark.django_db


def scripted(study=None, by=None, **parameters):
    return enqueue("scripted", study=study, by=by, **parameters)


def publications(job):
    return AuditEvent.objects.filter(action="published", details__job=job.pk).count()


def claim(job, worker="a"):
    return leases.claim(Job.objects.filter(pk=job.pk), worker)


def expire_leases():
    Job.objects.update(lease_until=timezone.now() - timedelta(seconds=5))


def look_after(*gaps):
    """A worker looks for expired leases now, and again after each of these numbers of seconds."""
    for moment in accumulate(gaps, initial=time.monotonic()):
        with mock.patch.object(leases, "time", mock.Mock(monotonic=lambda now=moment: now)):
            leases.release_expired()


def let_leases_run_out():
    expire_leases()
    look_after(4, 4, 4)


@pytest.mark.parametrize("queue", ["cpu", "local"])
def test_a_computers_sleep_interrupts_no_job(queue):
    job = claim(scripted(queue=queue))
    for _ in range(4):
        expire_leases()
        look_after(0.2, 8 * 3600, 0.2, 4)  # It wakes, sleeps again, and wakes.
        assert leases.renew("a") == 1
    execute(job)
    job.refresh_from_db()
    assert (job.state, job.attempt, job.interruptions) == ("done", 1, 0)


def test_a_job_is_claimed_by_one_worker():
    job = scripted()
    assert claim(job, "a").worker == "a"
    assert claim(job, "b") is None
    leases.release_expired()
    assert claim(job, "b") is None


def test_a_stale_workers_result_is_refused():
    job = scripted()
    stale = claim(job, "a")
    let_leases_run_out()
    fresh = claim(job, "b")
    execute(stale)
    assert publications(job) == 0
    execute(fresh)
    execute(stale)
    job.refresh_from_db()
    assert (job.state, job.result["attempt"], publications(job)) == ("done", 2, 1)


def test_a_job_that_keeps_losing_its_worker_fails_and_can_be_retried():
    job = scripted()
    for _ in range(3):
        assert claim(job)
        let_leases_run_out()
    job.refresh_from_db()
    assert job.state == "failed"
    assert "interrupted 3 times" in job.error
    retry(job, by=None)
    assert run_now(job).state == "done"


def test_a_dead_commands_job_fails_rather_than_waiting_for_ever():
    job = scripted(queue="local")
    claim(job)
    let_leases_run_out()
    job.refresh_from_db()
    assert (job.state, job.error) == ("failed", leases.COMMAND_DIED)
    with pytest.raises(Conflict, match="command line"):
        retry(job, by=None)


def test_a_cancelled_job_publishes_nothing_even_when_it_is_retried_meanwhile():
    job = scripted()
    first = claim(job)
    cancel(job, by=None)
    with pytest.raises(Conflict):
        cancel(job, by=None)
    retry(job, by=None)
    execute(first)
    assert publications(job) == 0


@pytest.mark.parametrize(
    ("parameters", "error"),
    [
        ({"refuse": "Row 3 has no file."}, "Row 3 has no file."),
        ({"errno": errno.ENOSPC}, "The server's disk is full."),
        ({"errno": errno.EIO}, "unexpected error (OSError"),
        ({"parts": [{}, {"refuse": "Case 2 is empty."}, {}]}, "Case 2 is empty."),
    ],
)
def test_a_failure_says_why(parameters, error):
    job = run_now(scripted(**parameters))
    assert job.state == "failed"
    assert error in job.error
    assert publications(job) == 0
    assert not job.parts.exists()


def test_parts_come_back_in_order_with_their_infinities():
    job = run_now(scripted(parts=[{"value": "inf"}, {"value": 2}, {"value": 1}]))
    assert [part["value"] for part in job.result["parts"]] == ["inf", "2.0", "1.0"]
    assert Job.objects.count() == 1


def test_finished_parts_are_kept_when_the_whole_job_is_interrupted():
    job = scripted(parts=[{"value": 1}, {"value": 2}])
    claim(job)
    done, _ = (job.parts.create(kind="part", parameters=p) for p in job.parameters["parts"])
    execute(claim(done))
    let_leases_run_out()
    assert run_now(job).state == "done"
    assert publications(done) == 1


def test_ctrl_c_cancels_the_job(tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    job = scripted(wait_for=str(tmp_path / "never"), note=str(tmp_path / "note"))
    with pytest.raises(KeyboardInterrupt):
        run_now(job, interrupt)
    assert job.state == "cancelled"
    assert not Path((tmp_path / "note").read_text().split(" ", 1)[1]).exists()


@pytest.mark.parametrize("prefix", ["", "/api"])
def test_who_sees_a_job(client, prefix):
    study, owner = make_study(), make_user()
    curating, own = scripted(study), scripted(by=owner)
    report = enqueue("report", study=study, by=None)
    expected = [
        (make_member(study, "coordinator"), [200, 200, 404]),
        (make_member(study, "analyst"), [403, 200, 404]),
        (make_reader(study).user, [403, 403, 404]),
        (make_user(is_staff=True), [404, 404, 404]),
        (owner, [404, 404, 200]),
    ]
    for user, statuses in expected:
        client.force_login(user)
        for job, status in zip([curating, report, own], statuses, strict=True):
            assert client.get(f"{prefix}/jobs/{job.pk}/").status_code == status
            if status != 200:
                assert client.post(f"{prefix}/jobs/{job.pk}/cancel/").status_code == status
                assert client.get(f"/jobs/{job.pk}/progress/").status_code == status


def test_an_analysts_list_holds_reports_alone(client):
    study = make_study()
    scripted(study)
    enqueue("report", study=study, by=None)
    client.force_login(make_member(study, "analyst"))
    listed = client.get(f"/api/studies/{study.pk}/jobs/").json()["results"]
    assert [job["kind"] for job in listed] == ["report"]


def test_a_jobs_page_from_waiting_to_failure_and_retry(client):
    user = make_user()
    client.force_login(user)
    job = scripted(by=user, refuse="<b>Row 3</b>")
    Worker.objects.all().delete()
    assert "No worker is running" in client.get(f"/jobs/{job.pk}/progress/").text
    run_now(job)
    assert client.get(f"/jobs/{job.pk}/progress/")["HX-Refresh"] == "true"
    assert "&lt;b&gt;Row 3" in client.get(f"/jobs/{job.pk}/").text
    assert client.post(f"/api/jobs/{job.pk}/cancel/").status_code == 409
    assert client.post(f"/api/jobs/{job.pk}/retry/").json()["state"] == "queued"
    Job.objects.update(state="done", result={"url": "/there/"})
    assert client.get(f"/jobs/{job.pk}/").url == "/there/"
