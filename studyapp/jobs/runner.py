"""Run a job's handler, and record how it ended."""

import errno
import logging
import os
import shutil
import time
from contextlib import suppress
from importlib import import_module

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models.functions import Now

from segmentation.progress import Progress
from studyapp import storage
from studyapp.errors import USER_ERRORS, Conflict
from studyapp.jobs import leases, queue, scratch
from studyapp.jobs.context import WAIT_SECONDS, JobContext, Stopped
from studyapp.models import Job

logger = logging.getLogger(__name__)

# Each holds a case or two in memory.
MAX_PROCESSES = 8


def run_now(job: Job, progress: Progress | None = None, *, parallel: bool = False) -> Job:
    """See a job to its end in this process, or wait for the worker that was quicker to claim it.

    If `parallel`, a job that fans out starts processes for the other cores.
    """
    helpers = min(os.cpu_count() or 1, MAX_PROCESSES) - 1 if parallel else 0
    worker = leases.new_worker_name()
    try:
        with leases.renewing(worker):
            while job.active:
                if claimed := leases.claim(Job.objects.filter(pk=job.pk), worker):
                    execute(claimed, progress, helpers)
                else:
                    time.sleep(WAIT_SECONDS)
                    leases.release_expired()
                job.refresh_from_db()
                if progress and job.active:
                    progress(job.done, job.total, job.message)
    except KeyboardInterrupt:
        # Or the next worker to start would do what the user has just stopped.
        with suppress(Conflict):
            queue.cancel(job, by=job.created_by)
        raise
    return job


def execute(job: Job, progress: Progress | None = None, helpers: int = 0) -> None:
    """Run a job that this process has claimed."""
    context = JobContext(job, execute, progress, helpers)
    try:
        scratch.clear_abandoned()
        _handle(context)
    except Stopped:
        logger.info("%s was stopped", job)
    except (OperationalError, InterfaceError) as error:
        logger.exception("%s lost the database", job)
        if "disk is full" in str(error) or "No space left" in str(error):
            _fail(job, OSError(errno.ENOSPC, "No space left"))
        else:
            connection.close()
            leases.release(leases.held(job))
    except Exception as error:
        _fail(job, error)


def _handle(context: JobContext) -> None:
    whole = context.job.parent or context.job
    handler = import_module(f"studyapp.job_handlers.{whole.kind}")
    try:
        with storage.tagged(whole.file_tag):
            (handler.run_part if context.job.parent else handler.run)(context)
    finally:
        # Before a failure is recorded, which on a full disk needs the room.
        shutil.rmtree(scratch.folder_of(context.job), ignore_errors=True)
    if not context.finished:
        with context.finishing():
            pass


def _fail(job: Job, error: Exception) -> None:
    if not isinstance(error, USER_ERRORS):
        logger.error("%s failed", job, exc_info=error)
    # PostgreSQL stores neither NUL nor the surrogates of an undecodable file name.
    text = _explain(error).replace("\0", "").encode(errors="replace").decode()
    with transaction.atomic():
        if leases.held(job).update(state=Job.State.FAILED, error=text, finished_at=Now()):
            job.parts.all().delete()


def _explain(error: Exception) -> str:
    if isinstance(error, USER_ERRORS):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The server's disk is full. Ask the operator to free some space, then try again."
    if isinstance(error, MemoryError):
        return "The worker ran out of memory. Try again on a machine with more."
    return f"The job stopped on an unexpected error ({type(error).__name__}: {error})."
