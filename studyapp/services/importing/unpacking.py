"""An upload's files as a folder on this worker's disk, wherever the site stores them."""

import json
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from django.core.files.base import File
from django.core.files.storage import default_storage

from segmentation.io.archives import MAX_ENTRIES, extract_zip, safe_path
from segmentation.progress import Progress
from studyapp import storage
from studyapp.errors import Refused
from studyapp.models import Upload
from studyapp.services.importing import uploads

_BLOCK_BYTES = 2**20
_UNPACKED, _FETCHED = "unpacked", "fetched"
_DAMAGED = "The upload is damaged. Choose the folder and upload it again."


@dataclass(frozen=True)
class Files:
    """Nothing outside `roots` may be read. `file` is set if the user named a manifest or mask."""

    folder: Path
    roots: list[Path] | None
    file: Path | None = None


def unpack(upload: Upload, scratch: Path, progress: Progress) -> Files:
    """Unpack it unless that is done, and leave the files where every worker finds them."""
    if upload.top or _read_in_place(upload):
        return local_files(upload, scratch)
    top = _unpacked_here(upload, scratch, progress)
    name = upload.name.removesuffix(".zip") if top == scratch / _UNPACKED else top.name
    upload.top = re.sub(r"[^\w -]+", "_", name)[:60].strip() or "files"
    stored = _stored_folder(upload)
    storage.remove_folder(stored)
    if uploads.on_this_disk():
        target = Path(default_storage.path(stored))
        target.parent.mkdir(parents=True, exist_ok=True)
        top = Path(shutil.move(top, target))
    else:
        (scratch / _FETCHED).mkdir(exist_ok=True)
        top = top.rename(scratch / _FETCHED / upload.top)
        paths = [path for path in top.rglob("*") if path.is_file()]
        for done, path in enumerate(paths):
            progress(done, len(paths), "Storing the files")
            with path.open("rb") as file:
                default_storage.save(f"{stored}/{path.relative_to(top).as_posix()}", File(file))
    if not Upload.objects.filter(pk=upload.pk).update(top=upload.top):
        storage.remove_folder(uploads.folder_of(upload))
        raise Refused("The upload has been discarded.")
    storage.remove_folder(f"{uploads.folder_of(upload)}/pieces")
    return Files(top, [top])


def local_files(upload: Upload, scratch: Path, names: Iterable[str] | None = None) -> Files:
    """`names` are the files needed, from the folder; from a bucket, only those are fetched."""
    if _read_in_place(upload):
        # Checked again: the operator may have changed the roots, or this host may lack the folder.
        place = uploads.checked_place(upload.path, confined=upload.confined)
        roots = uploads.import_roots() if upload.confined else None
        return Files(place, roots) if place.is_dir() else Files(place.parent, roots, place)
    stored = _stored_folder(upload)
    if uploads.on_this_disk():
        folder = Path(default_storage.path(stored))
    else:
        folder = scratch / _FETCHED / upload.top
        every = (file.name.removeprefix(f"{stored}/") for file in storage.files_in(stored))
        for name in every if names is None else names:
            if (path := safe_path(folder, name)) and not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                with default_storage.open(f"{stored}/{name}") as file, path.open("wb") as copy:
                    shutil.copyfileobj(file, copy, _BLOCK_BYTES)
    return Files(folder, [folder])


def put_file(upload: Upload, name: str, content: IO[bytes]) -> None:
    """Add a file to an unpacked upload, or overwrite one. `name` is its path from the folder."""
    if (path := safe_path(Path(), name)) is None:
        raise Refused(f"The name {name!r} is that of a hidden file. Rename it.")
    default_storage.save(f"{_stored_folder(upload)}/{path.as_posix()}", File(content))


def holds_folder(upload: Upload, name: str) -> bool:
    below = f"{_stored_folder(upload)}/{name}/"
    return any(file.name.startswith(below) for file in storage.files_in(_stored_folder(upload)))


def is_fetched(upload: Upload) -> bool:
    return not (_read_in_place(upload) or uploads.on_this_disk())


def _read_in_place(upload: Upload) -> bool:
    return upload.kind == Upload.Kind.SERVER and not upload.path.lower().endswith(".zip")


def _stored_folder(upload: Upload) -> str:
    return f"{uploads.folder_of(upload)}/files/{upload.top}"


def _unpacked_here(upload: Upload, scratch: Path, progress: Progress) -> Path:
    folder = scratch / _UNPACKED
    if upload.kind == Upload.Kind.SERVER:
        archive = uploads.checked_place(upload.path, confined=upload.confined)
        return extract_zip(archive, folder, progress)
    uploads.require_room(upload.size)
    pieces = _Pieces(upload, progress)
    if upload.kind == Upload.Kind.FOLDER:
        _split(pieces, folder)
        return folder
    archive = scratch / "The zip file"  # as messages will call it
    with archive.open("wb") as file:
        pieces.copy(upload.size, file)
    try:
        return extract_zip(archive, folder, progress)
    finally:
        archive.unlink()


class _Pieces:
    """The upload's bytes in order, one piece in memory at a time."""

    def __init__(self, upload: Upload, progress: Progress) -> None:
        self._upload, self._progress = upload, progress
        self._offset = 0
        self._rest = memoryview(b"")

    def line(self, most: int) -> bytes:
        line = b""
        while len(line) < most:
            start, found, _ = bytes(self._filled()).partition(b"\n")
            line, self._rest = line + start, self._rest[len(start) + len(found) :]
            if found:
                return line
        raise Refused(f"The folder holds more than {MAX_ENTRIES:,} files. Import it in parts.")

    def copy(self, size: int, file: IO[bytes] | None) -> None:
        while size:
            block = self._filled()[:size]
            if file:
                file.write(block)
            size, self._rest = size - len(block), self._rest[len(block) :]

    def _filled(self) -> memoryview:
        if not self._rest:
            if self._offset >= self._upload.size:
                raise Refused(_DAMAGED)
            self._progress(self._offset, self._upload.size, "Unpacking")
            self._rest = memoryview(storage.get(uploads.piece_name(self._upload, self._offset)))
            self._offset += len(self._rest)
        return self._rest


def _split(pieces: _Pieces, folder: Path) -> None:
    listing = _listing(pieces.line(256 * MAX_ENTRIES))
    folder.mkdir()
    for name, path, size in [(name, safe_path(folder, name), size) for name, size in listing]:
        if path is None:
            pieces.copy(size, None)
            continue
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                pieces.copy(size, file)
        except (FileExistsError, NotADirectoryError) as error:
            raise Refused(f"The upload holds {name} twice.") from error


def _listing(line: bytes) -> list[tuple[str, int]]:
    try:
        listing = [(name.encode().decode(), int(size)) for name, size in json.loads(line)]
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise Refused(_DAMAGED) from error
    if any(size < 0 for _, size in listing):
        raise Refused(_DAMAGED)
    if len(listing) > MAX_ENTRIES:
        raise Refused(f"The folder holds more than {MAX_ENTRIES:,} files. Import it in parts.")
    return listing
