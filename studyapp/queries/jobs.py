"""Who may see a job, and whether anything is there to run it."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.shortcuts import get_object_or_404

from studyapp.models import Job, User, Worker
from studyapp.queries.access import Access, Permission, access_to, studies_of

# An analyst may follow these. Any other job's messages and errors can name cases and sources.
RESULT_KINDS = ["report"]
SILENT_AFTER = timedelta(seconds=60)


def job_for(job_id: int, user: User) -> tuple[Job, Access | None]:
    """A job outside any study is its creator's alone."""
    mine = Q(study__in=studies_of(user)) | Q(study=None, created_by=user)
    job = get_object_or_404(Job.objects.filter(mine, parent=None), pk=job_id)
    if job.study_id is None:
        return job, None
    permission = Permission.RESULTS if job.kind in RESULT_KINDS else Permission.CURATE
    return job, access_to(job.study_id, user, permission)


def jobs_in(access: Access) -> QuerySet[Job]:
    jobs = access.study.jobs.filter(parent=None)
    return jobs if access.curate else jobs.filter(kind__in=RESULT_KINDS)


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=Now() - SILENT_AFTER)
