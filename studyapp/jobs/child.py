"""The interpreter in which a worker runs one job, so that its memory and its crashes end with it.

It starts before there is a job, loads the libraries, and reads the job's id from standard input.
"""

import logging
import os
import sys
import tempfile
import threading
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue

import django

PRELOADED = ["segmentation.io.nifti", "pandas", "scipy.ndimage", "segmentation.metrics.compare"]


def _take_input() -> int:
    """The parent's pipe, moved off standard input.

    On Windows, libraries such as SciPy's inspect standard input as they load, and would wait for
    ever behind a thread that reads it.
    """
    pipe = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return pipe


def _listen(pipe: int, orders: SimpleQueue[int]) -> None:
    # The pipe closes however the worker dies, even by kill -9. Python's own buffered reader would
    # hold a lock that a forked process inherits.
    while line := os.read(pipe, 64):
        orders.put(int(line))
    os._exit(1)


def main(worker: str) -> None:
    orders: SimpleQueue[int] = SimpleQueue()
    threading.Thread(target=_listen, args=[_take_input(), orders], daemon=True).start()
    if sys.platform != "win32":
        os.nice(10)  # Readers come first.
    django.setup()
    # Through the log's formatter, which keeps patients' names out.
    logging.captureWarnings(True)
    sys.excepthook = lambda *error: logging.error("A job's process failed", exc_info=error)
    from django.conf import settings

    from studyapp.jobs import leases, runner
    from studyapp.models import Job

    tempfile.tempdir = str(settings.TEMP_DIR)
    for name in PRELOADED:
        import_module(name)
    whole_id = orders.get()
    with leases.renewing(worker):
        if job := leases.held_by(worker).first():
            runner.execute(job)
            whole_id = job.parent_id or job.pk
        # The other parts of the same job need the libraries that are now loaded.
        while part := leases.claim(Job.objects.filter(parent=whole_id), worker):
            runner.execute(part)


if __name__ == "__main__":
    main(sys.argv[1])
