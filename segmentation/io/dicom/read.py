"""What a DICOM path means: a file's series, a folder's only series, a SEG or an RTSTRUCT."""

import math
import time
from functools import lru_cache
from pathlib import Path

from segmentation.io.dicom.headers import Header, read_header
from segmentation.io.dicom.pictures import read_picture
from segmentation.io.dicom.rtstruct import StructureSet
from segmentation.io.dicom.seg import Seg
from segmentation.io.dicom.series import Series, group_series
from segmentation.io.errors import FileError, Unusable, file_errors, listed
from segmentation.io.formats import Format, format_of, visible
from segmentation.io.label_maps import LabelMap
from segmentation.io.masks import MaskFile
from segmentation.io.raster import Raster, chosen_channel
from segmentation.volume import Grid


def read(path: Path, channel: int | None) -> Raster:
    picture = _picture_header(path)
    return read_picture(picture) if picture else series_of(path).image(channel)


def channel_count(path: Path) -> int:
    headers = _headers(path) if path.is_dir() else [read_header(path)]
    several = [header for header in headers if header.kind == "image" and len(header.frames) > 1]
    return series_of(path).channel_count if several else 1


def voxel_count(path: Path) -> int:
    if _mask_header(path):
        return 0
    return sum(math.prod(f.shape) for header in series_of(path).headers for f in header.frames)


def open_dicom_mask(path: Path, grid: Grid | None, channel: int | None) -> MaskFile:
    if picture := _picture_header(path):
        chosen_channel(channel, 1)
        return LabelMap(read_picture(picture, as_mask=True))
    header = _mask_header(path)
    if header is None:
        return LabelMap(series_of(path).labels(channel))  # some tools save a mask as images
    chosen_channel(channel, 1)
    return Seg(header, grid) if header.kind == "SEG" else StructureSet(header, grid)


def _picture_header(path: Path) -> Header | None:
    """Of a 2D picture, or of a folder that holds just one."""
    headers = _headers(path) if path.is_dir() else [read_header(path)]
    return headers[0] if len(headers) == 1 and headers[0].is_2d else None


def _mask_header(path: Path) -> Header | None:
    headers = _headers(path) if path.is_dir() else [read_header(path)]
    masks = [header for header in headers if header.kind in ("SEG", "RTSTRUCT")]
    if len(masks) > 1:
        names = listed(header.path.name for header in masks)
        raise Unusable(f"holds several masks ({names}). Name the file that you mean.")
    return masks[0] if masks else None


def _headers(folder: Path) -> list[Header]:
    files = (p for p in visible(folder) if not p.is_dir() and format_of(p) is Format.DICOM)
    return list(map(_header, files))


def _header(path: Path) -> Header:
    try:
        with file_errors(path.name):
            return read_header(path)
    except FileError as error:
        # It may be the first or the last slice, whose absence would not show.
        raise Unusable(f"cannot be read: {error}") from error


def _files_by_series(folder: Path) -> dict[str, list[Path]]:
    """Remembered, so that a folder of a thousand series is not searched a thousand times."""
    changed_ns = folder.stat().st_ctime_ns
    # A folder's clock is coarse: one that changed just now may change again without showing it.
    settled = time.time_ns() - changed_ns > 2 * 10**9
    return (_index if settled else _index.__wrapped__)(folder, changed_ns)


@lru_cache(maxsize=8)
def _index(folder: Path, _version: int) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    for header in _headers(folder):
        files.setdefault(header.series, []).append(header.path)
    return files


def series_of(path: Path) -> Series:
    """The volume that a file belongs to, or a folder's only one."""
    if path.is_dir():
        found = group_series(_headers(path))
        if not found:
            raise Unusable("is a folder with no DICOM image in it. Name the series' own folder.")
        if len(found) > 1:
            choices = listed(f"{s.headers[0].path.name} ({len(s.frames)} slices)" for s in found)
            raise Unusable(
                f"holds {len(found)} series. Name one file of the one you mean: {choices}."
            )
        return found[0]
    header = read_header(path)
    if header.kind == "other":
        raise Unusable(f"is {header.what}, not a 3D image or mask.")
    if header.kind != "image":
        raise Unusable(f"is a segmentation ({header.kind}), not an image.")
    # First in the list, so that it is this file which is kept if the folder holds copies of it.
    siblings = [header, *map(_header, _files_by_series(path.parent).get(header.series, []))]
    return next(series for series in group_series(siblings) if header in series.headers)
