"""Stored files in a folder. `bucket.Bucket` offers the same for S3."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from django.core.files import File
from django.core.files.storage import FileSystemStorage

from studyapp.config.durable import once_closed, replacing

# The database usually shares this disk, and no import may take the room that ratings need.
RESERVE_BYTES = 64 * 2**20


class StoredFile(NamedTuple):
    name: str
    size: int
    modified: datetime


def _raise_unless_gone(error: OSError) -> None:
    """A folder that cannot be read must not pass as empty."""
    if not isinstance(error, FileNotFoundError):
        raise error


class Folder(FileSystemStorage):
    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        """A file is replaced, as in a bucket, rather than saved under another name."""
        return name

    def _save(self, name: str, content: "File[Any]") -> str:
        path = Path(self.path(name))
        with replacing(path) as file:
            if shutil.disk_usage(path.parent).free < RESERVE_BYTES + content.size:
                raise OSError(errno.ENOSPC, "The disk that holds the site's files is full")
            file.writelines(content.chunks(2**20))
        return name

    def delete(self, name: str) -> None:
        once_closed(partial(super().delete, name))

    def walk(self, folder: str) -> Iterator[StoredFile]:
        for parent, _, names in os.walk(self.path(folder), onerror=_raise_unless_gone):
            prefix = Path(parent).relative_to(self.location).as_posix()
            for name in names:
                with suppress(FileNotFoundError):
                    status = os.stat(f"{parent}/{name}")  # noqa: PTH116 - quicker than a Path
                    modified = datetime.fromtimestamp(status.st_mtime, UTC)
                    yield StoredFile(f"{prefix}/{name}", status.st_size, modified)

    def remove_folder(self, folder: str) -> None:
        """Removes all that it can, and then raises OSError if a file has stayed."""
        shutil.rmtree(self.path(folder), ignore_errors=True)
        if left := [file.name for file in self.walk(folder)]:
            for name in left:
                self.delete(name)
            shutil.rmtree(self.path(folder), ignore_errors=True)
