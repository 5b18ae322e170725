"""What a killed process leaves in the site's `tmp` folder. It may hold patients' data."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings

SNAPSHOT_PREFIX = "snapshot-"


def remove_abandoned_uploads(older_than: timedelta = timedelta(hours=1)) -> None:
    """Django's files for large requests. One that is still in use is read by its open handle."""
    for path in _older("*.upload*", older_than):
        with suppress(OSError):  # Windows refuses while it is open.
            path.unlink()


def remove_abandoned_snapshots() -> None:
    """The copies of the database from which backups are made."""
    for path in _older(f"{SNAPSHOT_PREFIX}*", timedelta(days=1)):
        shutil.rmtree(path, ignore_errors=True)


def _older(pattern: str, age: timedelta) -> Iterator[Path]:
    folder = Path(settings.TEMP_DIR)
    if paths := list(folder.glob(pattern)):
        # By the disk's own clock, which on a network share is not this computer's.
        with tempfile.NamedTemporaryFile(dir=folder) as new:
            before = Path(new.name).stat().st_mtime - age.total_seconds()
        for path in paths:
            with suppress(FileNotFoundError):
                if path.stat().st_mtime <= before:
                    yield path
