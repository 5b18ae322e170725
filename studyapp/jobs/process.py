"""Starting and ending the child interpreter of `studyapp.jobs.child`."""

import subprocess
import sys
from contextlib import suppress

from studyapp.jobs import leases
from studyapp.models import Job


class Child:
    def __init__(self) -> None:
        self.name = leases.new_worker_name()
        # -P keeps the current folder, which may hold anyone's files, off the import path. Its own
        # group keeps Ctrl-C from it: the parent ends it, and decides what becomes of its job. Not
        # its own session, since Linux shares the CPU between sessions whatever their priority.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "studyapp.jobs.child", self.name],
            stdin=subprocess.PIPE,
            bufsize=0,
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # Windows
        )

    def start(self, job: Job) -> None:
        """Run the job if it was claimed in this child's name, and otherwise help with its parts."""
        assert self.process.stdin is not None
        with suppress(OSError):  # It has died, which the parent sees next.
            self.process.stdin.write(f"{job.pk}\n".encode())

    def ended_within(self, seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        return self.process.returncode is not None

    def end(self) -> None:
        assert self.process.stdin is not None
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()
