"""A worker that takes its jobs from Celery."""

import logging
from typing import Any

from celery import signals

from studyapp.jobs.broker import TASK, app
from studyapp.models import Job
from studyapp.server.worker import Worker

logger = logging.getLogger(__name__)

# Finds the jobs whose message was lost, and those of workers that died.
SAFETY_POLL_SECONDS = 5


def consume(worker: Worker) -> None:
    """Run jobs as they are delivered, until the process is told to stop."""

    def run_job(job_id: int) -> None:
        if worker.run(Job.objects.filter(pk=job_id)):
            logger.info("Ran job %s, which the broker delivered", job_id)

    def keep_our_logging(**_: Any) -> None:
        """Celery leaves logging alone when this signal has a receiver."""

    def stop(**_: Any) -> None:
        worker.stop()

    app.task(run_job, name=TASK)
    signals.setup_logging.connect(keep_our_logging)
    signals.worker_shutting_down.connect(stop)
    alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    with worker.polling(SAFETY_POLL_SECONDS):
        # The job runs in a child process, so the pool needs only one thread to watch over it.
        options = {"pool": "threads", "concurrency": 1, "quiet": True, **alone}
        app.Worker(queues=list(worker.queues), hostname=worker.name, **options).start()
