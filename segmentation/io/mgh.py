"""FreeSurfer's .mgh and .mgz. nibabel reads the header."""

import math
from pathlib import Path
from typing import Any

from nibabel.freesurfer.mghformat import DATA_OFFSET, MGHHeader

from segmentation.io.errors import Unusable
from segmentation.io.nifti import inflating
from segmentation.io.raster import Raster, count_channels, read_channel
from segmentation.volume import Scan


def read(path: Path, channel: int | None) -> Raster:
    with inflating(path.open("rb")) as (file, stream):
        header, oriented = _header(stream)
        array = read_channel(file, stream, header["dims"], header.get_data_dtype(), channel)
    return Raster(array, header.get_affine().astype(float), scan=Scan(oriented=oriented))


def channel_count(path: Path) -> int:
    return count_channels(_sizes(path))


def voxel_count(path: Path) -> int:
    return math.prod(_sizes(path))


def _sizes(path: Path) -> list[int]:
    with inflating(path.open("rb")) as (_, stream):
        return [int(size) for size in _header(stream)[0]["dims"]]


def _header(stream: Any) -> tuple[Any, bool]:
    """The header, and whether it gives an orientation: nibabel makes one up if not."""
    block = stream.read(DATA_OFFSET)
    if len(block) < DATA_OFFSET:
        raise EOFError
    if int.from_bytes(block[:4], "big") != 1:
        raise Unusable("is not a FreeSurfer file, although it is named like one.")
    return MGHHeader(block, check=False), int.from_bytes(block[28:30], "big", signed=True) > 0
