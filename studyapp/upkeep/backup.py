"""Write a site into one zip archive: `manifest.json`, `tables/*.jsonl` and `files/*`."""

import hashlib
import json
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connections
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from segmentation.progress import Progress, no_progress
from studyapp import __version__, storage
from studyapp.config.durable import replacing
from studyapp.upkeep import files, tables

FORMAT = 1
MANIFEST = "manifest.json"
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
    sums: dict[str, str] = {}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        created_at = timezone.now().isoformat(timespec="seconds")
        with tables.snapshot():
            migrations = sorted(
                MigrationRecorder(connections[tables.SNAPSHOT]).applied_migrations()
            )
            keys = files.volume_keys(tables.SNAPSHOT) if with_files else set()
            for table, model in tables.models_at(migrations).items():
                if table not in LEFT_OUT:
                    name = f"tables/{table}.jsonl"
                    sums[name] = _add(archive, name, tables.dump(model), zipfile.ZIP_DEFLATED)
        names = _file_names() if with_files else []
        for done, name in enumerate(names, 1):
            # It may have been deleted since it was listed.
            with suppress(FileNotFoundError), default_storage.open(name) as stored:
                entry = f"files/{name}"
                sums[entry] = _add(archive, entry, stored.chunks(2**22), zipfile.ZIP_STORED)
            progress(done, len(names), "Saving files")
        missing = files.missing_volumes(keys, {name.removeprefix("files/") for name in sums})
        applied = [list(migration) for migration in migrations]
        manifest = Manifest(FORMAT, __version__, created_at, applied, with_files, missing, sums)
        archive.writestr(MANIFEST, json.dumps(asdict(manifest), indent=1), zipfile.ZIP_DEFLATED)
    return manifest


def safety_backup(occasion: str, *, with_files: bool) -> Path:
    name = f"before-{occasion}-{timezone.now():%Y%m%d-%H%M%S}.zip"
    path = Path(settings.DATA_DIR) / "backups" / name
    write_backup(path, with_files=with_files)
    return path


def _file_names() -> list[str]:
    names = (file.name for file in storage.site_files())
    return sorted(n for n in names if not (files.UPLOAD.match(n) or n.endswith(".partial")))


def _add(archive: zipfile.ZipFile, name: str, chunks: Iterable[bytes], compression: int) -> str:
    entry = zipfile.ZipInfo(name, timezone.now().timetuple()[:6])
    entry.compress_type = compression
    digest = hashlib.sha256()
    with archive.open(entry, "w", force_zip64=True) as target:
        for chunk in chunks:
            digest.update(chunk)
            target.write(chunk)
    return digest.hexdigest()
