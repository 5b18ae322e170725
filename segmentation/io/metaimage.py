"""MetaImage: .mha, and .mhd with its data file.

Read here and not by ITK, which returns wrong voxels without an error when compressed data is
damaged, and opens whatever data file the header names, within the allowed folders or not.
"""

import io
import math
import os
import re
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from zlib_ng import zlib_ng

from segmentation.io.errors import Unusable
from segmentation.io.raster import (
    LPS_TO_RAS,
    MAX_HEADER_BYTES,
    Raster,
    affine_from,
    check_length,
    count_channels,
    read_voxels,
    volume_shape,
)
from segmentation.volume import Scan

_TYPES = {
    "MET_CHAR": "i1",
    "MET_UCHAR": "u1",
    "MET_SHORT": "i2",
    "MET_USHORT": "u2",
    "MET_INT": "i4",
    "MET_UINT": "u4",
    "MET_LONG": "i4",
    "MET_ULONG": "u4",
    "MET_LONG_LONG": "i8",
    "MET_ULONG_LONG": "u8",
    "MET_FLOAT": "f4",
    "MET_DOUBLE": "f8",
}
_SYNONYMS = {
    "Position": "Offset",
    "Origin": "Offset",
    "Rotation": "TransformMatrix",
    "Orientation": "TransformMatrix",
    "ElementByteOrderMSB": "BinaryDataByteOrderMSB",
}


class _Inflating(io.RawIOBase):
    """A zlib stream as a file. The libraries have one only for gzip."""

    _STEP_BYTES = 2**16  # small enough to be allocated from memory that is already in use

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._inflater = zlib_ng.decompressobj()

    def readinto(self, buffer: Any) -> int:
        space, filled = memoryview(buffer), 0
        while filled < len(space) and not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._file.read(self._STEP_BYTES // 4)
            data = self._inflater.decompress(packed, min(len(space) - filled, self._STEP_BYTES))
            if not packed and not data:
                raise EOFError
            space[filled : filled + len(data)] = data
            filled += len(data)
        return filled


def read(path: Path, channel: int | None) -> Raster:
    header, offset = _header(path)
    sizes, per_voxel = _sizes(header)
    shape = volume_shape([*sizes, per_voxel] if per_voxel > 1 and len(sizes) > 2 else sizes)
    if header["ElementType"] not in _TYPES or not _is_true(header.get("BinaryData", "True")):
        raise Unusable(f"does not hold binary numbers (its type is {header['ElementType']}).")
    order = ">" if _is_true(header.get("BinaryDataByteOrderMSB", "")) else "<"
    dtype = np.dtype(order + _TYPES[header["ElementType"]])
    length = math.prod(shape) * dtype.itemsize

    source = _data_file(path, header)
    skip = int(header.get("HeaderSize", 0))
    with source.open("rb") as file:
        if skip == -1:
            file.seek(-length, os.SEEK_END)
        else:
            file.seek(skip or (offset if source == path else 0))
        compressed = _is_true(header.get("CompressedData", ""))
        check_length(file, length, deflated=compressed)
        stored = read_voxels(_Inflating(file) if compressed else file, (per_voxel, *sizes), dtype)
    array = np.moveaxis(stored, 0, -1).reshape(shape, order="F")
    if array.ndim == 4 and channel is not None:
        array = array[..., channel]

    def numbers(key: str, default: object) -> list[float]:
        return list(np.array(header[key].split() if key in header else default, float).ravel())

    rank = len(sizes)
    spacing = numbers("ElementSpacing" if "ElementSpacing" in header else "ElementSize", [1] * 3)
    directions = np.reshape(numbers("TransformMatrix", np.eye(rank)), (rank, rank))[:3, :3]
    affine = affine_from(directions * np.c_[spacing[:3]], numbers("Offset", [0] * 3)[:3])
    oriented = "TransformMatrix" in header or header.get("AnatomicalOrientation") == "RAI"
    return Raster(array, LPS_TO_RAS @ affine, scan=Scan(oriented=oriented))


def channel_count(path: Path) -> int:
    sizes, per_voxel = _sizes(_header(path)[0])
    return count_channels([*sizes, per_voxel]) if len(sizes) > 2 else 1


def voxel_count(path: Path) -> int:
    sizes, per_voxel = _sizes(_header(path)[0])
    return math.prod(sizes) * per_voxel


def data_file(path: Path) -> Path:
    return _data_file(path, _header(path)[0])


def _header(path: Path) -> tuple[dict[str, str], int]:
    """The fields, and where they end. ElementDataFile is always the last."""
    header: dict[str, str] = {}
    with path.open("rb") as file:
        while "ElementDataFile" not in header and file.tell() < MAX_HEADER_BYTES:
            line = file.readline(MAX_HEADER_BYTES)
            if not line:
                break
            key, _, value = map(str.strip, os.fsdecode(line).partition("="))
            header[_SYNONYMS.get(key, key)] = value
        offset = file.tell()
    if missing := [k for k in ("DimSize", "ElementType", "ElementDataFile") if k not in header]:
        raise Unusable(f'is not a whole MetaImage file: its header has no "{missing[0]}" line.')
    return header, offset


def _sizes(header: dict[str, str]) -> tuple[list[int], int]:
    """Along each axis, and the number of values in each voxel."""
    sizes = [int(size) for size in header["DimSize"].split()]
    return sizes, int(header.get("ElementNumberOfChannels", 1))


def _data_file(path: Path, header: dict[str, str]) -> Path:
    name = header["ElementDataFile"]
    if name.startswith("LIST") or re.search(r"%\d*d", name):
        raise Unusable("keeps its voxels in several files. Save it as one .mha file.")
    return path if name.upper() == "LOCAL" else path.parent / name


def _is_true(value: str) -> bool:
    return value[:1] in ("T", "t", "1")
