"""Checks of an installation. Each says what it found and, if that is wrong, how to mend it."""

import gzip
import io
import secrets
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Literal

from django.conf import settings
from django.core import checks
from django.core.files.storage import default_storage
from django.db import Error, connection

from segmentation.errors import SegmentationError
from segmentation.models import install
from segmentation.stacks import Stack
from studyapp import storage
from studyapp.errors import Refused
from studyapp.maintenance import files, schema
from studyapp.maintenance.periodic_tasks import clear_after_deleted_studies
from studyapp.models import Case, Job
from studyapp.queries.importing.files import volume_keys
from studyapp.queries.jobs import live_workers
from studyapp.wording import counted, listed

LOW_DISK_BYTES = 2**30
FROM_BACKUP = "Use a backup: `segpanel restore FILE --data-dir NEW_FOLDER`."
ALLOW_DELETING = "Allow the site to delete them, then run `segpanel doctor --clear`."


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "FAIL"]
    text: str
    remedy: str = ""


def examine(*, deep: bool, clear: bool) -> Iterator[tuple[str, Finding]]:
    database = _attempt(_database, "Check that it is running, and SEGPANEL_DATABASE_URL.")
    yield "database", database
    store = _attempt(_storage, "Check SEGPANEL_STORAGE_URL, its permissions and its free space.")
    yield "storage", store
    yield "disk", _disk()
    if "FAIL" not in (database.level, store.level):
        yield "files", _files(deep=deep)
        yield "deletions", _attempt(partial(_deletions, clear=clear), ALLOW_DELETING)
        yield "leftovers", _attempt(partial(_leftovers, clear=clear), ALLOW_DELETING)
    if database.level != "FAIL":
        yield "workers", _workers()
    if settings.BROKER_URL:
        yield "broker", _broker()
    yield "access", _access()
    yield "GPU", _gpu()


def _attempt(check: Callable[[], Finding], remedy: str) -> Finding:
    try:
        return check()
    except Refused as error:
        return Finding("FAIL", str(error))
    except (Error, OSError) as error:
        return Finding("FAIL", " ".join(str(error).split()), remedy)


