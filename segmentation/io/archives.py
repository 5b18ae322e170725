"""Unpacking a zip file from a stranger: only plain files, only into its own folder."""

import io
import shutil
import stat
import zipfile
from pathlib import Path, PureWindowsPath

from segmentation.errors import SegmentationError
from segmentation.io.errors import Unusable, file_errors
from segmentation.progress import Progress

MAX_ENTRIES = 500_000
MAX_UNPACKED_BYTES = 200 * 2**30
MAX_DEPTH = 32

_MAX_DIRECTORY_BYTES = 256 * MAX_ENTRIES
_SPARE_BYTES = 256 * 2**20  # the database shares the disk, and must always be able to write
_LITTER = ("__macosx", "thumbs.db", "desktop.ini")


def safe_path(folder: Path, name: str) -> Path | None:
    """Where a file of this relative name belongs; None for what operating systems leave about."""
    relative = PureWindowsPath(name)  # splits at both kinds of slash, and knows drives
    if relative.anchor or ".." in relative.parts or "\0" in name:
        raise SegmentationError(f"The name {name!r} points outside its folder.")
    if len(relative.parts) > MAX_DEPTH or any(len(part.encode()) > 255 for part in relative.parts):
        raise SegmentationError(f"The name {name[:80]!r} is too long, or nested too deeply.")
    if not relative.parts or any(p[0] == "." or p.lower() in _LITTER for p in relative.parts):
        return None
    path = folder.joinpath(*relative.parts)
    if not path.is_relative_to(folder):  # on Windows, a later part such as "C:" starts anew
        raise SegmentationError(f"The name {name!r} points outside its folder.")
    return path


def extract_zip(archive: Path, folder: Path, progress: Progress | None = None) -> Path:
    """Unpack into a new or empty folder, and return the folder in which the content starts.

    Names and limits are checked before anything is written. A failure leaves nothing behind.
    """
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty")
    with file_errors(archive.name):
        file = _BoundedFile(io.FileIO(archive))
    try:
        with file:
            with file_errors(archive.name):
                zipped = _open(file)
                entries = _plan(zipped, folder)
            for done, (path, entry) in enumerate(entries.items()):
                if progress:
                    progress(done, len(entries), "Unpacking")
                with file_errors(f"{entry.filename} in {archive.name}"):
                    _unpack(zipped, entry, path)
    except BaseException:
        shutil.rmtree(folder)
        raise
    while len(inside := list(folder.iterdir())) == 1 and inside[0].is_dir():
        folder = inside[0]
    return folder


class _BoundedFile(io.BufferedReader):
    """ZipFile loads its whole directory in one read, whatever size the archive declares for it."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > _MAX_DIRECTORY_BYTES:
            raise Unusable(f"holds more than {MAX_ENTRIES:,} files. Import it in parts.")
        return super().read(size)


def _open(file: _BoundedFile) -> zipfile.ZipFile:
    if not zipfile.is_zipfile(file):
        raise Unusable("is not a zip file, or is cut short. Zip the folder again.")
    return zipfile.ZipFile(file)


def _plan(zipped: zipfile.ZipFile, folder: Path) -> dict[Path, zipfile.ZipInfo]:
    if len(zipped.infolist()) > MAX_ENTRIES:
        raise Unusable(f"holds more than {MAX_ENTRIES:,} files. Import it in parts.")
    entries: dict[Path, zipfile.ZipInfo] = {}
    for entry in zipped.infolist():
        path = safe_path(folder, _name(entry))
        if path is None or entry.filename.endswith(("/", "\\")):
            continue
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise Unusable(f"holds a link, {entry.filename}. Zip the file itself.")
        if entry.flag_bits & 1:
            raise Unusable("is protected by a password. Zip the folder again without one.")
        # Python inflates bzip2 and LZMA without a bound, whatever size the entry declares.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Unusable("uses an unusual compression. Zip the folder again with Deflate.")
        if entries.setdefault(path, entry) is not entry:
            raise Unusable(f"holds {entry.filename} twice.")
    if not entries:
        raise Unusable("holds no files.")
    size = sum(entry.file_size for entry in entries.values())
    room = min(MAX_UNPACKED_BYTES, shutil.disk_usage(folder).free - _SPARE_BYTES)
    if size > room:
        limit = "the limit is" if room == MAX_UNPACKED_BYTES else "the disk has room for"
        raise Unusable(
            f"unpacks to {size / 2**30:,.1f} GB, and {limit} {max(room, 0) / 2**30:,.1f} GB."
        )
    return entries


def _name(entry: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without saying so, and zipfile then assumes a DOS code page."""
    if entry.flag_bits & 0x800 or entry.filename.isascii():
        return entry.filename
    try:
        return entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename


def _unpack(zipped: zipfile.ZipFile, entry: zipfile.ZipInfo, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # zipfile yields no more than the declared size, and compares the checksum.
        with zipped.open(entry) as source, path.open("xb") as target:
            shutil.copyfileobj(source, target, 2**20)
    except OSError as error:
        raise Unusable(f"cannot be unpacked: {str(error.strerror or error).lower()}.") from error
