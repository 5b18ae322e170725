"""What the voxel formats share: their limits, and the reading of a block of voxels."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from segmentation.io.errors import NeedsChannel, Unusable
from segmentation.volume import Scan

MAX_VOXELS = 2**30
MAX_SIDE = 16_384
MAX_HEADER_BYTES = 16 * 2**20
_PIECE_BYTES = 2**20
_AS_PICTURE = " Save a picture as PNG, TIFF or NIfTI."

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
NO_ORIENTATION = (
    "does not say how it lies in the patient, so left and right may be wrong. "
    "Such an image is shown without side letters."
)


@dataclass(frozen=True)
class Segment:
    name: str
    value: int
    layer: int = 0


@dataclass(frozen=True, eq=False)
class Raster:
    """A file's voxels as stored. A fourth axis holds channels, or layers of segments."""

    array: NDArray[Any]
    affine: NDArray[np.float64]
    notes: tuple[str, ...] = ()
    segments: tuple[Segment, ...] = ()
    label_names: Mapping[int, str] = field(default_factory=dict)
    scan: Scan = field(default_factory=Scan)
    rgb: NDArray[np.uint8] | None = None

    def __post_init__(self) -> None:
        check_affine(self.affine)


def volume_shape(sizes: Sequence[int]) -> tuple[int, ...]:
    """The three sizes in space, and the number of channels if there are several."""
    shape = tuple(int(size) for size in sizes)
    check_size(shape)
    if len(shape) < 3:
        raise Unusable(
            f"is {len(shape)}D ({_by(shape)}), not a 3D image or mask."
            + _AS_PICTURE * (len(shape) == 2)
        )
    count = count_channels(shape)
    return (*shape[:3], count) if count > 1 else shape[:3]


def count_channels(sizes: Sequence[int]) -> int:
    count = math.prod(int(size) for size in sizes[3:])
    if count > 1 and sizes[0] <= 8 and sizes[0] < min(sizes[1:3]) and sizes[0] < count:
        raise Unusable(
            f"is 4D ({_by(sizes)}), and seems to have its channels first. Save it with them "
            "last, after the three axes in space."
        )
    return max(count, 1)


def chosen_channel(channel: int | None, count: int) -> int:
    if channel is None and count > 1:
        raise NeedsChannel(
            f"is 4D: it holds {count} volumes. Choose one as the channel, from 0 to {count - 1}."
        )
    if channel is not None and not 0 <= channel < count:
        raise Unusable(f"has no channel {channel}: its channels are 0 to {count - 1}.")
    return channel or 0


def check_size(shape: Sequence[int]) -> None:
    if not shape or min(shape) < 1:
        raise Unusable(f"has no voxels: its header gives the size as {_by(shape) or 'nothing'}.")
    if math.prod(shape) > MAX_VOXELS or max(shape) > MAX_SIDE:
        raise Unusable(
            f"has {_by(shape)} voxels. The limit is {MAX_VOXELS:,} in all, and {MAX_SIDE:,} "
            "along one axis. Crop or downsample it."
        )


def check_affine(affine: NDArray[np.float64]) -> None:
    if not np.abs(affine).max() < 1e7:  # NaN fails this too
        raise Unusable("has a position or voxel size that is not a usable number.")
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    if spacing.min() < 1e-6 or abs(np.linalg.det(affine[:3, :3] / spacing)) < 0.01:
        raise Unusable("has a voxel size of zero, or two axes that point the same way.")


def affine_from(axes: Any, origin: Any) -> NDArray[np.float64]:
    """`axes` holds, row by row, the step that each index makes in the world."""
    affine = np.eye(4)
    affine[:3, :3] = np.asarray(axes, dtype=np.float64).reshape(3, 3).T
    affine[:3, 3] = np.asarray(origin, dtype=np.float64).reshape(3)
    return affine


def check_length(file: BinaryIO, length: int, *, deflated: bool) -> None:
    """Refuse, before allocating them, more bytes than the file can hold."""
    position = file.tell()
    size = file.seek(0, os.SEEK_END)
    file.seek(position)
    if length > size * (1032 if deflated else 1):  # the most that deflate can achieve
        raise EOFError


def read_channel(
    file: BinaryIO, stream: Any, sizes: Sequence[int], dtype: np.dtype[Any], channel: int | None
) -> NDArray[Any]:
    """One of the volumes that follow each other in `stream`, which may inflate `file`; or all."""
    shape = volume_shape(sizes if channel is None else sizes[:3])
    length = math.prod(shape) * dtype.itemsize
    check_length(file, length, deflated=stream is not file)
    if channel:
        stream.seek(channel * length, os.SEEK_CUR)
    return read_voxels(stream, shape, dtype)


def read_voxels(stream: Any, shape: Sequence[int], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Fill an array, first axis fastest, straight from a (decompressing) binary stream.

    Fresh memory costs more than inflating zeros does, so a mask's empty slices are never written:
    after a piece of zeros the next goes to a spare buffer, and is copied only if it holds more.
    """
    flat = np.zeros(math.prod(shape), dtype)
    spare, was_empty = np.empty(_PIECE_BYTES, np.uint8), False
    for start in range(0, flat.nbytes, _PIECE_BYTES):
        piece = flat.view(np.uint8)[start : start + _PIECE_BYTES]
        target = spare[: len(piece)] if was_empty else piece
        if stream.readinto(target) < len(piece):
            raise EOFError
        was_empty = not (target[:1024].any() or target.max())
        if not was_empty and target is not piece:
            piece[:] = target
    stream.read(1)  # a compressed stream compares its checksum only when it meets its end
    return flat.astype(dtype.newbyteorder("="), copy=False).reshape(shape, order="F")


def _by(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape))
