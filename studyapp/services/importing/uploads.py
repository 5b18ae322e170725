"""Receiving files. They arrive in pieces, so that no request is long and a lost one is repeated."""

import errno
import shutil
from functools import partial
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import transaction
from django.utils import timezone

from segmentation.io.archives import MAX_UNPACKED_BYTES
from segmentation.io.roots import is_inside
from studyapp import storage
from studyapp.config.folder import RESERVE_BYTES
from studyapp.errors import Conflict, Refused
from studyapp.models import Export, Import, Study, Upload

PIECE_BYTES = 8 * 2**20
NO_ROOM = "The server's disk has no room for this. Ask the operator to free some space."


def temporary_folder(study_id: int) -> str:
    return f"{storage.study_folder(study_id)}/temporary"


def folder_of(upload: Upload) -> str:
    return f"{temporary_folder(upload.study_id)}/upload-{upload.pk}"


def piece_name(upload: Upload, offset: int) -> str:
    return f"{folder_of(upload)}/pieces/{offset}"


def on_this_disk() -> bool:
    return isinstance(default_storage, FileSystemStorage)


def require_room(size: int) -> None:
    """For what is written to the scratch folder, where the storage does not keep its reserve."""
    if shutil.disk_usage(settings.TEMP_DIR).free < size + RESERVE_BYTES:
        raise Refused(NO_ROOM)


def start_upload(study: Study, kind: str, name: str, size: int) -> Upload:
    if not 0 < size <= MAX_UNPACKED_BYTES:
        most = f"{MAX_UNPACKED_BYTES // 2**30} GB"
        raise Refused(f"An upload may be up to {most}." if size else "The file is empty.")
    if on_this_disk():
        require_room(2 * size)  # as pieces, and unpacked
    return study.uploads.create(kind=kind, name=_name(name), size=size)


def add_piece(upload: Upload, offset: int, data: bytes) -> None:
    """Pieces come in order. One that has already arrived changes nothing."""
    if offset < upload.received:
        return
    if offset != upload.received or offset == upload.size:
        raise Conflict(f"The upload has {upload.received:,} of its {upload.size:,} bytes.")
    if len(data) != (expected := min(PIECE_BYTES, upload.size - offset)):
        raise Refused(f"This piece must have {expected:,} bytes, but has {len(data):,}.")
    try:
        storage.put(piece_name(upload, offset), data)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise Refused(NO_ROOM) from error
        raise
    upload.received = offset + len(data)
    row = Upload.objects.filter(pk=upload.pk)
    row.filter(received=offset).update(received=upload.received, touched_at=timezone.now())


def upload_zip(study: Study, name: str, size: int, file: IO[bytes]) -> Upload:
    upload = start_upload(study, Upload.Kind.ZIP, name, size)
    for offset in range(0, size, PIECE_BYTES):
        add_piece(upload, offset, file.read(PIECE_BYTES))
    return upload


def import_roots() -> list[Path]:
    return [Path(root) for root in settings.IMPORT_ROOTS]


def server_files(study: Study, path: str, *, confined: bool = True) -> Upload:
    """A folder, manifest or zip file that is already on the server."""
    place = checked_place(path, confined=confined)
    return study.uploads.create(
        kind=Upload.Kind.SERVER,
        name=_name(place.resolve().name),
        path=str(place),
        confined=confined,
    )


def given_files(study: Study, upload: Upload | None, path: str) -> Upload:
    if bool(upload) == bool(path):
        raise Refused("Give either uploaded files or a path on the server.")
    return upload or server_files(study, path)


def checked_place(path: str, *, confined: bool = True) -> Path:
    if not path.isprintable():
        raise Refused("The path must be one line of visible characters.")
    place = Path(path).absolute()
    if confined:
        if not (roots := import_roots()):
            raise Refused("This site imports from no server folder. Upload the files instead.")
        # Before anything else, so that no message tells what exists outside the roots.
        if not is_inside(place, roots):
            allowed = ", ".join(map(str, roots))
            raise Refused(f"{path} lies outside the folders that may be imported from: {allowed}.")
    try:
        place.stat()
    except OSError as error:
        raise Refused(f"{path} cannot be read: {str(error.strerror).lower()}.") from error
    return place


def require_unused(upload: Upload) -> None:
    if upload.received < upload.size:
        raise Conflict(f"Only {upload.received:,} of {upload.size:,} bytes have been uploaded.")
    if in_use(upload):
        raise Conflict("These files are already in use. Upload them again.")


def in_use(upload: Upload) -> bool:
    return any(model.objects.filter(upload=upload).exists() for model in (Import, Export))


def touch(upload: Upload) -> None:
    Upload.objects.filter(pk=upload.pk).update(touched_at=timezone.now())


@transaction.atomic
def cancel_upload(upload: Upload) -> None:
    if in_use(upload):
        raise Conflict("An import or export is using this upload. Discard that instead.")
    remove_upload(upload)


def remove_upload(upload: Upload) -> None:
    transaction.on_commit(partial(storage.remove_folder, folder_of(upload)), robust=True)
    Upload.objects.filter(pk=upload.pk).delete()


def printable(text: str) -> str:
    """File names and damaged headers may hold what no database stores as text."""
    return "".join(filter(str.isprintable, text))


def _name(name: str) -> str:
    return printable(name)[:200] or "Files"
