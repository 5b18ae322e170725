"""Break workers, Redis, PostgreSQL and the disk during imports. The studies must stay whole.

The site's data folder and PostgreSQL's are small disks in memory, which only this process and its
children see. Mounting them needs root.
"""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tests.faults.reader import Reader
from tests.faults.servers import SEGPANEL, PostgreSQL, Redis, Site, Worker
from tests.faults.stage import arguments, conclude, scratch_site
from tests.faults.waiting import until

LEASE_SECONDS = 9
DISK_BYTES = 4 * 2**30
CLEAR_MESSAGES = ("The server's disk is full.", "The job was interrupted")


@dataclass
class Scene:
    disk: Path
    reader: Reader
    workers: list[Worker]
    postgres: PostgreSQL | None
    redis: Redis | None

    def holder(self, job):
        """The worker whose child has this job, and that child's process id."""
        job.refresh_from_db()
        return next(
            (w, w.children()[job.worker]) for w in self.workers if job.worker in w.children()
        )

    def rate(self):
        token = self.reader.open_tokens()[0]
        self.reader.load_images(token)
        return self.reader.save(token, secrets.token_hex(16), 3)["key"]


@contextmanager
def room_left(disk, spare_bytes):
    """Shrinks the disk around what it holds, which unlike filling it takes no time."""
    until(
        lambda: not resize(disk, shutil.disk_usage(disk).used + spare_bytes),
        "a moment between two writes",
        every=0,
    )
    yield
    resize(disk, DISK_BYTES)


def resize(disk, size):
    return subprocess.run(
        ["mount", "-o", f"remount,size={size}", disk], capture_output=True
    ).returncode


def is_gone(pid):
    with suppress(OSError):
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    return True


def kill_the_jobs_process(scene, job):
    os.kill(scene.holder(job)[1], signal.SIGKILL)


def kill_the_whole_worker(scene, job):
    worker, child = scene.holder(job)
    worker.process.send_signal(signal.SIGSTOP)
    os.kill(child, signal.SIGKILL)
    worker.stop(signal.SIGKILL)
    worker.start()


def kill_only_its_parent(scene, job):
    worker, child = scene.holder(job)
    worker.stop(signal.SIGKILL)
    until(lambda: is_gone(child), "the orphan to end itself", seconds=10)
    worker.start()


def restart_redis(scene, job):
    scene.redis.stop(signal.SIGKILL)
    time.sleep(2)
    scene.redis.start()


def crash_and_restart_postgresql(scene, job):
    from django.db import connection

    scene.postgres.stop(signal.SIGQUIT)
    time.sleep(2)
    scene.postgres.start()
    connection.close()


def let_the_import_fill_the_disk(scene, job):
    from studyapp.config.folder import RESERVE_BYTES
    from tests.faults.studies import ended

    with room_left(scene.disk, RESERVE_BYTES + 2**20):
        assert ended(job).state == "failed"
        scene.rate()  # Readers go on meanwhile.


def fill_the_disk_to_the_last_byte(scene, job):
    with room_left(scene.disk, 0):
        time.sleep(LEASE_SECONDS)


def fill_the_disk_of_postgresql(scene, job):
    from django.db import connection

    with room_left(scene.postgres.parent, 0):
        time.sleep(LEASE_SECONDS)
    # With no room for its log of changes it shuts down, and the operator starts it again.
    scene.postgres.stop()
    scene.postgres.start()
    connection.close()


def under_way(job):
    job.refresh_from_db()
    assert job.active, "The import ended before anything could go wrong. Raise --cases."
    return job.parts.filter(state="done").exists()


def survive(mishap, scene, incoming, cases):
    from studyapp.jobs.queue import retry
    from studyapp.models import Segmentation, Submission
    from tests.faults.studies import ended, start_import

    def stored():
        return job.study.cases.count(), Segmentation.objects.filter(case__study=job.study).count()

    job, rated = start_import(incoming), scene.rate()
    until(lambda: under_way(job), "the import to get going", seconds=300)
    mishap(scene, job)
    job = ended(job)
    outcome = f"{job.state} at attempt {job.attempt}"
    if job.state != "done":
        assert job.error.startswith(CLEAR_MESSAGES), job.error
        assert stored() == (0, 0), f"A failed import left {stored()} rows."
        outcome += f' ("{job.error}") with nothing stored; tried again'
        retry(job, by=None)
        job = ended(job)
    assert (job.state, stored()) == ("done", (cases, 2 * cases)), (job.error, stored())
    assert Submission.objects.filter(key__in=[rated, scene.rate()]).count() == 2
    assert all(worker.process.poll() is None for worker in scene.workers), "A worker died."
    print(f"{mishap.__name__.replace('_', ' ')}: {outcome}; {cases} cases, each once", flush=True)


@contextmanager
def small_disk():
    with tempfile.TemporaryDirectory(prefix="segpanel-disk-") as folder:
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", folder], check=True
        )
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


def main():
    size = arguments(__doc__, cases=60)
    if os.environ.pop("OWN_MOUNTS", None) is None:
        os.execvpe(
            "unshare", ["unshare", "--mount", *sys.orig_argv], os.environ | {"OWN_MOUNTS": ""}
        )
    with ExitStack() as stack:
        start = stack.enter_context
        disk = start(small_disk())
        redis = start(Redis()) if size.database == "postgresql" else None
        settings = {"BROKER_URL": redis.url if redis else "", "LEASE_SECONDS": LEASE_SECONDS}
        site = scratch_site(size.database, disk / "site", start(small_disk()), **settings)
        incoming, postgres = start(site)
        from tests.faults.studies import running_study, write_dataset

        study, cookies = running_study(readers=2, cases=20)
        write_dataset(incoming, size.cases)
        reader = Reader(start(Site("--workers", 0)).port, study.pk, cookies[0])
        scene = Scene(disk, reader, [start(Worker()), start(Worker())], postgres, redis)
        mishaps = [kill_the_jobs_process, kill_the_whole_worker, kill_only_its_parent]
        mishaps += [
            restart_redis,
            crash_and_restart_postgresql,
            fill_the_disk_of_postgresql,
        ] * bool(postgres)
        for mishap in [*mishaps, let_the_import_fill_the_disk, fill_the_disk_to_the_last_byte]:
            survive(mishap, scene, incoming, size.cases)
        doctor = subprocess.run([*SEGPANEL, "doctor", "--deep"], capture_output=True, text=True)
        print(doctor.stdout, end="")
        conclude([doctor.stderr or "The doctor found a fault."] * bool(doctor.returncode))


if __name__ == "__main__":
    main()
