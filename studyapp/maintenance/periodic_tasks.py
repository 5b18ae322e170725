"""What an idle worker does between jobs."""

import logging
from contextlib import ExitStack
from datetime import timedelta

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.core.files.storage import default_storage
from django.db import connection
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone

from studyapp import storage
from studyapp.config import temporary
from studyapp.jobs import scratch
from studyapp.maintenance import files
from studyapp.models import Job, Worker
from studyapp.services.importing import cleanup
from studyapp.services.reports import analyses
from studyapp.services.running import mail

logger = logging.getLogger(__name__)

# Time for a stopped job's worker to notice, and to write no more.
SETTLE = timedelta(seconds=40)


def run_periodic_tasks() -> None:
    for task in (
        scratch.clear_abandoned,
        temporary.remove_abandoned_uploads,
        temporary.remove_abandoned_snapshots,
        cleanup.clean_up,
        analyses.remove_abandoned,
        mail.remind_after_washouts,
        mail.retry_failed_emails,
        SessionStore.clear_expired,
        forget_sign_in_attempts,
        forget_stopped_workers,
        clear_after_broken_jobs,
        clear_after_deleted_studies,
    ):
        try:
            task()
        except OSError:  # A file that will not go must not hold up the other chores.
            logger.exception("%s failed. Run `segpanel doctor`.", task.__name__)


def forget_stopped_workers() -> None:
    Worker.objects.filter(seen_at__lt=Now() - timedelta(days=1)).delete()


def forget_sign_in_attempts() -> None:
    """They name network addresses, and Django keeps expired entries until its cache is full."""
    table = connection.ops.quote_name(str(settings.CACHES["default"]["LOCATION"]))
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {table} WHERE expires < %s", [now])


def clear_after_broken_jobs() -> None:
    """Remove the files that failed, cancelled or interrupted jobs wrote and never published.

    They are known by the job's tag. A sweep of everything would empty the store of a site that
    was started on the wrong database, so it is left to `segpanel doctor`.
    """
    broken = Job.objects.filter(
        ~Q(state=Job.State.DONE) | Q(attempt__gt=1),
        cleared=False,
        finished_at__lt=Now() - SETTLE,
        parent=None,
    )
    for job in broken:
        written = storage.files_in(storage.study_folder(job.study_id)) if job.study_id else ()
        own = [file for file in written if files.tag_of(file) == job.file_tag]
        # Asked after the listing: a job that is tried again may yet publish what it has written.
        still_broken = broken.filter(pk=job.pk, attempt=job.attempt)
        if own and still_broken.exists():
            for file in files.unnamed(own):
                default_storage.delete(file.name)
        still_broken.update(cleared=True)


def clear_after_deleted_studies() -> None:
    """The storage may have refused, or the process died, after the rows had gone."""
    with ExitStack() as removals:  # Each is tried, even if another fails.
        for folder in files.folders_of_deleted_studies():
            removals.callback(storage.remove_folder, folder)
