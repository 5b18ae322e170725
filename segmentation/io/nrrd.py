"""NRRD, with its header attached or not, and 3D Slicer's .seg.nrrd.

pynrrd parses the header. The voxels are read here: it takes several times as long over them, and
neither it nor ITK lets their size and their data file be checked first.
"""

import bz2
import io
import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import nrrd  # type: ignore[import-untyped]
import numpy as np
from numpy.typing import NDArray
from zlib_ng import gzip_ng

from segmentation.io.errors import Unusable
from segmentation.io.raster import (
    MAX_HEADER_BYTES,
    Raster,
    Segment,
    affine_from,
    check_length,
    check_size,
    count_channels,
    read_voxels,
    volume_shape,
)
from segmentation.volume import Scan

Header = dict[str, Any]

_TYPES = {
    name: code
    for code, names in {
        "i1": "signed char,int8",
        "u1": "uchar,unsigned char,uint8",
        "i2": "short,short int,signed short,signed short int,int16",
        "u2": "ushort,unsigned short,unsigned short int,uint16",
        "i4": "int,signed int,int32",
        "u4": "uint,unsigned int,uint32",
        "i8": "longlong,long long,long long int,signed long long,signed long long int,int64",
        "u8": "ulonglong,unsigned long long,unsigned long long int,uint64",
        "f4": "float",
        "f8": "double",
    }.items()
    for name in names.split(",")
}
_OPENERS: dict[str, Callable[[BinaryIO], Any]] = {
    "raw": lambda file: file,
    **dict.fromkeys(("gzip", "gz"), lambda file: gzip_ng.GzipNGFile(fileobj=file, mode="rb")),
    **dict.fromkeys(("bzip2", "bz2"), bz2.BZ2File),
}
_SIGNS = {"ras": (1, 1, 1), "las": (-1, 1, 1), "lps": (-1, -1, 1)}
_MM_PER_UNIT = {"m": 1000.0, "cm": 10.0, "um": 0.001, "µm": 0.001, "microns": 0.001}


def read(path: Path, channel: int | None) -> Raster:
    header, offset = _header(path)
    sizes, order = [int(size) for size in header["sizes"]], _axis_order(header)
    segments = _segments(header)
    check_size(sizes)
    shape = volume_shape([sizes[axis] for axis in order[: 3 if segments else None]])
    affine, oriented = _position(header, order[:3], segmented=bool(segments))
    source = _data_file(path, header)
    with source.open("rb") as file:
        file.seek(offset if source == path else 0)
        array = _voxels(file, header, sizes).transpose(order).reshape(*shape[:3], -1)
    if array.shape[3] == 1 or (channel is not None and not segments):
        array = array[..., channel or 0]
    return Raster(array, affine, segments=segments, scan=Scan(oriented=oriented))


def channel_count(path: Path) -> int:
    header, _ = _header(path)
    sizes = [header["sizes"][axis] for axis in _axis_order(header)]
    return 1 if _segments(header) else count_channels(sizes)


def voxel_count(path: Path) -> int:
    return math.prod(map(int, _header(path)[0]["sizes"]))


def data_file(path: Path) -> Path:
    return _data_file(path, _header(path)[0])


def _header(path: Path) -> tuple[Header, int]:
    """The fields, and where they end."""
    block = bytearray()
    with path.open("rb") as file:
        while (line := file.readline(MAX_HEADER_BYTES)).strip() and len(block) < MAX_HEADER_BYTES:
            block += line
        offset = file.tell()
    if not block.startswith(b"NRRD"):
        raise Unusable("is not a NRRD file, although it is named like one.")
    # Given bytes, pynrrd drops every letter beyond ASCII from a segment's name.
    fields = nrrd.read_header(io.StringIO(block.decode(errors="replace")))
    header = {key.replace(" ", ""): value for key, value in fields.items()}
    if missing := [key for key in ("sizes", "type", "encoding") if key not in header]:
        raise Unusable(f'is damaged: its header has no "{missing[0]}" line.')
    return header, offset


