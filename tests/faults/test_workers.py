"""Workers with real child processes."""

import os
import signal
from pathlib import Path

import pytest

from studyapp.jobs.queue import cancel, enqueue
from studyapp.jobs.runner import run_now
from studyapp.models import AuditEvent, Job
from studyapp.server.worker import Worker
from tests.faults.waiting import until

pytestmark = pytest.mark.django_db(transaction=True)
# A queue of their own keeps these jobs from any other worker that is running.
QUEUE = "tests"


def scripted(**parameters):
    return enqueue("scripted", study=None, by=None, queue=QUEUE, **parameters)


def ended(job):
    return until(lambda: Job.objects.exclude(state__in=Job.ACTIVE).filter(pk=job.pk).first(), job)


def started(note):
    pid, scratch = until(lambda: note.exists() and note.read_text(), "a child").split(" ", 1)
    return int(pid), Path(scratch)


def test_a_killed_child_is_replaced_and_its_job_finishes_once(tmp_path):
    job = scripted(note=str(tmp_path / "note"), wait_for=str(tmp_path / "go"))
    with Worker([QUEUE]).polling():
        pid, scratch = started(tmp_path / "note")
        assert pid != os.getpid()
        os.kill(pid, signal.SIGKILL)
        (tmp_path / "go").touch()
        assert ended(job).result["attempt"] == 2
    assert AuditEvent.objects.filter(action="published").count() == 1
    assert not scratch.exists()


def test_a_cancelled_job_that_never_looks_up_is_killed(tmp_path, settings):
    settings.LEASE_SECONDS = 3
    job = scripted(note=str(tmp_path / "note"), sleep=600)
    with Worker([QUEUE]).polling():
        pid, scratch = started(tmp_path / "note")
        cancel(job, by=None)
        until(lambda: not scratch.exists(), "the clean-up")
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_stopping_a_worker_puts_its_job_back(tmp_path):
    job = scripted(note=str(tmp_path / "note"), sleep=600)
    with Worker([QUEUE]).polling():
        started(tmp_path / "note")
    job.refresh_from_db()
    assert (job.state, job.interruptions) == ("queued", 0)


@pytest.mark.skipif(os.cpu_count() < 2, reason="there is no other core to use")
def test_a_command_spreads_parts_over_the_cores(tmp_path):
    # The first part cannot end until the second has begun.
    note = str(tmp_path / "note")
    job = run_now(scripted(parts=[{"wait_for": note}, {"note": note}]), parallel=True)
    assert len({part["pid"] for part in job.result["parts"]}) == 2
