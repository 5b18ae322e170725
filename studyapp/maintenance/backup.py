"""Write a site into one zip archive: `manifest.json`, `tables/*.jsonl` and `files/*`."""

import hashlib
import json
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from django.conf import settings
from django.db import connections
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from segmentation.progress import Progress, no_progress
from studyapp import __version__, storage
from studyapp.batches import each_file
from studyapp.config.durable import replacing
from studyapp.maintenance import files, tables

FORMAT = 1
MANIFEST = "manifest.json"
CACHED_BYTES = 2**23
# A session would sign in whoever holds the archive; workers belong to the running site.
LEFT_OUT = ("django_session", "studyapp_worker")


@dataclass(frozen=True)
class Manifest:
    format: int
    version: str
    created_at: str
    migrations: list[list[str]]
    with_files: bool
    # Files that rows named and the store no longer had.
    missing: list[str]
    sha256: dict[str, str]


def write_backup(
    path: Path, *, with_files: bool = True, progress: Progress = no_progress
) -> Manifest:
    """The rows are from one moment. Files are written before their rows, so none is too new."""
    created_at = timezone.now().isoformat(timespec="seconds")
    with replacing(path) as file, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        with tables.snapshot():
            applied = sorted(MigrationRecorder(connections[tables.SNAPSHOT]).applied_migrations())
            needed = files.needed(tables.SNAPSHOT) if with_files else set()
            sums = dict(_add_tables(archive, applied))
        if with_files:
            sums.update(_add_files(archive, progress))
        missing = sorted(name for name in needed if f"files/{name}" not in sums)
        migrations = [list(migration) for migration in applied]
        manifest = Manifest(FORMAT, __version__, created_at, migrations, with_files, missing, sums)
        archive.writestr(MANIFEST, json.dumps(vars(manifest), indent=1))
    return manifest


def safety_backup(occasion: str, *, with_files: bool) -> Path:
    name = f"before-{occasion}-{timezone.now():%Y%m%d-%H%M%S-%f}.zip"
    path = Path(settings.DATA_DIR) / "backups" / name
    write_backup(path, with_files=with_files)
    return path


def _add_tables(archive: ZipFile, migrations: list[tables.Migration]) -> Iterator[tuple[str, str]]:
    for table, model in tables.models_at(migrations).items():
        if table not in LEFT_OUT:
            name, digest = f"tables/{table}.jsonl", hashlib.sha256()
            with archive.open(name, "w", force_zip64=True) as entry:
                for lines in tables.dump(model):
                    digest.update(lines)
                    entry.write(lines)
            yield name, digest.hexdigest()


def _add_files(archive: ZipFile, progress: Progress) -> Iterator[tuple[str, str]]:
    sizes = {
        file.name: file.size
        for file in sorted(storage.site_files())
        if not (files.UPLOAD.match(file.name) or file.name.endswith(".partial"))
    }
    cached = 0
    for done, (name, read) in enumerate(each_file(_read, sizes), 1):
        if read:
            content, digest = read
            archive.writestr(f"files/{name}", content, ZIP_STORED)
            if (cached := cached + len(content)) > CACHED_BYTES:
                _write_out(archive)
                cached = 0
            yield f"files/{name}", digest
        progress(done, len(sizes), "Saving files")


def _write_out(archive: ZipFile) -> None:
    """The disk works while we do, and the archive does not crowd readers' images from the cache."""
    if sys.platform == "linux" and archive.fp:
        os.posix_fadvise(archive.fp.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _read(name: str) -> tuple[bytes, str] | None:
    try:
        content = storage.get(name)
    except FileNotFoundError:  # deleted since it was listed
        return None
    return content, hashlib.sha256(content).hexdigest()