def _data_file(path: Path, header: Header) -> Path:
    name = header.get("datafile", path.name)
    if name.startswith("LIST") or re.search(r"%\d*d.* \d", name):
        raise Unusable("keeps its voxels in several files. Save it as one .nrrd file.")
    return Path(path.parent, name)


def _segments(header: Header) -> tuple[Segment, ...]:
    numbers = sorted(int(m[1]) for key in header if (m := re.fullmatch(r"Segment(\d+)_Name", key)))
    # Before Slicer 4.11 every segment had a layer to itself, and the header did not say so.
    return tuple(
        Segment(
            header[f"Segment{number}_Name"],
            int(header.get(f"Segment{number}_LabelValue", 1)),
            int(header.get(f"Segment{number}_Layer", number)),
        )
        for number in numbers
    )


def _axis_order(header: Header) -> list[int]:
    """Axes without a direction (layers, time) go last, wherever the file has them."""
    return sorted(range(len(header["sizes"])), key=lambda axis: _direction(header, axis) is None)


def _direction(header: Header, axis: int) -> NDArray[np.float64] | None:
    if "spacedirections" not in header:
        return None
    direction = np.asarray(header["spacedirections"][axis], dtype=np.float64)
    return None if np.isnan(direction).all() or not direction[:3].any() else direction[:3]


def _position(
    header: Header, axes: list[int], *, segmented: bool
) -> tuple[NDArray[np.float64], bool]:
    """The affine, and whether the file says where the patient's sides are."""
    directions: Any = [_direction(header, axis) for axis in axes]
    if "spacedirections" not in header:
        directions = np.diag(header.get("spacings", np.ones(3))[:3])
    elif any(direction is None for direction in directions):
        raise Unusable("has fewer than three axes in space, so it is not a 3D image or mask.")
    space = header.get("space", "").lower().removesuffix("-time")
    signs = _SIGNS.get("".join(w[:1] for w in space.split("-")) if "-" in space else space[:3])
    unit_mm = _MM_PER_UNIT.get(header.get("spaceunits", ["mm"])[0], 1.0)
    affine = affine_from(directions, header.get("spaceorigin", np.zeros(3))[:3])
    if segmented and header.get("spacedimension") == 4:
        # Early Slicer wrote its own RAS coordinates, and kept the origin of the uncropped image.
        signs, extent = _SIGNS["ras"], header.get("Segmentation_Extent", "0 0 0 0 0 0").split()
        affine = affine @ affine_from(np.eye(3), extent[::2])
    affine[:3] *= unit_mm * np.array(signs or _SIGNS["lps"])[:, None]  # LPS is what ITK assumes
    return affine, bool(signs)


def _voxels(file: BinaryIO, header: Header, sizes: list[int]) -> NDArray[Any]:
    code = _TYPES.get(header["type"].removesuffix("_t"))
    if code is None:
        raise Unusable(f'holds voxels of type "{header["type"]}", which are not numbers.')
    dtype = np.dtype((">" if header.get("endian") == "big" else "<") + code)
    encoding, skip = header["encoding"].lower(), int(header.get("byteskip", 0))
    for _ in range(int(header.get("lineskip", 0))):
        if not file.readline():
            raise EOFError
    if encoding in ("ascii", "text", "txt"):
        return np.array(file.read().split(), dtype=code).reshape(sizes, order="F")
    if encoding not in _OPENERS:
        raise Unusable(f'is encoded as "{encoding}". Save it as raw or gzip.')
    length, start = math.prod(sizes) * dtype.itemsize, file.tell()
    if not encoding.startswith("bz"):
        check_length(file, length, deflated=encoding != "raw")
    if skip == -1:  # the voxels are the last bytes, after any inflating
        skip = _length_of(_OPENERS[encoding](file), length + MAX_HEADER_BYTES) - length
        file.seek(start)
    if skip < 0:
        raise EOFError
    stream = _OPENERS[encoding](file)
    if skip:
        stream.seek(skip, os.SEEK_CUR)
    return read_voxels(stream, sizes, dtype)


def _length_of(stream: Any, most: int) -> int:
    length = 0
    while piece := stream.read(2**20):
        if (length := length + len(piece)) > most:
            raise Unusable("holds far more data than its header describes.")
    return length
