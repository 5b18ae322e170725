"""A worker claims jobs one at a time, hands each to a child process and keeps its lease alive."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import connection
from django.db.models import QuerySet
from django.db.models.functions import Now

from studyapp import models
from studyapp.jobs import leases, scratch
from studyapp.jobs.process import Child
from studyapp.maintenance.periodic_tasks import run_periodic_tasks
from studyapp.models import Job

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.2
SIGN_OF_LIFE_SECONDS = 20
TASKS_SECONDS = 60


class Worker:
    def __init__(self, queues: Sequence[str]) -> None:
        self.queues = queues
        self.name = leases.new_worker_name()
        self._child = Child()
        self._busy = threading.Lock()
        self._stop = threading.Event()
        self._next_sign = self._next_tasks = 0.0

    def run(self, jobs: QuerySet[Job]) -> bool:
        """Run one of these jobs, if any is still waiting."""
        with self._busy, leases.surviving_outages():
            if self._stop.is_set():
                return False
            if self._child.ended_within(0):
                self._replace_child()
            if job := leases.claim(jobs, self._child.name):
                logger.info("Starting %s, attempt %s", job, job.attempt)
                self._supervise(job)
                return True
        return False

    @contextmanager
    def polling(self, seconds: float = POLL_SECONDS) -> Iterator[None]:
        """Work in the background. On leaving, a job under way goes back to the queue."""
        thread = threading.Thread(target=self._poll, args=[seconds], daemon=True)
        thread.start()
        try:
            yield
        finally:
            self.stop()
            thread.join()
            with self._busy, leases.surviving_outages():
                self._child.end()
                models.Worker.objects.filter(name=self.name).delete()

    def stop(self) -> None:
        self._stop.set()
        self._child.process.kill()

    def _poll(self, seconds: float) -> None:
        while not self._stop.is_set():
            try:
                if self._take_turn():
                    continue
            except Exception:  # Neither a chore nor a lack of memory may end the worker.
                logger.exception("The worker met an error")
            self._stop.wait(seconds)
        connection.close()

    def _take_turn(self) -> bool:
        with leases.surviving_outages():
            self._show_life()
            leases.release_expired()
            if self.run(Job.objects.filter(queue__in=self.queues)):
                return True
            if time.monotonic() >= self._next_tasks:
                self._next_tasks = time.monotonic() + TASKS_SECONDS
                run_periodic_tasks()
        return False

    def _supervise(self, job: Job) -> None:
        child, wanted = self._child, True
        child.start(job)
        # A child that holds no job gets one more interval to notice that by itself.
        while not child.ended_within(leases.renewal_seconds()):
            with leases.surviving_outages():
                self._show_life()
                was_wanted, wanted = wanted, leases.renew(child.name) > 0
                if not (wanted or was_wanted):
                    break
        self._replace_child()
        if self._stop.is_set():
            leases.held_by(child.name).update(state=Job.State.QUEUED, worker="")
        elif leases.held_by(child.name).exists():
            leases.release(leases.held_by(child.name))
        scratch.clear_abandoned()

    def _replace_child(self) -> None:
        self._child.end()
        if not self._stop.is_set():
            self._child = Child()

    def _show_life(self) -> None:
        if time.monotonic() >= self._next_sign:
            for queue in self.queues:
                models.Worker.objects.update_or_create(
                    name=self.name, queue=queue, defaults={"seen_at": Now()}
                )
            self._next_sign = time.monotonic() + SIGN_OF_LIFE_SECONDS