def _database() -> Finding:
    if (applied := schema.applied()) and applied != schema.known():
        schema.refuse_newer(applied, schema.known(), "It")
        remedy = "Start `segpanel serve`, which backs it up and upgrades it."
        return Finding("FAIL", "It is from an earlier release.", remedy)
    schema.upgrade()
    name = f"{connection.display_name}, {connection.settings_dict['NAME']}"
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            if (fault := cursor.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                return Finding("FAIL", f"{name} is damaged: {fault}", FROM_BACKUP)
        else:
            for option in ("fsync", "synchronous_commit"):
                if cursor.execute(f"SHOW {option}").fetchone()[0] == "off":
                    text = f"{name} has {option} off, so a crash can lose saved ratings."
                    return Finding("FAIL", text, "Turn it on in postgresql.conf.")
    return Finding("ok", name)


def _storage() -> Finding:
    _probe()
    return Finding("ok", "Test files were written, read, and removed singly and in bulk.")


def _probe() -> datetime:
    """Do all that the site does with its storage. Returns the time by the storage's clock."""
    folder, data = f"probe-{secrets.token_hex(8)}", secrets.token_bytes(64)
    single, bulk = f"{folder}/single", f"{folder}/bulk"
    try:
        for name in (single, bulk):
            storage.put(name, data)
        if storage.get(single) != data:
            raise OSError("A test file came back changed.")
        default_storage.delete(single)
        listed_now = {file.name: file.modified for file in storage.files_in(folder)}
        storage.remove_folder(folder)
        if listed_now.keys() != {bulk} or any(storage.files_in(folder)):
            raise OSError("Test files were not listed, or not removed, as they should be.")
    except OSError:
        with suppress(OSError):
            for name in (single, bulk):
                default_storage.delete(name)
        raise
    return listed_now[bulk]


def _disk() -> Finding:
    free = shutil.disk_usage(settings.DATA_DIR).free
    text = f"{free / 1e9:,.1f} GB free in {settings.DATA_DIR}"
    if free < LOW_DISK_BYTES:
        return Finding("note", text, "Free some space, or imports will be refused.")
    return Finding("ok", text)


def _files(*, deep: bool) -> Finding:
    if missing := files.missing():
        text = f"{counted(len(missing), 'file')} missing: {listed(missing, 3)}"
        return Finding("FAIL", text, f"Check that the right storage is attached. {FROM_BACKUP}")
    volumes, models = volume_keys(Case.objects.all()), files.model_files()
    held = f"{counted(len(volumes), 'volume')} and {counted(len(models), 'model')}"
    if not deep:
        return Finding("ok", f"{held}, none missing (--deep reads them).")
    for noun, names, check in (
        ("volume", volumes, _is_sound),
        ("model", models, storage.sound_zip),
    ):
        if damaged := sorted(name for name in names if not check(name)):
            text = f"{counted(len(damaged), noun)} damaged: {listed(damaged, 3)}"
            return Finding("FAIL", text, FROM_BACKUP)
    return Finding("ok", f"{held}, all read back sound.")


def _is_sound(key: str) -> bool:
    """Its files are compressed with checksums, which unpacking verifies."""
    try:
        for name in storage.volume_files(key):
            if name.endswith(storage.STACK):
                Stack(io.BytesIO(storage.get(name))).verify()
            elif not gzip.decompress(storage.get(name)):
                return False
        return True
    except (OSError, EOFError, ValueError, TypeError, zlib.error, SegmentationError):
        return False


def _deletions(*, clear: bool) -> Finding:
    if clear:
        clear_after_deleted_studies()
    folders = files.folders_of_deleted_studies()
    if left := [file.name for folder in folders for file in storage.files_in(folder)]:
        text = f"Deleted studies still have {counted(len(left), 'file')}: {listed(left, 3)}"
        return Finding("FAIL", text, ALLOW_DELETING)
    return Finding("ok", "No deleted study has left a file behind.")


def _leftovers(*, clear: bool) -> Finding:
    unnamed = files.leftovers(now=_probe())
    if not unnamed:
        return Finding("ok", "Every file older than a day belongs to a row.")
    amount = f"{counted(len(unnamed), 'file')} ({sum(f.size for f in unnamed) / 1e6:,.1f} MB)"
    if not clear:
        remedy = "If this is the right database, `segpanel doctor --clear` removes them."
        return Finding("note", f"{amount} that no row names.", remedy)
    for file in unnamed:
        default_storage.delete(file.name)
    return Finding("ok", f"Removed {amount} that no row named.")


def _workers() -> Finding:
    counts = {queue: live_workers().filter(queue=queue).count() for queue in ("cpu", "gpu")}
    text = ", ".join(f"{count} on the {queue} queue" for queue, count in counts.items())
    unattended = [queue for queue, count in counts.items() if not count]
    if not unattended:
        return Finding("ok", text)
    remedy = f"Start `segpanel worker --queue {unattended[0]}`."
    if not settings.BROKER_URL:
        remedy = "Start `segpanel serve`, which runs its own, or `segpanel worker`."
    if waiting := Job.objects.filter(state__in=Job.ACTIVE, queue__in=unattended).count():
        return Finding("FAIL", f"{text}; {counted(waiting, 'job')} with no worker.", remedy)
    return Finding("note", text, remedy)


def _broker() -> Finding:
    from kombu.exceptions import OperationalError

    from studyapp.jobs import broker

    try:
        broker.check()
    except OperationalError as error:
        remedy = "Check Redis and SEGPANEL_BROKER_URL. Until then jobs start a few seconds late."
        return Finding("FAIL", str(error), remedy)
    return Finding("ok", "Redis answers.")


def _access() -> Finding:
    if not settings.PUBLIC_URL:
        return Finding("ok", "There is no public URL, so the site is for this computer alone.")
    if not settings.HTTPS:
        text = f"{settings.PUBLIC_URL} sends passwords and images unencrypted."
        return Finding("FAIL", text, "Put a TLS proxy in front, and use an https:// public URL.")
    if problems := checks.run_checks(tags=["security"], include_deployment_checks=True):
        return Finding("FAIL", " ".join(problem.msg for problem in problems))
    return Finding("ok", f"{settings.PUBLIC_URL} passes Django's deployment checks.")


def _gpu() -> Finding:
    if not install.installed():
        return Finding("note", "Models are not installed. Rating needs none.", install.INSTALL_HINT)
    from segmentation.models.device import choose_device

    if (device := choose_device()).is_gpu:
        return Finding("ok", str(device))
    if shutil.which("nvidia-smi"):
        text = "There is an NVIDIA driver, but torch sees no GPU."
        return Finding("note", text, "Install the CUDA build of torch that suits the driver.")
    return Finding("ok", "None: models will run on the CPU. Rating needs none.")
