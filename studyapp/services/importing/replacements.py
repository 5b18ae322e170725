"""Replacing one file of an upload, so that a fault in it does not cost the whole upload."""

import posixpath
import secrets
from pathlib import PureWindowsPath
from typing import IO

from django.db import transaction

from segmentation.io.formats import Format
from segmentation.manifest import is_image_row
from studyapp.errors import Refused
from studyapp.models import Import, Upload
from studyapp.queries.importing.manifests import Cells
from studyapp.services.importing.imports import forget_check, hold
from studyapp.services.importing.unpacking import holds_folder, put_file
from studyapp.services.importing.uploads import printable

# Of the formats that keep their voxels in a second file.
_HEADERS = (".mhd", ".nhdr", ".hdr")


def replace_file(import_: Import, row: int, name: str, content: IO[bytes]) -> None:
    """Every row that names this row's file gets the new one.

    A slice of a series, or the data beside a header, joins that folder under its own name.
    """
    with transaction.atomic():
        upload = hold(import_)
    if not upload.top:
        raise Refused(
            "These files are read where they lie. Replace it on the server, and check again."
        )
    if not (cells := dict(import_.rows).get(row)):
        raise Refused(f"The manifest has no row {row}.")
    old, name = cells.get("file", ""), printable(PureWindowsPath(name).name)
    folder = _folder_for(upload, cells, name)
    new = posixpath.join(f"replaced-{secrets.token_hex(4)}" if folder is None else folder, name)
    put_file(upload, new, content)
    with transaction.atomic():
        hold(import_)
        for number, other in import_.rows if folder is None or _is_header(name) else []:
            if number == row or (old and other.get("file") == old):
                other["file"] = new
        forget_check(import_)


def _folder_for(upload: Upload, cells: Cells, name: str) -> str | None:
    """The folder of the series or header that a file of this name is a part of, if it is."""
    old = PureWindowsPath(cells.get("file", ""))
    if is_image_row(cells) and old.name and not (_is_volume(old.name) or _is_volume(name)):
        return (old if holds_folder(upload, old.as_posix()) else old.parent).as_posix()
    return old.parent.as_posix() if _is_header(old.name) and _is_part(name) else None


def _is_volume(name: str) -> bool:
    return any(name.lower().endswith(kind.value) for kind in Format if kind is not Format.DICOM)


def _is_header(name: str) -> bool:
    return name.lower().endswith(_HEADERS)


def _is_part(name: str) -> bool:
    return name.lower().endswith((*_HEADERS, ".raw", ".zraw", ".raw.gz", ".img", ".img.gz"))
