"""What users do to jobs: start, cancel and retry them."""

from functools import partial

from django.conf import settings
from django.db import transaction
from django.db.models.functions import Now

from studyapp import audit
from studyapp.errors import Conflict
from studyapp.models import Job, Study, User
from studyapp.models.audit import Action


def enqueue(
    kind: str, *, study: Study | None, by: User | None, queue: str = "cpu", **parameters: object
) -> Job:
    """Workers see the job when the caller's transaction commits. Parameters are plain JSON."""
    job = Job.objects.create(
        kind=kind, study=study, created_by=by, queue=queue, parameters=parameters
    )
    announce([job])
    return job


@transaction.atomic
def cancel(job: Job, *, by: User | None) -> None:
    """Takes effect at once: whatever its worker goes on to do, the job can no longer publish."""
    active = Job.objects.filter(pk=job.pk, state__in=Job.ACTIVE)
    if not active.update(state=Job.State.CANCELLED, finished_at=Now()):
        raise Conflict("This job has already ended.")
    job.parts.all().delete()
    audit.record(job.study, by, Action.JOB_CANCELLED, job=job.pk, kind=job.kind)
    job.refresh_from_db()


@transaction.atomic
def retry(job: Job, *, by: User | None) -> None:
    if job.queue == Job.Queue.LOCAL:
        raise Conflict("This job was started from the command line. Run the command again.")
    stopped = Job.objects.filter(pk=job.pk, state__in=[Job.State.FAILED, Job.State.CANCELLED])
    fresh = {"interruptions": 0, "done": 0, "total": 0, "message": "", "error": "", "worker": ""}
    if not stopped.update(state=Job.State.QUEUED, finished_at=None, cleared=False, **fresh):
        raise Conflict("Only a job that failed or was cancelled can be tried again.")
    job.parts.all().delete()
    audit.record(job.study, by, Action.JOB_RETRIED, job=job.pk, kind=job.kind)
    job.refresh_from_db()
    announce([job])


def announce(jobs: list[Job]) -> None:
    """Tell the broker, if there is one. Workers also poll, so a lost message only costs time."""
    if settings.BROKER_URL and (jobs := [job for job in jobs if job.queue != Job.Queue.LOCAL]):
        from studyapp.jobs.broker import deliver

        transaction.on_commit(partial(deliver, jobs))
