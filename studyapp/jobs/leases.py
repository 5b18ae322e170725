"""Which worker holds a job. Every change is one conditional update, so workers cannot collide.

Times come from the database, because the clocks of workers on several hosts may differ.
"""

import logging
import secrets
import socket
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.conf import settings
from django.db import Error, connection
from django.db.models import Expression, F, QuerySet
from django.db.models.functions import Now

from studyapp.models import Job

logger = logging.getLogger(__name__)

MAX_INTERRUPTIONS = 3
GAVE_UP = (
    f"The job was interrupted {MAX_INTERRUPTIONS} times: its worker was stopped, ran out of memory "
    "or lost the database. Ask the operator to run `segpanel doctor`, then try again."
)
COMMAND_DIED = "The command that was running this job was stopped. Run it again."


def new_worker_name() -> str:
    return f"{socket.gethostname()[:80]}:{secrets.token_hex(6)}"


def renewal_seconds() -> float:
    return float(settings.LEASE_SECONDS) / 6


def _lease_end() -> Expression:
    return Now() + timedelta(seconds=settings.LEASE_SECONDS)


def claim(jobs: QuerySet[Job], worker: str) -> Job | None:
    """Take the oldest of these jobs that is waiting. Whole jobs go before other jobs' parts."""
    waiting = jobs.filter(state=Job.State.QUEUED).order_by(F("parent").asc(nulls_first=True), "id")
    while job := waiting.first():
        unchanged = Job.objects.filter(pk=job.pk, state=Job.State.QUEUED, attempt=job.attempt)
        job.state, job.attempt, job.worker = Job.State.RUNNING, job.attempt + 1, worker
        if unchanged.update(
            state=job.state, attempt=job.attempt, worker=worker, lease_until=_lease_end()
        ):
            return job
    return None


def held(job: Job) -> QuerySet[Job]:
    """The job's row, as long as this attempt at it is the running one."""
    return Job.objects.filter(pk=job.pk, attempt=job.attempt, state=Job.State.RUNNING)


def held_by(worker: str) -> QuerySet[Job]:
    return Job.objects.filter(worker=worker, state=Job.State.RUNNING)


def renew(worker: str) -> int:
    return held_by(worker).update(lease_until=_lease_end())


def release(jobs: QuerySet[Job]) -> None:
    """Queue running jobs again, except one that keeps killing its worker."""
    jobs.filter(interruptions__gte=MAX_INTERRUPTIONS - 1).update(
        state=Job.State.FAILED, error=GAVE_UP, finished_at=Now()
    )
    jobs.update(state=Job.State.QUEUED, interruptions=F("interruptions") + 1, worker="")
    Job.objects.filter(parent__state=Job.State.FAILED).delete()


class ExpiryWatch:
    """How long this process has been awake to see each lease stay expired.

    When a laptop wakes, every lease has run out though its worker lives, and is about to renew it.
    """

    def __init__(self) -> None:
        self._seconds: dict[tuple[int, datetime | None], float] = {}
        self._last_look = time.monotonic()
        self._lock = threading.Lock()

    def abandoned(self, expired: Iterable[tuple[int, datetime | None]]) -> list[int]:
        """Of these jobs and their leases' ends, those whose worker missed two chances to renew."""
        with self._lock:
            now = time.monotonic()
            # On Windows this clock runs during sleep, so a long gap counts for little.
            awake, self._last_look = min(now - self._last_look, renewal_seconds()), now
            self._seconds = {lease: self._seconds.get(lease, -awake) + awake for lease in expired}
            return [pk for (pk, _), seen in self._seconds.items() if seen >= 2 * renewal_seconds()]


_watch = ExpiryWatch()


def release_expired() -> None:
    expired = Job.objects.filter(state=Job.State.RUNNING, lease_until__lt=Now())
    if abandoned := _watch.abandoned(list(expired.values_list("pk", "lease_until"))):
        expired = expired.filter(pk__in=abandoned)
        expired.filter(queue=Job.Queue.LOCAL, parent=None).update(
            state=Job.State.FAILED, error=COMMAND_DIED, finished_at=Now()
        )
        release(expired)


@contextmanager
def surviving_outages() -> Iterator[None]:
    """For a step of a loop, which tries again on a new connection when the database is back."""
    try:
        yield
    except Error as error:
        logger.warning("The database did not answer (%s); trying again", type(error).__name__)
        connection.close()


@contextmanager
def renewing(worker: str) -> Iterator[None]:
    stop = threading.Event()

    def keep() -> None:
        while not stop.wait(renewal_seconds()):
            with surviving_outages():
                renew(worker)
        connection.close()

    threading.Thread(target=keep, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
