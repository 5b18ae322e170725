"""Files that are whole or absent, even after a power cut."""

import errno
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

# Windows neither replaces nor deletes a file that a request, or a virus scanner, has open.
OPEN_FILE_PAUSES = (0.05, 0.2, 0.5, 1, 2) if sys.platform == "win32" else ()


def once_closed(change: Callable[[], object]) -> None:
    for seconds in OPEN_FILE_PAUSES:
        with suppress(PermissionError):
            change()
            return
        time.sleep(seconds)
    change()


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write a file that only its owner can read. It takes its name once it is on the disk."""
    _make_folder(path.parent)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name[:64]}.", suffix=".partial")
    try:
        with os.fdopen(handle, "w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        once_closed(partial(Path(name).replace, path))
    finally:
        Path(name).unlink(missing_ok=True)
    _sync_folder(path.parent)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        _sync_folder(folder.parent)


def _sync_folder(folder: Path) -> None:
    if sys.platform != "win32":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        except OSError as error:
            if error.errno != errno.EINVAL:  # Some network shares cannot sync a folder.
                raise
        finally:
            os.close(handle)
