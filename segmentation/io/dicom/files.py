"""Opening DICOM files with pydicom, and noticing the damage that it lets pass."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pydicom import Dataset, config, dcmread, uid
from pydicom.pixels.utils import get_expected_length

from segmentation.io.errors import Unusable

UNDEFINED_LENGTH = 0xFFFFFFFF

# By whether VRs are implicit, and whether numbers are little-endian.
_UNCOMPRESSED = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}


class _Leniency:
    """pydicom's switch serves the whole process, so the first of several reads at once turns it,
    and the last turns it back."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reads = 0
        self._restore = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._reads:
                self._restore.enter_context(config.disable_value_validation())
                self._restore.enter_context(warnings.catch_warnings())
                warnings.filterwarnings("ignore", module="pydicom|highdicom")
            self._reads += 1

    def __exit__(self, *_error: object) -> None:
        with self._lock:
            self._reads -= 1
            if not self._reads:
                self._restore.close()


_leniency = _Leniency()


@contextmanager
def without_validation() -> Iterator[None]:
    """Use datasets only within this: pydicom converts a value when it is first asked for.

    Scanners break the rules for names and UIDs all the time, harmlessly, and pydicom's warnings
    would copy those values into the log.
    """
    with _leniency:
        yield


class _BoundedFile(io.BufferedReader):
    """Allocates no more than the file holds, whatever length a damaged element declares."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(str(path)))
        self._size = path.stat().st_size

    def read(self, size: int | None = -1, /) -> bytes:
        return io.BufferedReader.read(self, size if size is None or size < self._size else -1)


def read_dataset(path: Path) -> Dataset:
    with _BoundedFile(path) as file:
        return _parsed(file, stop_before_pixels=False)


def read_start(path: Path) -> Dataset:
    """All that comes before the pixels."""
    with _BoundedFile(path) as file:
        dataset = _parsed(file, stop_before_pixels=True)
        following = file.read(4)
    deflated = dataset.file_meta.TransferSyntaxUID == uid.DeflatedExplicitVRLittleEndian
    # pydicom returns the start of a file that was cut short as if it were whole.
    if not following and not deflated and is_picture(dataset):
        raise EOFError
    return dataset


def read_with_pixels(path: Path) -> Dataset:
    """A dataset whose pixels are whole, and whose transfer syntax tells how they are stored."""
    dataset = read_dataset(path)
    keywords = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
    stored: Any = next((dataset.get_item(k) for k in keywords if k in dataset), None)
    if stored is None:
        raise EOFError
    syntax = dataset.file_meta.TransferSyntaxUID
    declared_compressed = syntax.is_transfer_syntax and syntax.is_compressed
    if stored.length == UNDEFINED_LENGTH:
        if not declared_compressed:
            raise Unusable(
                "has compressed pixels, but its header does not name the compression. "
                "Export it again."
            )
    elif len(stored.value or b"") >= get_expected_length(dataset):
        dataset.file_meta.TransferSyntaxUID = _uncompressed_syntax(dataset)
    elif not declared_compressed:
        raise EOFError
    return dataset


def _parsed(file: _BoundedFile, *, stop_before_pixels: bool) -> Dataset:
    dataset = dcmread(file, force=True, stop_before_pixels=stop_before_pixels)
    if "SeriesInstanceUID" not in dataset and "DirectoryRecordSequence" not in dataset:
        raise EOFError
    if not dataset.file_meta.get("TransferSyntaxUID"):
        dataset.file_meta.TransferSyntaxUID = _uncompressed_syntax(dataset)
    return dataset


def _uncompressed_syntax(dataset: Any) -> uid.UID:
    """As pydicom found the file to be written."""
    return _UNCOMPRESSED[dataset.original_encoding]


def text(dataset: Any, keyword: str) -> str:
    found = dataset.get(keyword)
    return "" if found is None else str(found)


def items(dataset: Any, *keywords: str) -> list[Any]:
    """The items of a sequence within a sequence, and so on. An absent one has none."""
    found = [dataset]
    for keyword in keywords:
        found = [item for parent in found for item in parent.get(keyword) or []]
    return found


def storage(dataset: Any) -> str:
    """What kind of object it is, in the standard's words."""
    kind = text(dataset, "SOPClassUID") or text(dataset.file_meta, "MediaStorageSOPClassUID")
    return uid.UID(kind).name


def is_picture(dataset: Any) -> bool:
    return "Image Storage" in (name := storage(dataset)) or name == "Segmentation Storage"
