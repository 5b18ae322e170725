"""What a handler is given: its job, and ways to report progress, split up and publish."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import Count, Q, Sum
from django.db.models.functions import Now

from segmentation.progress import Progress
from segmentation.workers import PROCESS_BYTES, worker_count
from studyapp.errors import Refused
from studyapp.jobs import leases, scratch
from studyapp.jobs.process import Child
from studyapp.jobs.queue import announce
from studyapp.models import Job

# Each report is a write, and on SQLite every write makes readers' saves wait.
REPORT_SECONDS = 0.5
WAIT_SECONDS = 0.1


class Stopped(BaseException):
    """The job was cancelled or given to another worker. No `except Exception` may swallow this."""


class JobContext:
    def __init__(
        self,
        job: Job,
        run_part: Callable[[Job, Progress], None],
        listener: Progress | None = None,
        helpers: int = 0,
    ) -> None:
        self.job = job
        self.finished = False
        self._run_part = run_part
        self._listener = listener
        self._helpers = helpers
        # Most parts end before they have anything to report.
        self._next_report = time.monotonic() + REPORT_SECONDS if job.parent_id else 0.0

    @property
    def scratch(self) -> Path:
        """A private folder on this host. It goes when this attempt ends, in whatever way."""
        folder = scratch.folder_of(self.job)
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder

    def progress(self, done: int, total: int, message: str = "") -> None:
        """Cheap enough to call often. Raises `Stopped` when the work is no longer wanted."""
        if self._listener:
            self._listener(done, total, message)
        if time.monotonic() >= self._next_report:
            self._update(done=done, total=total, message=message)
            self._next_report = time.monotonic() + REPORT_SECONDS

    @contextmanager
    def finishing(self) -> Iterator[dict[str, Any]]:
        """The transaction in which the job's rows are published, once, with its result."""
        result: dict[str, Any] = {}
        with transaction.atomic():
            # Locks the row: a cancellation or a new attempt comes wholly before this, or after.
            self._update(finished_at=Now())
            yield result
            # A part's result travels as text, which keeps infinities and the order of keys.
            stored = {"json": json.dumps(result)} if self.job.parent_id else result
            self._update(state=Job.State.DONE, result=stored)
            self.job.parts.all().delete()
        self.finished = True

    def fan_out(
        self,
        parts: Sequence[Mapping[str, Any]],
        message: str = "",
        *,
        bytes_each: int = PROCESS_BYTES,
    ) -> list[dict[str, Any]]:
        """Run the handler's `run_part` with each set of parameters, on every worker that is free.

        Returns the parts' results in order. This worker runs parts too, so one worker is enough.
        After an interruption, parts that were done are not run again. `bytes_each` says how
        much memory a part takes, which limits the processes that a command starts to help.
        """
        self._create(parts)
        with ExitStack() as helping:
            for _ in range(min(self._helpers, len(parts) - 1, worker_count(bytes_each) - 1)):
                helper = Child()
                helping.callback(helper.end)
                helper.start(self.job)
            self._see_through(len(parts), message)
        stored = self.job.parts.order_by("id").values_list("result", flat=True)
        results = [json.loads(result["json"]) for result in stored.iterator(chunk_size=1)]
        if len(results) != len(parts):
            raise Stopped
        return results

    def _see_through(self, count: int, message: str) -> None:
        mine = self.job.parts.all()

        def report(*_: object) -> None:
            if time.monotonic() >= self._next_report:
                self.progress(self._hundredths_done(), 100 * count, message)

        while mine.exclude(state=Job.State.DONE).exists():
            report()
            if failed := mine.filter(state=Job.State.FAILED).order_by("id").first():
                raise Refused(failed.error)
            if part := leases.claim(mine, self.job.worker):
                self._run_part(part, report)
            else:
                time.sleep(WAIT_SECONDS)
                leases.release_expired()

    @transaction.atomic
    def _create(self, parts: Sequence[Mapping[str, Any]]) -> None:
        job = self.job
        self._update(done=0)
        wanted = json.loads(json.dumps(list(parts)))
        if list(job.parts.order_by("id").values_list("parameters", flat=True)) != wanted:
            job.parts.all().delete()
            shared = {"study_id": job.study_id, "created_by_id": job.created_by_id}
            created = Job.objects.bulk_create(
                Job(kind="part", parent=job, queue=job.queue, parameters=parameters, **shared)
                for parameters in wanted
            )
            announce(created[1:])

    def _hundredths_done(self) -> int:
        """In hundredths of a part, so that the bar also moves within one."""
        running = Q(state=Job.State.RUNNING, total__gt=0)
        tally = self.job.parts.aggregate(
            ended=Count("id", filter=Q(state=Job.State.DONE)),
            running=Count("id", filter=running),
            steps_done=Sum("done", filter=running, default=0),
            steps=Sum("total", filter=running, default=1),
        )
        share = tally["running"] * tally["steps_done"] / tally["steps"]
        return int(100 * (tally["ended"] + share))

    def _update(self, **fields: object) -> None:
        if not leases.held(self.job).update(**fields):
            raise Stopped
